"""`HangerInsertControl-v0`: hanger insertion on the table, on the joints of both arms."""

import numpy as np
from gymnasium import spaces

from assets import ur5e
from sim.task.camera import Camera, Label, head_camera
from sim.task.control import ControlTask

WIDTH, HEIGHT = 128, 96
"""Of the pictures [px]."""
FURTHEST = 3.0
"""The largest depth [m]. Pixels that show nothing, or something further away, are 0."""
SHUT = 0.5
"""A gripper's entry is its closure, from 0 to 1. It closes when commanded beyond this."""

_FOCAL_LENGTH = 91.0
_LIMITS = np.tile(ur5e.JOINT_LIMITS, (2, 1))


def pack(joints: np.ndarray, closures: np.ndarray) -> np.ndarray:
    """States or actions (..., 14) from joints [rad] (..., 2, 6) and closures (..., 2)."""
    entries = np.concatenate([joints, closures[..., None]], axis=-1, dtype=np.float32)
    return entries.reshape(*joints.shape[:-2], 14)


def unpack(entries: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The inverse of `pack`."""
    entries = entries.reshape(*entries.shape[:-1], 2, 7)
    return entries[..., :6], entries[..., 6]


def control_camera() -> Camera:
    """The head camera, with the narrower view that RoboHanger gives its ACT and DP."""
    return Camera(
        intrinsics=np.array([[_FOCAL_LENGTH, _FOCAL_LENGTH, WIDTH / 2, HEIGHT / 2]]),
        X_world_camera=head_camera().X_world_camera,
        size=(WIDTH, HEIGHT),
    )


def pictures(depth: np.ndarray, labels: np.ndarray) -> dict[str, np.ndarray]:
    """The observation's `depth` and `masks`, from depth [m] and `Label` images (n, 96, 128)."""
    garment = (labels == Label.GARMENT_OUTSIDE.value) | (labels == Label.GARMENT_INSIDE.value)
    return {
        "depth": np.where(depth <= FURTHEST, depth, np.float32(0)),
        "masks": np.stack([garment, labels == Label.HANGER.value], axis=1).view(np.uint8),
    }


def _entries() -> spaces.Box:
    return spaces.Box(pack(-_LIMITS, np.zeros(2)), pack(_LIMITS, np.ones(2)))


TABLE_CONTROL = ControlTask(
    env_id="HangerInsertControl-v0",
    rate=10.0,
    time_limit=20.0,
    names=tuple(
        f"{side}_{name}" for side in ("left", "right") for name in (*ur5e.JOINT_NAMES, "gripper")
    ),
    action_space=_entries(),
    observation_space=spaces.Dict(
        state=_entries(),
        depth=spaces.Box(0.0, FURTHEST, (HEIGHT, WIDTH), np.float32),
        masks=spaces.Box(0, 1, (2, HEIGHT, WIDTH), np.uint8),
    ),
    phases=("left tip", "right tip"),
)
