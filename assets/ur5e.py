"""The Universal Robots UR5e with a parallel gripper: its dimensions, limits and outline.

Frames follow the standard Denavit-Hartenberg convention, as the robot's controller does. Frame 0 is
the base, and frame 6 is the flange, out of which z points.
"""

import numpy as np

OFFSETS = np.array([0.1625, 0.0, 0.0, 0.1333, 0.0997, 0.0996])
"""d [m]."""
LENGTHS = np.array([0.0, -0.425, -0.3922, 0.0, 0.0, 0.0])
"""a [m]."""
TWISTS = np.array([0.5, 0.0, 0.0, 0.5, -0.5, 0.0]) * np.pi
"""alpha [rad]."""

JOINT_NAMES = ("shoulder_pan", "shoulder_lift", "elbow", "wrist_1", "wrist_2", "wrist_3")
JOINT_LIMITS = np.array([2.0, 2.0, 1.0, 2.0, 2.0, 2.0]) * np.pi
"""Either way from zero [rad]."""
SPEED_LIMIT = np.pi
"""Of every joint [rad/s]."""
TOOL_LENGTH = 0.184
"""From the flange to between the fingertips [m]."""

LINKS = {
    "base": (0, (0.0, 0.0, 0.06), (0.0, 0.0, 0.1625), 0.06),
    "shoulder": (1, (0.0, 0.0, 0.0), (0.0, 0.0, 0.138), 0.06),
    "upper arm": (2, (0.425, 0.0, 0.138), (0.0, 0.0, 0.138), 0.05),
    "elbow": (2, (0.0, 0.0, 0.138), (0.0, 0.0, 0.007), 0.055),
    "forearm": (3, (0.3922, 0.0, 0.007), (0.0, 0.0, 0.007), 0.04),
    "wrist 1": (3, (0.0, 0.0, 0.007), (0.0, 0.0, 0.1333), 0.04),
    "wrist 2": (4, (0.0, 0.0, 0.0), (0.0, 0.0, 0.0997), 0.04),
    "wrist 3": (5, (0.0, 0.0, 0.0), (0.0, 0.0, 0.06), 0.04),
}
"""Capsules that stand for the links: the frame, both ends in it [m], and the radius [m]."""
GRIPPER_RADIUS, FINGERS_RADIUS = 0.035, 0.008
"""Of the capsules for the gripper's housing and for its pair of closed fingers [m]."""
FINGER_LENGTH = 0.08
"""How far the fingers stand out of the housing [m]."""
