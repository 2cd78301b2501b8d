"""Drag-and-rotate that threads the right arm into the neck. docs/primitives.md says how."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from assets.hanger import Hanger
from sim.task.collar import turned
from sim.task.hanger_poses import (
    at_height,
    capsule_axes,
    clearance,
    each_to_world,
    poses_at,
    tips_of,
    yaws_of,
)
from sim.task.motion import Motion
from sim.task.workcell import Grip, Hand

BOXES = np.array([[(0.03, -0.14), (0.21, 0.06)], [(0.19, 0.07), (0.31, 0.22)]])
PULL = 11.0
"""The hand stretches the collar no harder than this [N]."""

_YIELD, _FASTEST_OUT, _FASTEST_BACK = 0.002, 0.02, 0.008
"""Per control period: metres for each newton off `PULL`, and the most either way."""
_PERIOD = 0.05
_APEX = np.array([0.0, -0.017, 0.0])
"""Where the arms meet, in the hanger's frame [m]."""
_HEIGHT, _PITCH, _ROLL = 0.105, np.radians(6), np.radians(8)
"""Of the hanger while the collar is threaded."""
_GAP_TO_HAND, _DEEPEST_KNEE = 0.03, 0.012
_TURNS = np.radians(np.arange(0, 61, 2))
_THREADING = ((16, 0.026, 0.02), (4, -0.002, 0.031), (8, -0.08, 0.047))
"""Periods, and then how far [m] the hand is below the arm's line and above the hanger."""
_ON_THE_SHOULDER = (0.12, -0.05)
"""Where the hand lets go [m]: along the arm's line and below it."""
_TILT = np.radians(35)
_SETTLING = ((0.7, 0.5, 1), (0.1, 0.47, 1), (0.1, 0.5, 1), (0.1, 0.47, 1), (0.5, 0.4, 0))
"""Seconds, height [m] and share of `_TILT` of the upright hanger."""


@dataclass(frozen=True, eq=False)
class _RightArms:
    """Places points by the line from where each hanger's arms meet to its right tip."""

    lengths: np.ndarray
    slopes: np.ndarray
    knees: np.ndarray
    """How far a stepped arm reaches below its line [m]."""

    @classmethod
    def of(cls, hangers: list[Hanger]) -> _RightArms:
        x, y, _ = (tips_of(hangers, Hand.RIGHT) - _APEX).T
        lengths, slopes, knees = np.hypot(x, y), np.arctan2(y, x), np.zeros(len(hangers))
        for row, hanger in enumerate(hangers):
            ends = (capsule_axes(hanger, np.eye(4)) - _APEX).reshape(-1, 3)[:, :2]
            above_any_crossbar = (ends[:, 0] > x[row] / 2) & (ends[:, 1] > y[row] + 0.008)
            below = -turned(ends[above_any_crossbar], -slopes[row])[:, 1]
            knees[row] = min(below.max(initial=0.0), _DEEPEST_KNEE)
        return cls(lengths, slopes, knees)

    def place(
        self, poses: np.ndarray, along: ArrayLike, below: ArrayLike, above: ArrayLike
    ) -> np.ndarray:
        flat = np.column_stack(np.broadcast_arrays(along, np.negative(below)))
        return each_to_world(at_height(turned(flat, self.slopes), above) + _APEX, poses)

    def measure(self, poses: np.ndarray, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """How far world points (n, 3) are along the line, and below it."""
        local = np.einsum("ni,nij->nj", points - poses[:, :3, 3], poses[:, :3, :3]) - _APEX
        along, across = turned(local[:, :2], -self.slopes).T
        return along, -across


def drag_and_rotate(move: Motion, points: np.ndarray, yaws: np.ndarray) -> None:
    """Draw the collar out along the right arm and over its tip, then raise the hanger.

    The arm is turned towards the rotate point, which is also as far as the hand will pull.
    """
    drag, rotate = points[:, 0], points[:, 1]
    lying, arms = move.cell.hanger_poses(move.envs), _RightArms.of(move.hangers)
    origins = lying[:, :2, 3]
    raised = poses_at(at_height(origins, 0.04), yaws_of(lying))

    move(0.5, None, at_height(drag, 0.2))
    move(0.3, raised, at_height(drag, 0.12))
    move(0.3, raised, move.grasp_points(drag, highest=0.1))

    x, y = (rotate - origins).T
    aimed = _turn_towards(move.hangers, raised, np.arctan2(y, x) - arms.slopes, drag)
    poses = poses_at(at_height(origins, _HEIGHT), aimed, pitch=_PITCH, roll=_ROLL)
    start = at_height(drag, arms.place(poses, 0.6 * arms.lengths, 0.0, _THREADING[0][2])[:, 2])
    move(0.4, poses, start, Grip.CLOSE)
    along = _thread(move, arms, poses, start, np.hypot(x, y))

    move = move.unless_given_up()
    halfway = poses_at(at_height(origins, 0.2), yaws + np.radians(30), roll=np.pi / 4)
    move(0.6, halfway, arms.place(halfway, (along + _ON_THE_SHOULDER[0]) / 2, -0.08, 0.02))

    # The left shoulder is bunched against the stem, and slides down an arm that is steep.
    for seconds, height, tilt in _SETTLING:
        upright = poses_at(at_height(origins, height), yaws, pitch=tilt * _TILT, roll=np.pi / 2)
        move(seconds, upright, arms.place(upright, *_ON_THE_SHOULDER, 0.0))
    move(0.7, upright, grip=Grip.OPEN)


def _turn_towards(
    hangers: list[Hanger], poses: np.ndarray, goals: np.ndarray, hands: np.ndarray
) -> np.ndarray:
    """The yaws (n,) nearest to `goals` to which hangers can turn clockwise, clear of the hands."""
    yaws = yaws_of(poses)
    wanted = (yaws - goals + np.pi) % (2 * np.pi) - np.pi
    for row, hanger in enumerate(hangers):
        passing = turned(hands[row] - poses[row, :2, 3], _TURNS - yaws[row])
        free = (clearance(hanger, np.eye(4), passing) > _GAP_TO_HAND) & (wanted[row] >= _TURNS)
        yaws[row] -= _TURNS[max(int(np.append(free, False).argmin()) - 1, 0)]
    return yaws


def _thread(
    move: Motion, arms: _RightArms, poses: np.ndarray, start: np.ndarray, reach: np.ndarray
) -> np.ndarray:
    """Pull up to `reach` [m] and round the tip; return how far along the arm the hand ends.

    The hand yields to the collar, which differs tenfold in stiffness from fabric to fabric.
    """
    along, first_below = arms.measure(poses, start)
    # The hand starts wherever it took the cloth, and joins the path just beyond the tip.
    joined = arms.lengths + 0.04
    way = np.maximum(joined - along, 0.02)
    periods, *waypoints = np.transpose(_THREADING)
    ends = periods.cumsum()
    path = np.transpose([np.interp(np.arange(ends[-1]) + 1, ends, each) for each in waypoints])
    left = np.ones(len(along))
    for below, above in path:
        stretch = (_YIELD * (PULL - move.pulls())).clip(-_FASTEST_BACK, _FASTEST_OUT)
        along = np.minimum(along + stretch, reach + 0.4 * min(below, 0.0))
        left = np.minimum(left, ((joined - along) / way).clip(0, 1))
        aside = left * (first_below - _THREADING[0][1]) + (1 - left) * arms.knees
        move(_PERIOD, poses, arms.place(poses, along, below + aside, above + 0.7 * arms.knees))
    return along
