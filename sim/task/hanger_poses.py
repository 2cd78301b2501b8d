"""Poses of a hanger, (n, 4, 4), and what lies clear of it."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.transform import Rotation

from assets.hanger import Hanger
from sim.task.workcell import Hand

FINGER_RADIUS = 0.02
"""A hand nearer than this [m] to the hanger, seen from above, would hit it."""
HANGING_PLACE = (0.0, 0.5)


def poses_at(
    world: np.ndarray,
    yaws: ArrayLike,
    *,
    pitch: float = 0.0,
    roll: float = 0.0,
    local: ArrayLike = (0.0, 0.0, 0.0),
) -> np.ndarray:
    """Poses that put the hanger's points `local` at `world` [m], (n, 3).

    The hanger starts level with its hook to +y. `roll` [rad] raises the hook, `pitch` then raises
    the right tip, and `yaws` turn it anticlockwise.
    """
    angles = np.column_stack([np.broadcast_to(each, len(world)) for each in (yaws, -pitch, roll)])
    poses = np.tile(np.eye(4), (len(world), 1, 1))
    poses[:, :3, :3] = Rotation.from_euler("ZYX", angles).as_matrix()
    poses[:, :3, 3] = world - each_to_world(np.broadcast_to(local, world.shape), poses)
    return poses


def hanging_poses(
    count: int, heights: ArrayLike, roll: float = np.pi / 2, place: ArrayLike = HANGING_PLACE
) -> np.ndarray:
    """Over a place [m] on the table, by default its middle, and upright unless rolled less."""
    return poses_at(at_height(np.tile(place, (count, 1)), heights), 0.0, roll=roll)


def shifted(poses: np.ndarray, offsets: ArrayLike) -> np.ndarray:
    moved = poses.copy()
    moved[:, :3, 3] += offsets
    return moved


def yaws_of(poses: np.ndarray) -> np.ndarray:
    return np.arctan2(poses[:, 1, 0], poses[:, 0, 0])


def tips_of(hangers: Sequence[Hanger], side: Hand) -> np.ndarray:
    """One tip of each hanger, in its own frame [m], (n, 3)."""
    return np.array([hanger.tips[side] for hanger in hangers], float).reshape(-1, 3)


def at_height(xy: np.ndarray, heights: ArrayLike) -> np.ndarray:
    return np.column_stack([xy, np.broadcast_to(heights, len(xy))])


def to_world(points: np.ndarray, X_world_hanger: np.ndarray) -> np.ndarray:
    """Points (..., 3) of one hanger."""
    return points @ X_world_hanger[:3, :3].T + X_world_hanger[:3, 3]


def each_to_world(points: np.ndarray, poses: np.ndarray) -> np.ndarray:
    """One point (n, 3) of each hanger."""
    return np.einsum("nij,nj->ni", poses[:, :3, :3], points) + poses[:, :3, 3]


def capsule_axes(hanger: Hanger, X_world_hanger: np.ndarray) -> np.ndarray:
    """Both ends of each capsule in the world [m], (K, 2, 3)."""
    return to_world(hanger.capsules[:, :6].reshape(-1, 2, 3), X_world_hanger)


def clearance(hanger: Hanger, X_world_hanger: np.ndarray, xy: np.ndarray) -> np.ndarray:
    """Distance [m] from table points (k, 2) to the hanger's outline, seen from above, (k,)."""
    ends = capsule_axes(hanger, X_world_hanger)[..., :2]
    axes, offsets = ends[:, 1] - ends[:, 0], xy[:, None] - ends[:, 0]
    along = ((offsets * axes).sum(axis=2) / ((axes**2).sum(axis=1) + 1e-12)).clip(0, 1)
    distances = np.linalg.norm(offsets - along[..., None] * axes, axis=2)
    return (distances - hanger.capsules[:, 6]).min(axis=1)


def would_hit(hangers: Sequence[Hanger], poses: np.ndarray, grasps: np.ndarray) -> np.ndarray:
    """Whether a hand that comes down on each table point (n, 2) meets its hanger, (n,)."""
    gaps = [clearance(*each)[0] for each in zip(hangers, poses, grasps[:, None], strict=True)]
    return np.array(gaps) < FINGER_RADIUS


def step_aside(
    hangers: Sequence[Hanger], poses: np.ndarray, grasps: np.ndarray, furthest: float
) -> np.ndarray:
    """Table points (n, 2), moved away from the hook by up to `furthest` [m] if that clears them."""
    steps, moved = np.linspace(0, furthest, 11)[:, None], grasps.copy()
    for row, (hanger, pose) in enumerate(zip(hangers, poses, strict=True)):
        tries = grasps[row] - steps * pose[:2, 1]
        moved[row] = tries[(clearance(hanger, pose, tries) >= FINGER_RADIUS).argmax()]
    return moved
