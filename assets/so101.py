"""The SO-101 arm and its STS3215 servos: joints, masses and limits.

The figures are those of The Robot Studio's `so101_new_calib` description, in which every joint is
zero in the middle of its range. The base stands at the origin and the arm reaches along x.
"""

from dataclasses import dataclass

import numpy as np

JOINT_NAMES = ("shoulder_pan", "shoulder_lift", "elbow_flex", "wrist_flex", "wrist_roll", "gripper")
"""In the order of the servos' ids, 1 to 6. The gripper opens as its angle grows."""
LOWER_LIMITS = np.array([-1.920, -1.745, -1.690, -1.658, -2.744, -0.175])
UPPER_LIMITS = np.array([1.920, 1.745, 1.690, 1.658, 2.841, 1.745])
"""[rad]"""
RADIANS_PER_COUNT = 2 * np.pi / 4096
"""Of a servo's position registers."""
AMPERES_PER_COUNT = 0.0065
"""Of its current register."""


@dataclass(frozen=True)
class Link:
    """A body that turns about its z axis. The pose is in the link before it."""

    name: str
    position: tuple[float, float, float]
    """[m]"""
    quaternion: tuple[float, float, float, float]
    """Scalar-last, and not normalised."""
    mass: float
    """[kg]"""
    centre_of_mass: tuple[float, float, float]
    """[m]"""
    inertia: tuple[float, float, float]
    """About the centre of mass, along the link's axes [g cm^2]."""


# fmt: off
LINKS = (
    Link("shoulder", (0.0388353, 0, 0.0624), (0, 1, 0, 0),
         0.100, (-0.0308, 0, -0.0253), (838, 810, 240)),
    Link("upper_arm", (-0.0303992, -0.0182778, -0.0542), (1, 1, 1, -1),
         0.103, (-0.0898, -0.0084, 0.0184), (408, 1473, 1425)),
    Link("lower_arm", (-0.11257, -0.028, 0), (0, 0, 1, 1),
         0.104, (-0.0981, 0.0032, 0.0183), (287, 1598, 1453)),
    Link("wrist", (-0.1349, 0.0052, 0), (0, 0, -1, 1),
         0.079, (-0.0001, -0.0386, 0.0281), (368, 254, 210)),
    Link("gripper", (0, -0.0611, 0.0181), (-0.0172091, 0.706897, 0.706897, 0.0172091),
         0.087, (0.0002, 0.0002, -0.0252), (275, 434, 345)),
    Link("moving_jaw", (0.0202, 0.0188, -0.0234), (1, 0, 0, 1),
         0.012, (-0.0016, -0.0300, 0.0193), (66, 19, 53)),
)
"""The one that each of `JOINT_NAMES` turns."""
# fmt: on
