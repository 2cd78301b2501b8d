"""Where the arms and cameras of in-air insertion stand, and how the hanger is held.

The shirt hangs from `GRIP` with its front to -y and its free shoulder to -x. The hanger's arm
reaches in from the front, and holds the hook across the hanger's plane.
"""

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.transform import Rotation

from assets.ur5e import TOOL_LENGTH
from sim.task.air_task import HOLDING, HOME
from sim.task.camera import Camera, look_at
from sim.task.clearance import gap, self_gap, table_gap
from sim.task.kinematics import Arm

GRIP = np.array([0.0, 0.4, 1.0])
"""Between the fingertips that hold the shirt [m]."""
HOOK_GRASP = np.array([0.0, 0.05, 0.0])
"""Between the fingertips that hold the hanger, in its frame [m]."""
HOME_TILT = np.radians(110.0)
"""The hanger's tilt at the home pose, as `hanger_poses` has it."""

_REACHING = np.radians([0.0, -100.0, 105.0, -180.0, -90.0, 0.0])
_WRIST_EYE = GRIP + np.array([-0.11, -0.1, 0.16])
_FLANGE = GRIP + np.array([0.0, 0.0, TOOL_LENGTH])
_CAMERA = np.array([[*_WRIST_EYE, *_WRIST_EYE, 0.025], [*_FLANGE, *_WRIST_EYE, 0.008]])


def hanger_poses(origins: np.ndarray, tilts: ArrayLike) -> np.ndarray:
    """`X_world_hanger` (n, 4, 4) in the shirt's plane.

    The hanger is upright at a tilt of 0, and its first leg, the left one, points down at pi / 2.
    """
    cos, sin = np.cos(tilts), np.sin(tilts)
    poses = np.zeros((len(origins), 4, 4))
    poses[:, 0, 0], poses[:, 2, 0], poses[:, 0, 1], poses[:, 2, 1] = cos, sin, -sin, cos
    poses[:, 1, 2], poses[:, 3, 3], poses[:, :3, 3] = -1.0, 1.0, origins
    return poses


def _mounted(joints: np.ndarray, yaw: float, tool: np.ndarray) -> Arm:
    """The arm whose base is turned by `yaw` [deg] and whose tool is at `tool` with `joints`."""
    X_world_base = np.eye(4)
    X_world_base[:3, :3] = Rotation.from_euler("z", yaw, degrees=True).as_matrix()
    X_world_base[:3, 3] = tool - Arm(X_world_base).forward(joints)[:3, 3]
    return Arm(X_world_base)


def _hanger_in_the_tool() -> np.ndarray:
    """The hanger lies across the tool's axis, turned about it to `HOME_TILT`."""
    along = HANGER_ARM.forward(HOME)[:3, :2].T @ hanger_poses(np.zeros((1, 3)), HOME_TILT)[0, :3, 0]
    x, y = along / np.linalg.norm(along)
    pose = np.eye(4)
    pose[:3, :3] = [[x, y, 0.0], [y, -x, 0.0], [0.0, 0.0, -1.0]]
    pose[:3, 3] = -pose[:3, :3] @ HOOK_GRASP
    return pose


SHIRT_ARM = _mounted(HOLDING, -74.0, GRIP)
HANGER_ARM = _mounted(HOME, -90.0, GRIP + np.array([-0.33, -0.28, 0.1]))
X_TOOL_HANGER = _hanger_in_the_tool()
OBSTACLES = np.vstack([SHIRT_ARM.capsules(HOLDING), _CAMERA])
"""The capsules of the shirt's arm and of its camera with the bracket, (12, 7)."""


def joints_for(X_world_hanger: np.ndarray) -> np.ndarray:
    """The joints (n, 6) that put the hanger there, with the arm bent as it is at home."""
    return HANGER_ARM.inverse(X_world_hanger @ np.linalg.inv(X_TOOL_HANGER), _REACHING)


def cameras(image_size: tuple[int, int]) -> dict[str, Camera]:
    """The wrist camera looks down into the collar, and the scene camera from beside it."""
    height, width = image_size
    size = (width, height)
    collar, middle = GRIP + np.array([-0.095, 0.0, -0.12]), GRIP + np.array([-0.12, 0.0, -0.13])
    return {
        "wrist": look_at(_WRIST_EYE, collar, focal_length=1.15 * height, size=size),
        "scene": look_at(
            middle + np.array([-0.9, 0.45, 0.25]), middle, focal_length=1.7 * height, size=size
        ),
    }


def clearance(joints: np.ndarray, hanger: np.ndarray) -> np.ndarray:
    """The smallest gap [m] between rigid parts, (n,), for the hanger's world capsules (n, K, 7)."""
    arm = HANGER_ARM.capsules(joints)
    moving = np.concatenate([arm, hanger], axis=1)
    return np.minimum.reduce([gap(moving, OBSTACLES), table_gap(moving), self_gap(arm)])
