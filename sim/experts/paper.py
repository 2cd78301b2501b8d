"""RoboHanger's heuristic and fixed points, for its own primitives."""

import numpy as np

from sim.experts.survey import CORNERS, TRIES, Survey, best
from sim.task.paper_primitives import BOXES

FIXED_POINTS = np.array([[(-0.01, -0.01), (-0.11, -0.11)], [(0.07, -0.05), (0.16, -0.10)]])

_PRESS_ROOM = [(-0.013, -0.013), (-0.016, -0.016), *[(0, y) for y in (0.018, 0.026, 0.034, 0.042)]]
"""The more of these show the back panel alone, the further the tip gets under the front one."""
_PRESS_PROBES = np.vstack([0.01 * CORNERS, (-0.03, -0.03), (-0.02, -0.02), _PRESS_ROOM])
_DRAG_PROBES = np.vstack([0.01 * CORNERS, (0.03, 0.03)])


def press_and_lift(survey: Survey, mistakes: float) -> np.ndarray:
    first, second = (survey.uniform(*box) for box in BOXES[0])
    layers = survey.layers_around(first, _PRESS_PROBES)
    rules = [layers[..., :4] == 1, layers[..., 4:5] >= 2]
    liking = np.dstack([layers[..., 5] >= 2, layers[..., 6:] == 1]).mean(axis=2)
    press = _pick(first, rules, survey.happens(mistakes), liking=liking)

    # Lift points come from the only square that can keep the rule, and from the whole box.
    second[:, ::2] = press[:, None] + survey.uniform(-0.075, -0.045, TRIES // 2)
    offset, layers = second - press[:, None], survey.layers_around(second, 0.02 * CORNERS)
    rules = [(offset >= -0.075) & (offset <= -0.045), layers >= 2]
    room, liking = survey.room(second, press), (offset < -0.062).mean(axis=2)
    return np.stack([press, _pick(second, rules, survey.happens(mistakes), room, liking)], axis=1)


def drag_and_rotate(survey: Survey, mistakes: float) -> np.ndarray:
    first, second = (survey.uniform(*box) for box in BOXES[1])
    layers = survey.layers_around(first, _DRAG_PROBES)
    below = survey.in_hanger_frame(first)[..., 1:]
    rules = [layers[..., :4] >= 2, layers[..., 4:] == 0, (below >= -0.15) & (below <= -0.12)]
    drag = _pick(first, rules, survey.happens(mistakes), survey.room(first))
    return np.stack([drag, second[:, 0]], axis=1)


def _pick(
    points: np.ndarray,
    rules: list[np.ndarray],
    wrong: np.ndarray,
    room: np.ndarray | bool = True,
    liking: np.ndarray | float = 0.0,
) -> np.ndarray:
    """Each env's best liked point among those that keep the most rules, or one that breaks one."""
    kept = sum(rule.mean(axis=2) for rule in rules)
    scores = np.where(wrong[:, None], kept < len(rules), kept + 0.1 * liking)
    return best(points, np.where(room, scores, -1))
