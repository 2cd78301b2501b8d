"""Batched kinematics of a mounted UR5e. Joints are angles [rad] of shape (..., 6)."""

from dataclasses import dataclass, field
from functools import cached_property
from itertools import product

import numpy as np
from numpy.typing import ArrayLike

from assets import ur5e

PART_NAMES = (*ur5e.LINKS, "gripper", "fingers")
"""Of an arm's capsules, in order."""

_BRANCHES = np.array(list(product((1.0, -1.0), repeat=3))).T


@dataclass(frozen=True, eq=False)
class Arm:
    """The tool frame lies between the fingertips. It approaches along z and closes along x."""

    X_world_base: np.ndarray = field(default_factory=lambda: np.eye(4))
    tool_length: float = ur5e.TOOL_LENGTH
    """From the flange to the tool frame [m]."""

    def frames(self, joints: ArrayLike) -> np.ndarray:
        """World poses of the base and of the frame after each joint, (..., 7, 4, 4)."""
        links = _link_transforms(np.asarray(joints, float), slice(None))
        frames = np.empty((*links.shape[:-3], 7, 4, 4))
        frames[..., 0, :, :] = self.X_world_base
        for joint in range(6):
            frames[..., joint + 1, :, :] = frames[..., joint, :, :] @ links[..., joint, :, :]
        return frames

    def forward(self, joints: ArrayLike) -> np.ndarray:
        """`X_world_tool`, (..., 4, 4)."""
        return along_z(self.frames(joints)[..., 6, :, :], self.tool_length)

    def solutions(self, X_world_tool: np.ndarray, branches: slice = slice(None)) -> np.ndarray:
        """All eight ways to reach each pose, from -pi to pi, (..., 8, 6). NaN where there is none.

        Their order is fixed: by side of the shoulder, then of the wrist, then of the elbow.
        `branches` picks some of them.
        """
        flange = along_z(_inverted(self.X_world_base) @ X_world_tool, -self.tool_length)
        return _solve(flange[..., None, :, :], _BRANCHES[:, branches])

    def inverse(self, X_world_tool: np.ndarray, near: ArrayLike) -> np.ndarray:
        """The joints within the limits that are nearest to `near`, or NaN where out of reach."""
        near = np.asarray(near, float)[..., None, :]
        joints = nearest_turns(self.solutions(X_world_tool), near)
        distances = np.nan_to_num(((joints - near) ** 2).sum(axis=-1), nan=np.inf)
        return np.take_along_axis(joints, distances.argmin(-1)[..., None, None], -2)[..., 0, :]

    def capsules(self, joints: ArrayLike) -> np.ndarray:
        """Both ends in the world and the radius [m] of each of `PART_NAMES`, (..., 10, 7)."""
        numbers, ends, radii = self._parts
        world = np.einsum("...kij,kej->...kei", self.frames(joints)[..., numbers, :3, :], ends)
        shape = world.shape[:-2]
        return np.concatenate(
            [world.reshape(*shape, 6), np.broadcast_to(radii[:, None], (*shape, 1))], axis=-1
        )

    def capsules_on_column(self, joints: ArrayLike) -> np.ndarray:
        """The same, but an upright arm's first one includes the column that it stands on."""
        capsules = self.capsules(joints)
        if self.X_world_base[2, 2] > 0.99:
            capsules[..., 0, 2] = 0.0
        return capsules

    @cached_property
    def _parts(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        housing_end = self.tool_length - ur5e.FINGER_LENGTH
        gripper = (6, (0, 0, 0), (0, 0, housing_end - ur5e.GRIPPER_RADIUS), ur5e.GRIPPER_RADIUS)
        tips = (0, 0, self.tool_length - ur5e.FINGERS_RADIUS)
        parts = [*ur5e.LINKS.values(), gripper, (6, (0, 0, housing_end), tips, ur5e.FINGERS_RADIUS)]
        return (
            np.array([part[0] for part in parts]),
            np.array([[(*start, 1.0), (*end, 1.0)] for _, start, end, _ in parts]),
            np.array([part[3] for part in parts]),
        )


def wrapped(angles: np.ndarray) -> np.ndarray:
    """From -pi to pi."""
    return (angles + np.pi) % (2 * np.pi) - np.pi


def nearest_turns(joints: np.ndarray, near: np.ndarray) -> np.ndarray:
    """The same joints, give or take whole turns, as close to `near` as the limits allow."""
    joints = near + wrapped(joints - near)
    return joints - 2 * np.pi * np.sign(joints) * (abs(joints) > ur5e.JOINT_LIMITS)


def _solve(flange: np.ndarray, branches: np.ndarray) -> np.ndarray:
    """The closed form for arms whose second, third and fourth axes are parallel."""
    shoulder, wrist, elbow = branches
    (_, upper, fore, *_), (*_, sideways, _, last) = ur5e.LENGTHS, ur5e.OFFSETS
    x, y, _ = np.moveaxis(along_z(flange, -last)[..., :3, 3], -1, 0)
    with np.errstate(invalid="ignore", divide="ignore"):
        pan = np.arctan2(y, x) + shoulder * np.arccos(sideways / np.hypot(x, y)) + np.pi / 2
        # The direction of the three parallel axes, in the flange's frame.
        axis = np.sin(pan)[..., None] * flange[..., 0, :3]
        axis -= np.cos(pan)[..., None] * flange[..., 1, :3]
        bend = wrist * np.arccos(axis[..., 2].clip(-1, 1))
        twist = np.arctan2(-wrist * axis[..., 1], wrist * axis[..., 0])
        planar = _inverted(_link_transforms(pan, 0)) @ flange
        planar = planar @ _inverted(_link_transforms(bend, 4) @ _link_transforms(twist, 5))
        x, y = planar[..., 0, 3], planar[..., 1, 3]
        fold = elbow * np.arccos((x * x + y * y - upper**2 - fore**2) / (2 * upper * fore))
    lift = np.arctan2(y, x) - np.arctan2(fore * np.sin(fold), upper + fore * np.cos(fold))
    pitch = np.arctan2(planar[..., 1, 0], planar[..., 0, 0]) - lift - fold
    joints = wrapped(np.stack([pan, lift, fold, pitch, bend, twist], axis=-1))
    return np.where(np.isnan(fold)[..., None], np.nan, joints)


def _link_transforms(angles: np.ndarray, joints: int | slice) -> np.ndarray:
    cos, sin = np.cos(angles), np.sin(angles)
    cos_twist, sin_twist = np.cos(ur5e.TWISTS[joints]), np.sin(ur5e.TWISTS[joints])
    transforms = np.zeros((*angles.shape, 4, 4))
    transforms[..., 0, 0], transforms[..., 1, 0] = cos, sin
    transforms[..., 0, 1], transforms[..., 1, 1] = -sin * cos_twist, cos * cos_twist
    transforms[..., 0, 2], transforms[..., 1, 2] = sin * sin_twist, -cos * sin_twist
    transforms[..., 2, 1], transforms[..., 2, 2] = sin_twist, cos_twist
    transforms[..., 0, 3] = ur5e.LENGTHS[joints] * cos
    transforms[..., 1, 3] = ur5e.LENGTHS[joints] * sin
    transforms[..., 2, 3], transforms[..., 3, 3] = ur5e.OFFSETS[joints], 1.0
    return transforms


def along_z(poses: np.ndarray, distance: float) -> np.ndarray:
    """Poses moved along their own z by `distance` [m]."""
    moved = poses.copy()
    moved[..., :3, 3] += distance * poses[..., :3, 2]
    return moved


def _inverted(poses: np.ndarray) -> np.ndarray:
    """Unlike `np.linalg.inv`, it lets NaN through."""
    inverse = poses.copy()
    inverse[..., :3, :3] = poses[..., :3, :3].swapaxes(-1, -2)
    inverse[..., :3, 3] = -np.einsum("...ji,...j->...i", poses[..., :3, :3], poses[..., :3, 3])
    return inverse
