"""From straight motions of the two tools to joint waypoints that keep within the arms' limits."""

import math
from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy.spatial.transform import Rotation

from assets import ur5e
from assets.errors import InputError
from sim.task.arm_pair import PARKS, ArmPair
from sim.task.kinematics import wrapped

_FEWEST_SAMPLES = 8
_JUMP = 0.8
"""A joint that turns further than this [rad] between two samples is passing a singularity."""


@dataclass(frozen=True, kw_only=True)
class Pace:
    """A move takes the time that its primitive gives it, or longer if these limits need that."""

    period: float = 0.05
    """Between waypoints [s]."""
    joint_speed: float = ur5e.SPEED_LIMIT
    """[rad/s]"""
    tool_speed: float = 1.0
    """[m/s]"""
    ramp: float = 0.1
    """How long [s] a move takes to gather speed, and to lose it."""

    def __post_init__(self) -> None:
        if not 0 < self.joint_speed <= ur5e.SPEED_LIMIT:
            raise InputError(
                f"joint_speed must be above 0 and at most a UR5e's {ur5e.SPEED_LIMIT:.2f} rad/s, "
                f"got {self.joint_speed}."
            )
        if not (self.period > 0 and self.tool_speed > 0 and self.ramp >= 0):
            raise InputError(f"period and tool_speed must be above 0, and ramp not below: {self}.")


def trace(
    pair: ArmPair, joints: np.ndarray, goals: np.ndarray, seconds: float, may_curve: np.ndarray
) -> np.ndarray:
    """Evenly spaced joints (n, k + 1, 2, 6), from `joints` on, that take the tools to `goals`.

    They go in straight lines, and NaN marks where they cannot. Where `may_curve` (n,), an arm then
    goes straight in its joints, as it also does to unwind on its way to park.
    """
    periods = round(seconds / Pace.period)
    shares = np.linspace(0, 1, 1 + (max(periods, _FEWEST_SAMPLES) if periods > 1 else 1))
    solved = pair.inverse(_between(pair.forward(joints), goals, shares[1:]))
    steps = wrapped(np.diff(solved, axis=1, prepend=joints[:, None]))
    steps[abs(steps) > _JUMP] = np.nan
    path = joints[:, None] + np.insert(steps.cumsum(axis=1), 0, 0.0, axis=1)

    parking = np.isclose(goals, PARKS).all(axis=(-2, -1))[..., None]
    ends = np.where(parking, pair.parked, joints + wrapped(solved[:, -1] - joints))
    astray = np.isnan(path[:, -1]) | (parking & (abs(path[:, -1] - ends) > _JUMP))
    curving = astray.any(axis=-1) & may_curve[:, None]
    curved = joints[:, None] + shares[:, None, None] * (ends - joints)[:, None]
    path = np.where(curving[:, None, :, None], curved, path)
    return np.where(abs(path) <= ur5e.JOINT_LIMITS, path, np.nan)


def timed(path: np.ndarray, tips: np.ndarray, seconds: float, pace: Pace) -> np.ndarray:
    """Waypoints (m, 2, 6) along one traced path (k + 1, 2, 6), whose fingertips are `tips`."""
    samples = len(path) - 1
    slowest = max(
        abs(np.diff(path, axis=0)).max() / pace.joint_speed,
        np.linalg.norm(np.diff(tips, axis=0), axis=-1).max() / pace.tool_speed,
    )
    at_full_speed = samples * slowest / pace.period
    count = math.ceil(max(seconds / pace.period - 1e-9, at_full_speed))
    while (steps := _eased_steps(count, pace.ramp / pace.period)).max() * at_full_speed > 1:
        count += 1
    places = samples * steps.cumsum()
    before = np.minimum(places.astype(int), samples - 1)
    return path[before] + (places - before)[:, None, None] * (path[before + 1] - path[before])


@cache
def _eased_steps(count: int, ramp: float) -> np.ndarray:
    """The share of the way that each period covers, when speed changes over `ramp` periods."""
    middles = np.arange(count) + 0.5
    speeds = np.minimum(np.minimum(middles, count - middles), max(ramp, 0.5))
    return speeds / speeds.sum()


def _between(starts: np.ndarray, goals: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """Poses (n, k, 2, 4, 4) at `shares` (k,) of the way."""
    turns = starts[..., :3, :3].swapaxes(-1, -2) @ goals[..., :3, :3]
    axes = Rotation.from_matrix(turns.reshape(-1, 3, 3)).as_rotvec().reshape(-1, 1, 2, 3)
    shares = shares[:, None, None]
    poses = starts[:, None] + shares[..., None] * (goals - starts)[:, None]
    turned = Rotation.from_rotvec((shares * axes).reshape(-1, 3)).as_matrix()
    poses[..., :3, :3] = starts[:, None, :, :3, :3] @ turned.reshape(*poses.shape[:3], 3, 3)
    return poses
