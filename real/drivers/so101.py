"""Reads an SO-101's STS3215 servos, with their current and temperature. A leader does no more."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, ClassVar, Self

import numpy as np
from pydantic import Field, model_validator

from assets.so101 import JOINT_NAMES
from real.clock import Clock
from real.device import Channels, Fault
from real.drivers.entries import parse_entry
from real.drivers.leader import Leader, LeaderSection
from real.drivers.polled import PolledServos
from real.drivers.servo_bus import BusSection
from real.drivers.so101_calibration import (
    LAST_COUNT,
    STORED,
    JointScale,
    So101Calibration,
    lerobot_path,
)
from real.settings import CellPath, Celsius, RadiansList, count

MODEL, MODEL_NUMBER = "Sts3215", 777
SERVOS = dict(enumerate(JOINT_NAMES, 1))
STATE_ADDRESS = 56
STATE = np.dtype(
    {
        "names": ["position", "voltage", "temperature", "current"],
        "formats": ["<u2", "u1", "u1", "<u2"],
        "offsets": [0, 6, 7, 13],
    }
)
"""The registers that one read spans."""
SIGN = 1 << 15
MULTI_TURN = 0x10
"""The bit of the register `phase` that lets readings leave one turn."""

_ALARMS = {
    1: "a bad voltage",
    2: "a bad angle",
    4: "overheating",
    8: "too much current",
    32: "an overload",
}


class So101ArmSection(BusSection):
    LEROBOT_FOLDER: ClassVar[str]

    baud_rate: int = Field(1_000_000, gt=0)
    lerobot_id: str | None = None
    """The `id` under which LeRobot has calibrated it. Default: the cell's calibration file."""
    lerobot_file: CellPath | None = None
    """The same, as a path."""
    zero_offsets: Annotated[RadiansList, count(5)] = (0.0,) * 5
    """Each joint's angle in the task when it is in the middle of its calibrated range."""
    max_temperature: Annotated[Celsius, Field(ge=30, le=80)] = 65.0

    @model_validator(mode="after")
    def _has_one_calibration(self) -> Self:
        if self.lerobot_id is not None and self.lerobot_file is not None:
            raise ValueError("give lerobot_id or lerobot_file, not both")
        return self

    @property
    def lerobot_calibration(self) -> Path | None:
        if self.lerobot_id is None:
            return self.lerobot_file
        return lerobot_path(self.LEROBOT_FOLDER, self.lerobot_id)


class So101LeaderSection(So101ArmSection, LeaderSection):
    EMULATOR = "real.emulators.so101:So101Emulator"
    LEROBOT_FOLDER = "teleoperators/so_leader"

    def open(self, name: str, clock: Clock, calibration: Mapping[str, Any]) -> So101Leader:
        return So101Leader(name, self, clock, calibration)


def require_one_turn(counts: np.ndarray) -> np.ndarray:
    """Readings of the position register, if each lies within one turn."""
    for joint in np.flatnonzero(counts > LAST_COUNT):
        signed = SIGN - int(counts[joint]) if counts[joint] & SIGN else counts[joint]
        raise Fault(
            f"{JOINT_NAMES[joint]} reads {signed}, outside 0 to {LAST_COUNT}, as it has counted a "
            "whole turn. Bring it to the middle of its range, and switch the power off and on."
        )
    return counts.astype(int)


class So101Arm[S: So101ArmSection](PolledServos[S]):
    """`position` [rad], `current` [counts, no sign], `temperature` [deg C] and `voltage` [V]."""

    MODEL, servos = MODEL, SERVOS

    def __init__(self, name: str, section: S, clock: Clock, calibration: Mapping[str, Any]) -> None:
        super().__init__(name, section, clock)
        if (path := section.lerobot_calibration) is None:
            self._calibration = parse_entry(So101Calibration, calibration, name, "so101")
        else:
            self._calibration = So101Calibration.read(path)
        self._scale = JointScale(self._calibration, section.zero_offsets)
        ends = self._scale.angles(np.array([self._scale.lowest, self._scale.highest]))
        self.lower, self.upper = ends.min(axis=0), ends.max(axis=0)

    def prepare(self) -> None:
        self._was_hot = np.ones(6, bool)
        for joint in np.flatnonzero(self.bus.read("model_number") != MODEL_NUMBER):
            raise Fault(f"{JOINT_NAMES[joint]} is no STS3215. Check `port`.")
        for field, register in STORED.items():
            for joint in np.flatnonzero(self.bus.read(register) != self._calibration.column(field)):
                raise Fault(
                    f"{JOINT_NAMES[joint]} keeps another {field} than its calibration has. See "
                    "that the ports of leader and follower are not swapped, or run "
                    "`python -m real.calibrate so101`."
                )

    def sample(self) -> Channels:
        data, alarms = self.bus.read_block(STATE_ADDRESS, STATE.itemsize)
        state = data.view(STATE)[:, 0]
        for joint in np.flatnonzero(alarms):
            causes = [cause for bit, cause in _ALARMS.items() if alarms[joint] & bit]
            raise Fault(
                f"{JOINT_NAMES[joint]} reports {' and '.join(causes) or 'an error'}. Support the "
                "arm, free the joint, and switch the power off and on."
            )
        hot = state["temperature"] > self.section.max_temperature
        for joint in np.flatnonzero(hot & self._was_hot):  # One reading may be a glitch.
            raise Fault(
                f"{JOINT_NAMES[joint]} has overheated, at {state['temperature'][joint]} deg C. "
                "Support the arm, switch the power off and let it cool."
            )
        self._was_hot = hot
        self._counts = require_one_turn(state["position"])
        return {
            "position": self._scale.angles(self._counts),
            "current": (state["current"] & SIGN - 1).astype(np.float32),
            "temperature": state["temperature"].astype(np.float32),
            "voltage": state["voltage"].astype(np.float32) / 10,
        }


class So101Leader(So101Arm[So101LeaderSection], Leader[So101LeaderSection]):
    def prepare(self) -> None:
        super().prepare()
        self.bus.set_torque(False)
