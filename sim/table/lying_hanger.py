"""A hanger that starts on the table: where it lies, and what the hand gets when it takes it."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial import KDTree

from assets.hanger import Hanger
from sim.task.hanger_grasp import hanger_frames
from sim.task.hanger_poses import poses_at, to_world

_PLACES = ((-0.55, 0.3), (0.55, 0.95))
_TRIES = 64
_FROM_THE_CLOTH = 0.06
JAW_REACH = 0.015
"""Fingers that close further than this [m] from the grasp point miss the stem."""


@dataclass(frozen=True, eq=False)
class HeldHanger:
    """A hanger as the robot takes it to be."""

    model: Hanger
    X_model_hanger: np.ndarray
    """Where the true one is in that one's frame, (4, 4)."""


def lying_pose(hanger: Hanger, cloth: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A pose (4, 4) at any yaw, near the robot and clear of the cloth's vertices (V, 3)."""
    places = rng.uniform(*_PLACES, (_TRIES, 2))
    rest = np.full((_TRIES, 1), -hanger.vertices[:, 2].min())
    poses = poses_at(np.hstack([places, rest]), rng.uniform(-np.pi, np.pi, _TRIES))
    ends = hanger.capsules[:, :6].reshape(-1, 2, 3)
    outline = np.linspace(ends[:, 0], ends[:, 1], 5).reshape(-1, 3)
    points = np.array([to_world(outline, pose)[:, :2] for pose in poses])
    seen = cloth[np.isfinite(cloth).all(axis=1), :2]
    gaps = KDTree(seen).query(points, distance_upper_bound=_FROM_THE_CLOTH)[0].min(axis=1)
    crowding = 100 * (_FROM_THE_CLOTH - np.minimum(gaps, _FROM_THE_CLOTH))
    return poses[(np.linalg.norm(places, axis=1) + crowding).argmin()]


def take(hanger: Hanger, X_world_hanger: np.ndarray, keypoints: np.ndarray) -> HeldHanger | None:
    """Close on the detected keypoints (3, 3), whose errors stay in every later move."""
    X_model_world = np.linalg.inv(hanger_frames(keypoints[None])[0])
    X_model_hanger = X_model_world @ X_world_hanger
    if np.linalg.norm(X_model_hanger[:3, 3]) > JAW_REACH or X_model_hanger[:3, :3].trace() < 2.5:
        return None
    tips = to_world(keypoints[1:], X_model_world).astype(np.float32)
    return HeldHanger(replace(hanger, tips=tips), X_model_hanger)
