"""Pinhole cameras and the labels in their images, the same in simulation and on hardware."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum

import numpy as np
from numpy.typing import ArrayLike

from assets.errors import InputError


class Label(IntEnum):
    """What a pixel shows."""

    NOTHING = 0
    TABLE = 1
    GARMENT_OUTSIDE = 2
    GARMENT_INSIDE = 3
    HANGER = 4
    ROBOT = 5


@dataclass(frozen=True, kw_only=True, eq=False)
class Camera:
    """A batch of pinhole cameras with one image size.

    Frame: x right, y down, z forward. Image coordinates are continuous (column, row), and the pixel
    at `image[r, c]` has its centre at (c + 0.5, r + 0.5). Depth is z in this frame.
    """

    intrinsics: np.ndarray
    """fx, fy, cx, cy [px], (n, 4). Add 0.5 to a principal point calibrated with OpenCV."""
    X_world_camera: np.ndarray
    """Rigid poses, (n, 4, 4)."""
    size: tuple[int, int]
    """Width and height [px]."""

    def __post_init__(self) -> None:
        intrinsics, poses = self.intrinsics, self.X_world_camera
        if intrinsics.shape[1:] != (4,) or poses.shape != (len(intrinsics), 4, 4):
            raise InputError(
                "A camera needs intrinsics of shape (n, 4) and poses of shape (n, 4, 4), "
                f"got {intrinsics.shape} and {poses.shape}."
            )
        if not (np.isfinite(intrinsics).all() and np.isfinite(poses).all()):
            raise InputError("A camera's intrinsics and pose must be finite.")
        if min(self.size) < 1 or (intrinsics[:, :2] <= 0).any():
            raise InputError("A camera's image size and focal lengths must be positive.")

    def __len__(self) -> int:
        return len(self.intrinsics)

    def __getitem__(self, rows: slice | np.ndarray) -> Camera:
        return Camera(
            intrinsics=self.intrinsics[rows],
            X_world_camera=self.X_world_camera[rows],
            size=self.size,
        )

    def broadcast(self, count: int) -> Camera:
        """One camera for each of `count` pictures; a single camera is repeated."""
        if len(self) == count:
            return self
        if len(self) != 1:
            raise InputError(f"Got {len(self)} cameras for {count} pictures: give 1 or {count}.")
        return self[np.zeros(count, int)]

    def scaled(self, factor: int) -> Camera:
        """The same view with `factor` times as many pixels each way."""
        return Camera(
            intrinsics=self.intrinsics * factor,
            X_world_camera=self.X_world_camera,
            size=(self.size[0] * factor, self.size[1] * factor),
        )

    def project(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Image coordinates (n, k, 2) and depths [m] (n, k) of world points (n, k, 3)."""
        poses, intrinsics = self.X_world_camera, self.intrinsics[:, None]
        local = (points - poses[:, None, :3, 3]) @ poses[:, :3, :3]
        pixels = local[..., :2] / local[..., 2:] * intrinsics[..., :2] + intrinsics[..., 2:]
        return pixels, local[..., 2]


def look_at(
    eye: ArrayLike,
    target: ArrayLike,
    *,
    focal_length: float,
    size: tuple[int, int],
    up: ArrayLike = (0.0, 0.0, 1.0),
) -> Camera:
    """Cameras at `eye` that have `target` in the middle of the image; both are (3,) or (n, 3)."""
    forward = np.atleast_2d(np.asarray(target, float) - np.asarray(eye, float))
    right = np.cross(forward, np.asarray(up))
    if not (np.linalg.norm(right, axis=1) > 1e-9).all():
        raise InputError(
            "The camera's target must differ from its eye, in a direction other than `up`. "
            "To look straight down, pass up=(0, 1, 0)."
        )
    axes = np.stack([right, np.cross(forward, right), forward], axis=2)
    poses = np.tile(np.eye(4), (len(axes), 1, 1))
    poses[:, :3, :3] = axes / np.linalg.norm(axes, axis=1, keepdims=True)
    poses[:, :3, 3] = eye
    intrinsics = [focal_length, focal_length, size[0] / 2, size[1] / 2]
    return Camera(intrinsics=np.tile(intrinsics, (len(poses), 1)), X_world_camera=poses, size=size)


def head_camera() -> Camera:
    """RoboHanger's head camera: 0.62 m above the table, facing +y, 45 degrees down."""
    return look_at((0.0, -0.05, 0.62), (0.0, 0.57, 0.0), focal_length=192.0, size=(512, 512))


@dataclass(frozen=True, kw_only=True)
class CameraNoise:
    """How much a camera differs from picture to picture. The defaults are RoboHanger's."""

    focal_length: float = 8.0
    """Largest change of the focal length [px], uniform, the same for fx and fy."""
    centre: float = 16.0
    """Largest shift of the principal point [px], uniform on each axis."""
    position: float = 0.02
    """Largest shift of the camera [m], uniform on each axis."""
    angle: float = 0.03
    """Turn about a random axis [rad]."""

    def apply(self, camera: Camera, generators: Sequence[np.random.Generator]) -> Camera:
        """One disturbed camera for each generator, which depends on that generator alone."""
        camera = camera.broadcast(len(generators))
        draws = np.array([rng.uniform(-1.0, 1.0, 8) for rng in generators]).reshape(-1, 8)
        limits = [self.focal_length, self.focal_length, self.centre, self.centre]
        # Uniform height and azimuth give an axis that is uniform on the sphere.
        height, azimuth = draws[:, 6], np.pi * draws[:, 7]
        radius = np.sqrt(1.0 - height**2)
        axis = np.stack([radius * np.cos(azimuth), radius * np.sin(azimuth), height], axis=1)
        skew = np.cross(np.eye(3), axis[:, None])
        turn = np.eye(3) + np.sin(self.angle) * skew + (1.0 - np.cos(self.angle)) * skew @ skew
        poses = camera.X_world_camera.astype(float)
        poses[:, :3, :3] = turn @ poses[:, :3, :3]
        poses[:, :3, 3] += self.position * draws[:, 3:6]
        return Camera(
            intrinsics=camera.intrinsics + draws[:, [0, 0, 1, 2]] * limits,
            X_world_camera=poses,
            size=camera.size,
        )
