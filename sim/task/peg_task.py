"""`PegInsert-v0`: an SO-101 seats a peg in a hole, and its servos report their current."""

from enum import IntEnum

import numpy as np
from gymnasium import spaces

from assets import so101
from sim.task.control import ControlTask

WRIST_SIZE = (64, 48)
"""Width and height of the wrist picture [px], a tenth of the camera's 640 x 480."""
MAX_CURRENT = 2**15 - 1
"""The most that the register can hold [counts]."""
HOME = np.array([-0.08, 0.45, 0.85, -1.3, -1.522, 0.2])
"""The joints near which an episode starts [rad]."""


class Phase(IntEnum):
    """The values of the label `phase`."""

    APPROACH = 0
    GRASP = 1
    TRANSPORT = 2
    INSERTION = 3
    RELEASE = 4


def peg_task(wrist_size: tuple[int, int] = WRIST_SIZE) -> ControlTask:
    """`state` and the action are joint angles [rad]; `current` is in counts, without its sign."""
    width, height = wrist_size
    low, high = so101.LOWER_LIMITS.astype(np.float32), so101.UPPER_LIMITS.astype(np.float32)
    return ControlTask(
        env_id="PegInsert-v0",
        rate=30.0,
        time_limit=45.0,
        names=so101.JOINT_NAMES,
        action_space=spaces.Box(low, high),
        observation_space=spaces.Dict(
            # A joint can be pushed beyond the limits of its targets.
            state=spaces.Box(-np.pi, np.pi, (6,), np.float32),
            current=spaces.Box(0, MAX_CURRENT, (6,), np.float32),
            wrist=spaces.Box(0, 255, (height, width, 3), np.uint8),
        ),
        phases=tuple(phase.name.lower() for phase in Phase),
    )
