"""In-air hanger insertion: one UR5e holds a shirt by a shoulder, and another moves the hanger.

The poses and sensor levels are those of the authors of "Instrumentation for Imitation Learning".
"""

from typing import Literal

import numpy as np
from gymnasium import spaces

from assets import ur5e
from sim.task.control import ControlTask

ENV_ID = "HangerInsertAir-v0"
SMALL_IMAGES, PAPER_IMAGES = (64, 48), (720, 500)
"""Height and width [px]."""
CAMERAS = ("wrist", "scene")
"""The first is on the arm that holds the shirt."""

HOME = np.radians([0.0, -150.0, 125.0, -150.0, -85.0, 0.0])
"""Where the arm with the hanger starts."""
HOLDING = np.radians([157.0, -92.0, 29.0, -24.0, -91.0, 83.0])
"""Where the arm with the shirt stays."""
OPEN = 0.08
"""The holding gripper's widest opening [m]. At 0 it is shut on the shirt."""
LARGEST_STEP = np.radians(10.0)
"""How far from its measured angle a joint is sent in one step."""
FOLLOWED = 1.0 - np.exp(-1.0)
"""The share of the way to its target that a joint goes in a step: a lag of 0.1 s."""

SENSORS = ("second_outer", "second_inner", "first_inner", "first_outer")
"""The entries of `infrared`, along the hanger. The first leg goes into the free shoulder."""
UNCOVERED = np.array([227.0, 239.0, 217.0, 211.0])
"""What they read on a bare hanger. Cloth lowers it: a reading is 255 less the byte that is sent."""

EpisodeType = Literal["I", "II", "III", "IV"]
PHASES = ("first insertion", "lift", "second insertion", "release")
FAILURES = (
    "collision, first insertion",
    "drop, first insertion",
    "stuck, first insertion",
    "pulled drop",
    "failed lift",
    "stuck, second insertion",
    "collision, second insertion",
    "drop, second insertion",
)
INSERTION_LIMIT = 120.0
"""How long each of the two insertions may take [s]."""


def air_task(*, image_size: tuple[int, int] = SMALL_IMAGES, infrared: bool = True) -> ControlTask:
    """`state` and the action are the hanger arm's joints [rad] and the other gripper's opening."""
    low, high = np.append(-ur5e.JOINT_LIMITS, 0.0), np.append(ur5e.JOINT_LIMITS, OPEN)
    joints = spaces.Box(low.astype(np.float32), high.astype(np.float32))
    seen: dict[str, spaces.Space] = {"state": joints}
    seen |= {camera: spaces.Box(0, 255, (*image_size, 3), np.uint8) for camera in CAMERAS}
    if infrared:
        seen["infrared"] = spaces.Box(0.0, 255.0, (len(SENSORS),), np.float32)
    return ControlTask(
        env_id=ENV_ID,
        rate=10.0,
        time_limit=2 * INSERTION_LIMIT,
        names=(*ur5e.JOINT_NAMES, "gripper"),
        action_space=joints,
        observation_space=spaces.Dict(seen),
        phases=PHASES,
    )
