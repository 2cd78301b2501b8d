"""The SO-101 as five capsules, which the safety layer keeps off the table."""

import numpy as np
from scipy.spatial.transform import Rotation

from assets.so101 import LINKS

_FINGERTIPS = (0.0, 0.0, -0.104)
"""In the frame of the gripper's link [m]."""
_RADIUS = 0.012  # [m]
_MOUNTS = Rotation.from_quat([link.quaternion for link in LINKS]).as_matrix()


def so101_outline(joints: np.ndarray) -> np.ndarray:
    """Ends [m] and radius (n, 5, 7), from the shoulder to the fingertips, for joints (n, 6)."""
    turns = Rotation.from_rotvec(joints[:, :5].reshape(-1, 1) * (0, 0, 1)).as_matrix()
    turns = turns.reshape(len(joints), 5, 3, 3)
    points, rotation = np.zeros((len(joints), 6, 3)), np.eye(3)
    points[:, 0] = LINKS[0].position
    for joint, offset in enumerate([*(link.position for link in LINKS[1:5]), _FINGERTIPS]):
        rotation = rotation @ _MOUNTS[joint] @ turns[:, joint]
        points[:, joint + 1] = points[:, joint] + rotation @ offset
    return np.dstack([points[:, :-1], points[:, 1:], np.full((len(joints), 5), _RADIUS)])
