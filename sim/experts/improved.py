"""The heuristic and the fixed points for the improved primitives."""

import numpy as np

from sim.experts.survey import CORNERS, Survey, best
from sim.task.collar import from_table
from sim.task.primitives import PRIMITIVES

FIXED_POINTS = np.array([[(0.0, -0.05), (-0.06, -0.116)], [(0.11, -0.01), (0.25, 0.19)]])

_BOXES = PRIMITIVES["improved"].boxes
_PRESS_PROBES = 0.011 * np.vstack([CORNERS, (0, 0), (0, -1.5)])
_LIFT_FROM_PRESS = FIXED_POINTS[0, 1] - FIXED_POINTS[0, 0]
_BESIDE_THE_NECK = np.array([0.018, -0.024])
"""From the right side of the neck to where the shoulder is taken [m], on the rest shape."""
_MISTAKE = 0.035
"""The most [m] by which a wrong point is off, along each axis."""


def press_and_lift(survey: Survey, mistakes: float) -> np.ndarray:
    """Press on the back panel as deep in the neck as the tip fits, and lift beyond that."""
    tries = survey.uniform(*_BOXES[0, 0])
    # A sleeve that lies underneath adds two layers, so the back panel alone leaves an odd count.
    bare = (survey.layers_around(tries, _PRESS_PROBES) % 2 == 1).mean(axis=2)
    press = best(tries, 10 * bare - tries[..., 1] - 0.5 * abs(tries[..., 0]))
    press = _spoilt(survey, press, mistakes).clip(*_BOXES[0, 0])
    lift = _spoilt(survey, press + _LIFT_FROM_PRESS, mistakes).clip(*_BOXES[0, 1])
    return np.stack([press, lift], axis=1)


def drag_and_rotate(survey: Survey, mistakes: float) -> np.ndarray:
    """Take the shoulder as near to the right side of the neck as the hanger allows."""
    tries = survey.uniform(_BOXES[1, 0, 0], _BOXES[1, 0, 1], count=1500)
    shoulders = from_table([_shoulder(survey, env) for env in survey.envs], survey.collars)
    misses = np.linalg.norm(tries - _spoilt(survey, shoulders, mistakes)[:, None], axis=2)
    outside = survey.room(tries) & (survey.in_hanger_frame(tries)[..., 1] < -0.08)
    on_cloth = survey.layers_around(tries, np.zeros((1, 2)))[..., 0] >= 2
    drag = best(tries, 2 * outside + 0.03 * on_cloth - misses)
    rotate = _spoilt(survey, np.tile(FIXED_POINTS[1, 1], (len(drag), 1)), mistakes)
    return np.stack([drag, rotate.clip(*_BOXES[1, 1])], axis=1)


def _shoulder(survey: Survey, env: int) -> np.ndarray:
    garment = survey.cell.setups[env].garment
    offsets = garment.vertices - garment.vertices[garment.neck_sides[1]]
    distances = np.linalg.norm(offsets * (1, 1, 0.3) - np.append(_BESIDE_THE_NECK, 0), axis=1)
    return survey.cell.simulator.positions(env)[np.argsort(distances)[:3], :2].mean(axis=0)


def _spoilt(survey: Survey, points: np.ndarray, mistakes: float) -> np.ndarray:
    slips = survey.uniform(-_MISTAKE, _MISTAKE, count=1)[:, 0]
    return points + survey.happens(mistakes)[:, None] * slips
