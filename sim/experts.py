"""Scripted policies for `HangerInsert-v0`. The heuristic reads the mesh, so it runs only here."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from assets.hanger import Hanger
from sim.task.actions import BOXES, points_to_action
from sim.task.primitives import FINGER_RADIUS, clearance, pressing_poses

if TYPE_CHECKING:
    from sim.workcell import SimulatedWorkcell

type Generators = Sequence[np.random.Generator]

_TRIES = 512
_CORNERS = np.array([(1, 1), (1, -1), (-1, 1), (-1, -1)])
_PRESS_ROOM = [(-0.013, -0.013), (-0.016, -0.016), *[(0, y) for y in (0.018, 0.026, 0.034, 0.042)]]
"""The more of these show the back panel alone, the further the tip gets under the front one."""
_PRESS_PROBES = np.vstack([0.01 * _CORNERS, (-0.03, -0.03), (-0.02, -0.02), _PRESS_ROOM])
_DRAG_PROBES = np.vstack([0.01 * _CORNERS, (0.03, 0.03)])


def random_actions(stage: int, generators: Generators) -> np.ndarray:
    """Points drawn uniformly from the action boxes, as actions (n, 4)."""
    return points_to_action(
        [rng.uniform(BOXES[stage, :, 0], BOXES[stage, :, 1]) for rng in generators]
    )


def heuristic_actions(
    cell: "SimulatedWorkcell",
    envs: np.ndarray,
    stage: int,
    generators: Generators,
    mistakes: float = 0.0,
) -> np.ndarray:
    """RoboHanger's heuristic for one primitive, as actions (n, 4).

    Each point but the last breaks its rule on purpose with the probability `mistakes`.
    """
    first, second = (
        np.array([rng.uniform(low, high, (_TRIES, 2)) for rng in generators])
        for low, high in BOXES[stage]
    )
    hangers = [cell.hanger(env) for env in envs]
    if stage == 0:
        layers = _layers_around(cell, envs, first, _PRESS_PROBES)
        rules = [layers[..., :4] == 1, layers[..., 4:5] >= 2]
        liking = np.dstack([layers[..., 5] >= 2, layers[..., 6:] == 1]).mean(axis=2)
        press = _pick(first, rules, generators, mistakes, liking=liking)
        # Lift points come from the only square that can keep the rule, and from the whole box.
        second[:, ::2] = press[:, None] + [
            rng.uniform(-0.075, -0.045, (_TRIES // 2, 2)) for rng in generators
        ]
        offset, layers = (
            second - press[:, None],
            _layers_around(cell, envs, second, 0.02 * _CORNERS),
        )
        rules = [(offset >= -0.075) & (offset <= -0.045), layers >= 2]
        liking = (offset < -0.062).mean(axis=2)
        room = _room(hangers, pressing_poses(hangers, press), second)
        return points_to_action(
            np.stack([press, _pick(second, rules, generators, mistakes, room, liking)], axis=1)
        )

    poses = cell.hanger_poses(envs)
    layers = _layers_around(cell, envs, first, _DRAG_PROBES)
    below = np.einsum("nki,ni->nk", first - poses[:, None, :2, 3], poses[:, :2, 1])[..., None]
    rules = [layers[..., :4] >= 2, layers[..., 4:] == 0, (below >= -0.15) & (below <= -0.12)]
    drag = _pick(first, rules, generators, mistakes, _room(hangers, poses, first))
    return points_to_action(np.stack([drag, second[:, 0]], axis=1))


def _layers_around(
    cell: "SimulatedWorkcell",
    envs: np.ndarray,
    points: np.ndarray,
    offsets: np.ndarray,
) -> np.ndarray:
    """Layer counts (n, k, m) at `offsets` (m, 2) from each of the points (n, k, 2)."""
    probes = points[:, :, None] + offsets
    return cell.layer_counts(envs, probes.reshape(len(envs), -1, 2)).reshape(probes.shape[:3])


def _room(hangers: list[Hanger], poses: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Which of the points (n, k, 2) a hand can reach without hitting the hanger."""
    gaps = [clearance(*each) for each in zip(hangers, poses, points, strict=True)]
    return np.array(gaps) > FINGER_RADIUS + 0.003


def _pick(
    points: np.ndarray,
    rules: list[np.ndarray],
    generators: Generators,
    mistakes: float,
    room: np.ndarray | bool = True,
    liking: np.ndarray | float = 0.0,
) -> np.ndarray:
    """Each env's best liked point among those that keep the most rules, or one that breaks one."""
    kept = sum(rule.mean(axis=2) for rule in rules)
    wrong = np.array([rng.uniform() < mistakes for rng in generators])
    scores = np.where(wrong[:, None], kept < len(rules), kept + 0.1 * liking)
    return points[np.arange(len(points)), np.where(room, scores, -1).argmax(axis=1)]
