"""An SO-101's homing offsets and ranges, as LeRobot defines them."""

import json
import shutil
from contextlib import closing, suppress
from itertools import count

import numpy as np

from assets.errors import InputError
from assets.so101 import JOINT_NAMES, LOWER_LIMITS, RADIANS_PER_COUNT, UPPER_LIMITS
from real.calibrating.sitting import Measured, Sitting
from real.device import Fault
from real.drivers.servo_bus import ServoBus
from real.drivers.so101 import (
    MODEL,
    MULTI_TURN,
    SERVOS,
    STATE_ADDRESS,
    So101ArmSection,
    require_one_turn,
)
from real.drivers.so101_calibration import (
    LARGEST_OFFSET,
    LAST_COUNT,
    STORED,
    Motor,
    So101Calibration,
)
from sim.task.atomic import write_atomically

_TURN, _MIDDLE = LAST_COUNT + 1, LAST_COUNT // 2
_ROLL = JOINT_NAMES.index("wrist_roll")
_LEAST_SHARE = 0.6
"""Of its nominal range, that a joint must have been moved through."""
_NEAR_THE_WRAP = 50  # [counts]


def calibrate_so101(sitting: Sitting, name: str | None) -> Measured:
    """No offset or range is written before all have been measured and checked."""
    name, section = sitting.choose(So101ArmSection, name, "--name")
    with closing(ServoBus(section, MODEL, SERVOS, sitting.clock)) as bus:
        old = bus.read("homing_offset")

        def encoders() -> np.ndarray:
            counts = bus.read_block(STATE_ADDRESS, 2)[0].view("<u2")[:, 0]
            return (require_one_turn(counts) + old) % _TURN

        def note() -> None:
            with suppress(Fault):  # One that lasts shows in the reading after the sweep.
                seen.append(encoders())

        sitting.ask(f"Support {name}: its torque will go off.", "wait")
        bus.set_torque(False)
        for servo, phase in zip(SERVOS, bus.read("phase"), strict=True):
            bus.ensure(servo, "phase", phase & ~MULTI_TURN)
        sitting.ask(
            "Put every joint in the middle of its range: the upper arm upright, the forearm and "
            "the gripper level, and the moving jaw on top.",
            "centre",
            name,
        )
        seen = [encoders()]
        job = sitting.clock.every(1.0 / section.rate, note)
        try:
            sitting.ask("Move every joint but wrist_roll to both of its stops.", "sweep", name)
        finally:
            job.cancel()
        calibration = from_encoders(np.array([*seen, encoders()]))
        for servo, joint in SERVOS.items():
            bus.ensure(servo, "operating_mode", 0)
            for field, register in STORED.items():
                bus.ensure(servo, register, getattr(calibration.motors[joint], field))
            bus.ensure(servo, "lock", 1)
    entries, spans = calibration.model_dump(), calibration.column("range_max")
    spans -= calibration.column("range_min")
    findings: dict[str, object] = {"ranges [deg]": np.degrees(spans * RADIANS_PER_COUNT)}
    if (path := section.lerobot_calibration) is not None:
        path.parent.mkdir(parents=True, exist_ok=True)
        if path.exists():  # The angles of LeRobot's datasets and policies were measured by it.
            spares = (path.with_name(f"{path.name}.{number}.old") for number in count(1))
            spare = next(each for each in spares if not each.exists())
            findings["LeRobot's earlier file is kept as"] = str(shutil.copy(path, spare))
        with write_atomically(path) as file:
            file.write(json.dumps(entries["motors"], indent=4).encode())
        findings["also written for LeRobot"] = str(path)
    return Measured(name, entries, findings)


def from_encoders(encoders: np.ndarray) -> So101Calibration:
    """`encoders` (k, 6) are counts without any offset, and the first are of the middle pose."""
    offsets = (encoders[0] - _MIDDLE).clip(-LARGEST_OFFSET, LARGEST_OFFSET)
    counts = (encoders - offsets) % _TURN
    lows, highs = counts.min(axis=0), counts.max(axis=0)
    shares = (highs - lows) * RADIANS_PER_COUNT / (UPPER_LIMITS - LOWER_LIMITS)
    wrapped = (lows < _NEAR_THE_WRAP) | (highs > LAST_COUNT - _NEAR_THE_WRAP)
    for joint in np.flatnonzero((shares < _LEAST_SHARE) | wrapped):
        if joint != _ROLL:
            cause = f"went through only {shares[joint]:.0%} of its range"
            if wrapped[joint]:
                cause = "was not near its middle at first"
            raise InputError(f"{JOINT_NAMES[joint]} {cause}, so nothing was saved. Start again.")
    lows[_ROLL], highs[_ROLL] = 0, LAST_COUNT
    motors = {
        joint: Motor(id=servo, drive_mode=0, homing_offset=offset, range_min=low, range_max=high)
        for (servo, joint), offset, low, high in zip(
            SERVOS.items(), offsets, lows, highs, strict=True
        )
    }
    return So101Calibration(motors=motors)
