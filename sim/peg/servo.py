"""The STS3215 servo: how it drives a joint, what its current register reads, and how it warms.

It is a DC motor behind a proportional controller. The actuator's force is the PWM duty times the
stall torque, and the joint's damping is the motor's back EMF.
"""

import numpy as np

from assets import so101

STALL_TORQUE = 3.35
"""[N m]"""
STALL_CURRENT = 2.7
"""[A]"""
STIFFNESS = 50.0
"""[N m/rad]"""
BACK_EMF, GEAR_FRICTION, ROTOR_INERTIA = 0.6, 0.052, 0.028
"""At the output shaft [N m s/rad], [N m], [kg m^2]."""
TORQUE_LIMITS = STALL_TORQUE * np.array([1, 1, 1, 1, 1, 0.455])
"""The gripper's is about half, as LeRobot sets it [N m]."""
ROOM_TEMPERATURE = 25.0
"""[deg C]"""

_RIPPLE, _NOISE = 0.04, 1.0
"""Standard deviations of a reading: as a share of it, and in counts."""
_STALL_HEATING, _COOLING_TIME = 400.0, 600.0
"""How far above the room a stalled motor would settle [K], and how quickly [s]."""


def whole_counts(angles: np.ndarray) -> np.ndarray:
    """The nearest angles that a position register can hold [rad]."""
    return np.round(angles / so101.RADIANS_PER_COUNT) * so101.RADIANS_PER_COUNT


def current_counts(drive: np.ndarray, speed: np.ndarray, noise: np.ndarray) -> np.ndarray:
    """The current register, from actuator forces [N m], joint speeds [rad/s] and normal draws.

    The supply feeds the winding only for the duty's share of the time, so at rest the reading grows
    with the square of the torque. Light loads thus read zero, and contact gives a heavy tail.
    """
    supply = STALL_CURRENT * abs(drive / STALL_TORQUE * _winding_load(drive, speed))
    counts = supply / so101.AMPERES_PER_COUNT
    return np.floor((counts + noise * np.hypot(_RIPPLE * counts, _NOISE)).clip(min=0.0))


def warmed(
    temperatures: np.ndarray, drive: np.ndarray, speed: np.ndarray, seconds: float
) -> np.ndarray:
    """The temperatures [deg C] after so long at this effort."""
    settled = ROOM_TEMPERATURE + _STALL_HEATING * _winding_load(drive, speed) ** 2
    return settled + (temperatures - settled) * np.exp(-seconds / _COOLING_TIME)


def _winding_load(drive: np.ndarray, speed: np.ndarray) -> np.ndarray:
    """The winding's current as a share of the stall current."""
    return (drive - BACK_EMF * speed) / STALL_TORQUE
