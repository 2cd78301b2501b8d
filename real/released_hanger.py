"""Finds a hanger again that was let go of inside a garment, from the part that still shows."""

import numpy as np
from scipy.optimize import least_squares
from scipy.spatial.transform import Rotation

from assets.hanger import Hanger
from sim.task.clearance import pair_gaps
from sim.task.hanger_poses import poses_at, yaws_of

_ON_THE_CLOTH = 0.012
"""How far [m] above the table the hanger usually comes to rest at its stem."""
_SPREADS = np.array([0.01, 0.01, 0.008, 0.1, 0.1, 0.05])
"""How far it usually slides [m] and turns [rad] as it drops."""
_NOISE = 0.002  # [m]
_MOST_POINTS = 200


def find_released(hanger: Hanger, X_world_released: np.ndarray, cloud: np.ndarray) -> np.ndarray:
    """The pose (4, 4) that best fits the seen points (k, 3). With none, it fell straight down."""
    origin = np.append(X_world_released[:2, 3], _ON_THE_CLOTH - hanger.vertices[:, 2].min())
    dropped = poses_at(origin[None], yaws_of(X_world_released[None]))[0]
    cloud = cloud[:: len(cloud) // _MOST_POINTS + 1]

    def moved(change: np.ndarray) -> np.ndarray:
        pose, change = dropped.copy(), change * _SPREADS
        pose[:3, :3] = Rotation.from_rotvec(change[3:]).as_matrix() @ dropped[:3, :3]
        pose[:3, 3] += change[:3]
        return pose

    def misfits(change: np.ndarray) -> np.ndarray:
        pose = moved(change)
        points = (cloud - pose[:3, 3]) @ pose[:3, :3]
        dots = np.column_stack([points, points, np.zeros(len(points))])
        return np.append(pair_gaps(dots, hanger.capsules).min(axis=1) / _NOISE, change)

    return moved(least_squares(misfits, np.zeros(6), loss="soft_l1").x)
