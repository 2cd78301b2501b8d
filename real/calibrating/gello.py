"""A Gello's offsets, from two poses that it shares with its arm, and the ends of its trigger."""

from contextlib import closing

import numpy as np

from assets.errors import InputError
from real.calibrating.sitting import Measured, Sitting
from real.drivers.gello import (
    MODEL,
    SHORTEST_PULL,
    GelloCalibration,
    GelloSection,
    read_angles,
    within_half_turn,
)
from real.drivers.servo_bus import ServoBus
from real.drivers.ur5e import Ur5eSection

_BY_EYE = np.radians(15.0)
"""How well a person can match two poses. A joint that moves further shows its sign."""


def calibrate_gello(sitting: Sitting, name: str | None) -> Measured:
    name, section = sitting.choose(GelloSection, name, "--name")
    arm, _ = sitting.choose(Ur5eSection, section.follows, f"devices.{name}.follows")
    bus, joints, angles = ServoBus(section, MODEL, section.servos, sitting.clock), [], []
    with closing(bus), sitting.open(arm) as robot:
        for request, pull in (
            (f"Hold {name} in the pose that {arm} has, and leave its trigger alone.", 0.0),
            (
                f"In freedrive, turn every joint of {arm} by 30 to 60 degrees. Match it with "
                f"{name} again, and hold the trigger fully squeezed.",
                1.0,
            ),
        ):
            sitting.ask(request, "match", name, pull)
            joints.append(sitting.samples(robot, "position", 1)[0])
            angles.append(read_angles(bus, section))
    first, second = np.array(angles)[:, :6] - np.multiply(joints, section.signs)
    disagreement = within_half_turn(second - first)
    for joint in np.flatnonzero(abs(disagreement) > _BY_EYE):
        raise InputError(
            f"Joint {joint + 1} is {np.degrees(abs(disagreement[joint])):.0f} deg apart between "
            "the poses, so nothing was saved. If it turns the other way than the arm's, change its "
            "entry of `signs`."
        )
    released, squeezed = angles[0][6], angles[1][6]
    if abs(pull := within_half_turn(squeezed - released)) < SHORTEST_PULL:
        raise InputError("The trigger has hardly moved, so nothing was saved. Squeeze it fully.")
    offsets = (first + disagreement / 2) % (2 * np.pi)
    unchecked = np.flatnonzero(abs(joints[1] - joints[0]) < _BY_EYE) + 1
    findings = {
        "offsets [deg]": np.degrees(offsets),
        "disagreement between the poses [deg]": np.degrees(disagreement),
        "joints that moved too little to check their signs": unchecked,
        "travel of the trigger [deg]": np.degrees(abs(pull)),
    }
    calibration = GelloCalibration(offsets=tuple(offsets), released=released, squeezed=squeezed)
    return Measured(name, calibration.model_dump(), findings)
