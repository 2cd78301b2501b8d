"""RoboHanger's whole-body controller, for two UR5e arms on a waist that leans towards +y.

A target is a position alone. The line between the fingertips stays level, which leaves the hand
free to turn about the vertical and to tilt about that line.
"""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.transform import Rotation

from assets.errors import InputError
from sim.task.arm_pair import placed
from sim.task.clearance import gap, self_gap, table_gap
from sim.task.kinematics import Arm, nearest_turns

_ANYWHERE = np.radians([(yaw, tilt) for yaw in range(0, 180, 30) for tilt in range(-80, 81, 20)])
"""Half a turn of yaw is enough, as a gripper is the same with its fingers swapped."""
_NEARBY = np.radians([(yaw, tilt) for yaw in (0, -2, 2) for tilt in (0, -2, 2)])
_STEEPEST = np.radians(85)
_BENT_ELBOW = 0.3
"""What it is worth [rad^2], so that a hand tilts before its arm is stretched straight."""
_LEAP = 1.0
"""What it costs [rad^2] to leave the nearby turns."""
_CHECKED_AT_ONCE = 6
_RESTING = np.radians([[-85, -22, 68, -101, -49, -20], [85, -158, -68, -79, 49, 20]])
"""Elbows out, and hands in front and down."""


@dataclass(frozen=True, kw_only=True)
class WaistLaw:
    """angle = offset + gains . (left target, right target), within `limits`."""

    offset: float = 0.2
    """[rad]."""
    gains: tuple[tuple[float, float, float], ...] = ((0.0, 0.6, -0.2), (0.0, 0.6, -0.2))
    """For x, y and z of each hand's target [rad/m]."""
    limits: tuple[float, float] = (0.0, 0.8)
    """From upright [rad]."""

    @classmethod
    def fixed(cls, angle: float) -> WaistLaw:
        return cls(limits=(angle, angle))

    def __call__(self, targets: np.ndarray) -> np.ndarray:
        """The angles (n,) for targets (n, 2, 3)."""
        return (self.offset + (targets * self.gains).sum(axis=(1, 2))).clip(*self.limits)


@dataclass(frozen=True, eq=False)
class Posture:
    waist: np.ndarray
    """[rad], (n,)."""
    joints: np.ndarray
    """Of the left arm and the right [rad], (n, 2, 6). NaN where the targets are out of reach."""

    @property
    def reached(self) -> np.ndarray:
        return ~np.isnan(self.joints).any(axis=(1, 2))


@dataclass(frozen=True, kw_only=True, eq=False)
class WholeBody:
    pivot: tuple[float, float, float] = (0.0, -0.35, 0.1)
    """A point of the waist's axis, which runs along x [m]."""
    shoulder: tuple[float, float, float] = (0.12, 0.0, 0.45)
    """The right arm's base from the pivot, when upright [m]. The left one mirrors it."""
    shoulder_roll: float = np.pi / 4
    """How far each base's axis leans outwards [rad]."""
    torso_radius: float = 0.08
    """[m]."""
    law: WaistLaw = field(default_factory=WaistLaw)
    margin: float = 0.01
    """The room [m] left round every part but the fingers."""

    @cached_property
    def arms(self) -> tuple[Arm, Arm]:
        """Mounted in the torso's frame, whose origin is the pivot."""
        mounts = np.tile(np.eye(4), (2, 1, 1))
        rolls = [[-self.shoulder_roll], [self.shoulder_roll]]
        mounts[:, :3, :3] = Rotation.from_euler("y", rolls).as_matrix()
        mounts[:, :3, 3] = np.array([[-1, 1, 1], [1, 1, 1]]) * self.shoulder
        return Arm(mounts[0]), Arm(mounts[1])

    def torso_poses(self, waist: np.ndarray) -> np.ndarray:
        """`X_world_torso`, (n, 4, 4)."""
        poses = np.tile(np.eye(4), (len(waist), 1, 1))
        poses[:, :3, :3] = Rotation.from_euler("x", -waist[:, None]).as_matrix()
        poses[:, :3, 3] = self.pivot
        return poses

    def forward(self, posture: Posture) -> np.ndarray:
        """Both `X_world_tool`, (n, 2, 4, 4)."""
        tools = [arm.forward(posture.joints[:, hand]) for hand, arm in enumerate(self.arms)]
        return self.torso_poses(posture.waist)[:, None] @ np.stack(tools, axis=1)

    def capsules(self, posture: Posture) -> np.ndarray:
        """Those of the left arm, the right arm and the torso in the world, (n, 21, 7)."""
        parts = [arm.capsules(posture.joints[:, hand]) for hand, arm in enumerate(self.arms)]
        parts.append(np.tile(self._torso, (len(posture.waist), 1, 1)))
        return placed(np.concatenate(parts, axis=1), self.torso_poses(posture.waist))

    def solve(
        self, targets: ArrayLike, near: Posture | None = None, turns: ArrayLike | None = None
    ) -> Posture:
        """Put the fingertips on `targets` [m], (n, 2, 3), with nothing touching.

        Args:
            near: the posture before, from which the joints move as little as they can.
            turns: a yaw and a tilt [rad] for the hands to keep, (2,), (2, 2) or (n, 2, 2), as
                `leaning` takes them. Default: both are free.
        """
        targets = np.asarray(targets, float)
        if targets.shape[1:] != (2, 3) or not np.isfinite(targets).all():
            raise InputError(f"targets must be finite and of shape (n, 2, 3), got {targets.shape}.")
        count = len(targets)
        if near is None:
            near = Posture(np.zeros(count), np.tile(_RESTING, (count, 1, 1)))
        elif len(near.waist) != count or not near.reached.all():
            raise InputError(f"near must have {count} postures, none of them out of reach.")
        if turns is None:
            tried = _turns_of(self.forward(near))[:, :, None] + _NEARBY
            tried[..., 1] = tried[..., 1].clip(-_STEEPEST, _STEEPEST)
            anywhere = np.broadcast_to(_ANYWHERE, (count, 2, *_ANYWHERE.shape))
            tried = np.concatenate([tried, anywhere], axis=2)
        else:
            tried = np.broadcast_to(np.asarray(turns, float), (count, 2, 2))[:, :, None]

        waist = self.law(targets)
        torsos = self.torso_poses(waist)
        tools = np.linalg.inv(torsos)[:, None, None] @ _level_poses(targets[:, :, None], tried)
        options = [
            _ranked(self.arms[hand], tools[:, hand], near.joints[:, hand]) for hand in (0, 1)
        ]
        joints = np.full((count, 2, 6), np.nan)
        # One arm chooses, and the other keeps clear of it. If it cannot, they change roles.
        for first, second in ((0, 1), (1, 0)):
            rows = np.flatnonzero(np.isnan(joints).any(axis=(1, 2)))
            spot = np.column_stack([targets[rows, second], targets[rows, second], 0 * rows])
            joints[rows, first] = self._clear(
                first, options[first][rows], torsos[rows], spot[:, None]
            )
            rows = rows[~np.isnan(joints[rows, first, 0])]
            taken = self._padded(first, joints[rows, first], torsos[rows])
            joints[rows, second] = self._clear(second, options[second][rows], torsos[rows], taken)
        joints[np.isnan(joints).any(axis=(1, 2))] = np.nan
        return Posture(waist, joints)

    @property
    def _torso(self) -> np.ndarray:
        return np.array([[0, 0, 0, 0, *self.shoulder[1:], self.torso_radius]], float)

    def _padded(self, hand: int, joints: np.ndarray, torsos: np.ndarray) -> np.ndarray:
        parts = placed(self.arms[hand].capsules(joints), torsos)
        parts[..., :-1, 6] += self.margin
        return parts

    def _clear(
        self, hand: int, options: np.ndarray, torsos: np.ndarray, obstacles: np.ndarray
    ) -> np.ndarray:
        """The first of each row's options (n, K, 6) that touches nothing, or NaN, (n, 6)."""
        chosen, rows = np.full((len(options), 6), np.nan), np.arange(len(options))
        for first in range(0, options.shape[1], _CHECKED_AT_ONCE):
            rows = rows[~np.isnan(options[rows, first, 0])]
            if not len(rows):
                break
            some = options[rows, first : first + _CHECKED_AT_ONCE]
            parts = self._padded(hand, some, torsos[rows, None])
            torso = placed(self._torso, torsos[rows, None])
            gaps = [table_gap(parts), self_gap(parts), gap(parts[..., 2:, :], torso)]
            clear = np.min([*gaps, gap(parts, obstacles[rows, None])], axis=0) >= 0
            found = clear.any(axis=1)
            chosen[rows[found]] = some[found, clear[found].argmax(axis=1)]
            rows = rows[~found]
        return chosen


def _ranked(arm: Arm, tools: np.ndarray, near: np.ndarray) -> np.ndarray:
    """Every way to any of each row's poses (n, K, 4, 4), the nearest first and NaN last."""
    joints = nearest_turns(
        arm.solutions(tools).reshape(len(tools), 8 * tools.shape[1], 6), near[:, None]
    )
    costs = ((joints - near[:, None]) ** 2).sum(axis=-1) - _BENT_ELBOW * abs(np.sin(joints[..., 2]))
    costs[:, 8 * len(_NEARBY) :] += _LEAP
    order = costs.argsort(axis=1, kind="stable")
    return np.take_along_axis(joints, order[..., None], axis=1)


def _level_poses(positions: np.ndarray, turns: np.ndarray) -> np.ndarray:
    """Tool poses (..., 4, 4) with these yaws and tilts, as `leaning` takes them."""
    angles = turns.reshape(-1, 2) * (1, -1) + (0, np.pi)
    poses = np.tile(np.eye(4), (*turns.shape[:-1], 1, 1))
    poses[..., :3, :3] = (
        Rotation.from_euler("ZX", angles).as_matrix().reshape(*turns.shape[:-1], 3, 3)
    )
    poses[..., :3, 3] = positions
    return poses


def _turns_of(poses: np.ndarray) -> np.ndarray:
    """The yaw and tilt (..., 2) of the level poses nearest to these."""
    yaws = np.arctan2(poses[..., 1, 0], poses[..., 0, 0])
    ahead = np.cos(yaws) * poses[..., 1, 2] - np.sin(yaws) * poses[..., 0, 2]
    return np.stack([yaws, np.arctan2(-ahead, -poses[..., 2, 2])], axis=-1)
