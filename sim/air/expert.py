"""The scripted expert: a feedback law on the hanger's pose and the collar, with no clock."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from sim.air.collar import mouths
from sim.task.air_station import GRIP, HOME_TILT, hanger_poses, joints_for
from sim.task.air_task import FOLLOWED, LARGEST_STEP, OPEN

if TYPE_CHECKING:
    from sim.air.cell import AirCell

_STRIDE = 0.026
"""How far the faster tip moves in a step [m]."""
_LEVER = 0.2
"""Turns a tilt [rad] into a distance [m]."""
_LOOKAHEAD = 0.05
_ABOVE, _BELOW = 0.075, 0.08
"""How far over the collar's mouth the first tip comes in, and how far under it it aims [m]."""
_SECOND_TIP = np.array(
    [
        (-0.19, 0.10, 108.0),
        (-0.12, 0.0, 97.0),
        (-0.075, -0.035, 75.0),
        (-0.06, -0.065, 40.0),
        (-0.02, -0.09, 15.0),
        (0.085, -0.11, 0.0),
    ]
)
"""Its way once the first leg is in: x and z from the grip [m], and the hanger's tilt [deg]."""
_ARRIVED = 0.03
_PACES, _MISS_CHANCE, _MISS = (0.85, 1.15), 0.15, 0.07
_WANDER = {True: 0.008, False: 0.003}
"""Its deviation [m], by whether the expert demonstrates. A little frees a tip that has snagged."""
_KEPT, _RENEWED = 0.85, 0.53
"""Shares of the wander in each step, whose squares add to one."""


@dataclass
class _Hand:
    """What makes one episode's operator differ from another's."""

    rng: np.random.Generator
    pace: float
    wander: np.ndarray
    """A slowly changing error of the pose aimed at, as x, y, z and tilt times `_LEVER` [m]."""
    misjudged: np.ndarray
    """An error of the mouth's place [m], which lasts until the miss shows."""


class AirExpert:
    """While `demonstrating`, its pace varies, its hand wanders, and it sometimes misses."""

    period = 1

    def __init__(self, *, demonstrating: bool) -> None:
        self._demonstrating = demonstrating
        self._hands: dict[int, _Hand] = {}
        self.intended = np.empty((0, 7))

    def reset(self, cell: AirCell, envs: np.ndarray, seeds: np.ndarray) -> None:
        for env, seed in zip(envs.tolist(), seeds, strict=True):
            rng = np.random.default_rng([seed, 5])
            hand = self._hands[env] = _Hand(rng, 1.0, np.zeros(4), np.zeros(3))
            if self._demonstrating:
                hand.pace = rng.uniform(*_PACES)
                if rng.random() < _MISS_CHANCE:
                    side = rng.uniform(-1.5, 1.5)
                    hand.misjudged = _MISS * np.array([-np.cos(side), np.sin(side), 0.0])

    def act(self, cell: AirCell, envs: np.ndarray) -> np.ndarray:
        poses, states = cell.X_world_hanger[envs], cell.states[envs]
        goals, openings = np.empty((len(envs), 4)), np.zeros(len(envs))
        paces, wanders = np.empty(len(envs)), np.empty((len(envs), 4))
        for row, (env, mouth) in enumerate(zip(envs, mouths(cell.collars[envs]), strict=True)):
            hand, pose, tips = self._hands[env], poses[row], cell.tips[env]
            here = np.append(pose[:3, 3], _LEVER * np.arctan2(pose[2, 0], pose[0, 0]))
            if cell.inside[env, 0, 1]:
                hand.misjudged = np.zeros(3)
                goal, done = _thread(here, tips[1], cell.collars[env], cell.inside[env, 1, 1])
                openings[row] = OPEN * (done or states[row, 6] > 0.0)
            else:
                tip = pose[:3, :3] @ tips[0] + pose[:3, 3]
                if tip[2] < mouth[2] - 0.03:
                    hand.misjudged = np.zeros(3)
                goal = _placing(tips[0], _aim(tip, mouth + hand.misjudged), HOME_TILT)
            spread = _RENEWED * _WANDER[self._demonstrating]
            hand.wander = _KEPT * hand.wander + hand.rng.normal(0.0, spread, 4)
            goals[row], paces[row], wanders[row] = goal, hand.pace, hand.wander
        self.intended = np.column_stack([_towards(cell, envs, goals, 1.0), openings])
        return np.column_stack([_towards(cell, envs, goals + wanders, paces), openings])


def _towards(
    cell: AirCell, envs: np.ndarray, goals: np.ndarray, paces: np.ndarray | float
) -> np.ndarray:
    """Joint targets (n, 6) for one stride towards the poses `goals`, slower when near."""
    wanted, joints = hanger_poses(goals[:, :3], goals[:, 3] / _LEVER), cell.states[envs, :6]
    change = wanted - cell.X_world_hanger[envs]
    travel = cell.tips[envs] @ change[:, :3, :3].swapaxes(1, 2) + change[:, None, :3, 3]
    share = paces * _STRIDE / np.hypot(np.linalg.norm(travel, axis=2).max(axis=1), 0.04)
    turns = np.nan_to_num(joints_for(wanted) - joints) * (share / FOLLOWED)[:, None]
    return joints + turns / np.maximum(abs(turns).max(axis=1, keepdims=True) / LARGEST_STEP, 1.0)


def _aim(tip: np.ndarray, mouth: np.ndarray) -> np.ndarray:
    """Where the first tip should go: up the outside of a funnel, across, and down its middle."""
    off, height = tip[:2] - mouth[:2], tip[2] - mouth[2]
    astray = _ramp(np.linalg.norm(off), 0.015, 0.05)
    low = max(astray * _ramp(height, 0.05, 0.01), _ramp(height, -0.02, -0.04))
    away = tip[:2] + 0.015 * off / (np.linalg.norm(off) + 1e-9)
    xy = mouth[:2] + low * (away - mouth[:2])
    return np.append(xy, mouth[2] - _BELOW + max(astray, low) * (_ABOVE + _BELOW))


def _thread(
    here: np.ndarray, tip: np.ndarray, collar: np.ndarray, second_in: bool
) -> tuple[np.ndarray, bool]:
    """The pose to make for with the first leg in, and whether the shirt can be released."""
    way = np.array(
        [
            _placing(tip, GRIP + np.array([x, 0.0, z]), np.radians(tilt))
            for x, z, tilt in _SECOND_TIP
        ]
    )
    upper = collar[collar[:, 2] > collar[:, 2].max() - 0.07]
    way[:4, 1] = collar[:, 1].mean(), *[upper[:, 1].mean()] * 3
    legs = np.diff(way, axis=0)
    lengths = np.linalg.norm(legs, axis=1)
    marks = np.append(0.0, lengths.cumsum())
    shares = np.vecdot(here - way[:-1], legs) / lengths**2
    shares = shares.clip(np.append(-np.inf, np.zeros(len(legs) - 1)), 1.0)
    nearest = np.linalg.norm(way[:-1] + shares[:, None] * legs - here, axis=1).argmin()
    along = marks[nearest] + shares[nearest] * lengths[nearest]
    goal = np.array([np.interp(along + _LOOKAHEAD, marks, column) for column in way.T])
    return goal, second_in and along > marks[-1] - _ARRIVED


def _placing(local: np.ndarray, world: np.ndarray, tilt: float) -> np.ndarray:
    """The pose (origin, tilt times `_LEVER`) that puts a point of the hanger at `world`."""
    cos, sin = np.cos(tilt), np.sin(tilt)
    turned = (cos * local[0] - sin * local[1], -local[2], sin * local[0] + cos * local[1])
    return np.append(world - turned, _LEVER * tilt)


def _ramp(value: float, zero: float, one: float) -> float:
    return min(max((value - zero) / (one - zero), 0.0), 1.0)
