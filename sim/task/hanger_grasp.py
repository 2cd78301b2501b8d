"""From a depth picture to a hanger's points, and from its keypoints to the pose that grasps it.

Keypoints are the world positions [m] (n, 3, 3) of the grasp point, the left tip and the right tip.
"""

import numpy as np
from scipy.spatial.transform import Rotation

from assets.errors import InputError
from sim.task.camera import Camera, Label

GRASP_TILT = np.radians(45.0)
"""How far the gripper leans from the hanger's normal, over the hook and away from the garment."""

_SHORTEST_SIDE = 1e-3  # [m]


def hanger_points(depth: np.ndarray, labels: np.ndarray, camera: Camera) -> list[np.ndarray]:
    """World points [m] (k, 3) of each picture's hanger pixels, less those without a depth.

    Args:
        depth: Along the optical axis [m], (n, height, width). 0, NaN or infinity is no reading.
        labels: Values of `Label`, of the same shape.
        camera: One, or one for each picture.
    """
    width, height = camera.size
    if depth.shape[1:] != (height, width) or labels.shape != depth.shape:
        raise InputError(
            f"This camera needs depth and labels of shape (n, {height}, {width}), "
            f"got {depth.shape} and {labels.shape}."
        )
    camera = camera.broadcast(len(depth))
    clouds = []
    for i, (fx, fy, cx, cy) in enumerate(camera.intrinsics):
        rows, columns = np.divmod(np.flatnonzero(labels[i] == Label.HANGER.value), width)
        rays = np.stack([(columns + 0.5 - cx) / fx, (rows + 0.5 - cy) / fy, np.ones(len(rows))], 1)
        readings = depth[i, rows, columns]
        valid = np.isfinite(readings) & (readings > 0)
        pose = camera.X_world_camera[i]
        clouds.append((rays[valid] * readings[valid, None]) @ pose[:3, :3].T + pose[:3, 3])
    return clouds


def hanger_frames(keypoints: np.ndarray) -> np.ndarray:
    """`X_world_hanger` (n, 4, 4): at the grasp point, x from left to right tip, y to the hook."""
    keypoints = np.asarray(keypoints, float)
    if keypoints.shape[1:] != (3, 3) or not np.isfinite(keypoints).all():
        raise InputError(
            "Keypoints must be finite and of shape (n, 3, 3): the grasp point, the left tip and "
            f"the right tip of each hanger. Got shape {keypoints.shape}."
        )
    grasp, left, right = keypoints.transpose(1, 0, 2)
    x = _directions(right - left)
    z = _directions(np.cross(x, grasp - left))
    poses = np.tile(np.eye(4), (len(keypoints), 1, 1))
    poses[:, :3] = np.stack([x, np.cross(z, x), z, grasp], axis=2)
    return poses


def grasp_poses(keypoints: np.ndarray) -> np.ndarray:
    """`X_world_gripper` (n, 4, 4), with the fingertips at the grasp point.

    The gripper approaches along its z and closes along its x, which is the hanger's. From facing
    the hanger squarely it is turned by `GRASP_TILT` about the vector from right tip to left tip.
    """
    return hanger_frames(keypoints) @ leaning(GRASP_TILT)


def leaning(tilt: float, yaw: float = 0.0) -> np.ndarray:
    """A gripper (4, 4) that points down, leans to +y by `tilt` and then turns by `yaw` [rad]."""
    pose = np.eye(4)
    pose[:3, :3] = Rotation.from_euler("ZX", [yaw, np.pi - tilt]).as_matrix()
    return pose


def _directions(vectors: np.ndarray) -> np.ndarray:
    lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
    if (flat := np.flatnonzero(lengths < _SHORTEST_SIDE)).size:
        raise InputError(
            f"The keypoints of hanger {flat[0]} lie on one line, so they give no pose. "
            "Detect them again, with the whole hanger in view."
        )
    return vectors / lengths
