"""The Schunk EGK 40 gripper, over Modbus RTU."""

import struct
from collections.abc import Mapping
from enum import IntFlag
from typing import Annotated, Any, ClassVar, Literal

from pydantic import Field

from assets.extras import import_extra
from real.clock import Clock
from real.drivers.gripper import Gripper, GripperSection
from real.drivers.modbus import read_registers, write_registers
from real.settings import Link, Metres, MetresPerSecond

STATUS_REGISTER, CONTROL_REGISTER = 0x3F, 0x47
"""Each is its parameter's id less one."""
STATUS_LAYOUT = struct.Struct("<IiIHH")
"""Status, position [um], reserved, error and warning."""
CONTROL_LAYOUT = struct.Struct("<IiII")
"""Control word, position [um], speed [um/s] and force [%]."""
FAST_STOPPED, LINK_LOST, BLOCKED, NOT_FEASIBLE = 0xD9, 0xEF, 0xF4, 0x94

_ERRORS = {
    FAST_STOPPED: "it was fast-stopped",
    LINK_LOST: "it lost the link. Check the RS-485 wiring",
    BLOCKED: "its move was blocked. Raise grip_below above the width of what it takes",
    NOT_FEASIBLE: "it refused a command. Check stroke and zero_is_open",
}


class Control(IntFlag):
    RUN = 1 << 0
    STOP = 1 << 1
    ACKNOWLEDGE = 1 << 2
    REPEAT = 1 << 6
    FROM_INSIDE = 1 << 7
    RELEASE = 1 << 11
    GRIP = 1 << 12
    MOVE = 1 << 13


class Status(IntFlag):
    READY = 1 << 0
    NOT_FEASIBLE = 1 << 3
    SUCCESS = 1 << 4
    RECEIVED = 1 << 5
    ERROR = 1 << 7
    NO_WORKPIECE = 1 << 11
    GRIPPED = 1 << 12
    REACHED = 1 << 13


class SchunkSection(GripperSection):
    EMULATOR: ClassVar[str] = "real.emulators.schunk:SchunkEmulator"

    port: Link
    slave: Annotated[int, Field(ge=1, le=247)] = 12
    baud: Annotated[int, Field(ge=9600)] = 115200
    parity: Literal["E", "N", "O"] = "E"
    stroke: Annotated[Metres, Field(gt=0, le=0.083)] = 0.0829
    speed: Annotated[MetresPerSecond, Field(ge=0.0055, le=0.0575)] = 0.0575
    force_percent: Annotated[int, Field(ge=50, le=100)] = 50
    zero_is_open: bool = False
    """Which end of the stroke the gripper counts from."""
    grip_below: Annotated[Metres, Field(gt=0, le=0.08)] = 0.02
    """A narrower target is a grip, since a move that meets an object is an error."""

    def open(self, name: str, clock: Clock, calibration: Mapping[str, Any]) -> Schunk:
        return Schunk(name, self, clock)

    def mirrored(self, length: float) -> float:
        """An opening as the gripper's position [m], or a position as an opening."""
        return self.stroke - length if self.zero_is_open else length


class Schunk(Gripper[SchunkSection]):
    _port: Any = None
    _repeat, _last, _flags = Control(0), Control(0), Status(0)

    def _open(self) -> None:
        serial, section = import_extra("serial", "robot"), self.section
        timeout = self.clock.patience(0.05)
        self._port = serial.Serial(
            section.port, section.baud, parity=section.parity, timeout=timeout, exclusive=True
        )

    def _close(self) -> None:
        if self._port is not None:
            self._port.close()

    def _status(self) -> tuple[float, bool, str]:
        data = read_registers(self._port, self.section.slave, STATUS_REGISTER, 8)
        flags, position, _, code, _ = STATUS_LAYOUT.unpack(data)
        self._flags, error = Status(flags), ""
        if self._flags & (Status.ERROR | Status.NOT_FEASIBLE):
            code = code if Status.ERROR in self._flags else NOT_FEASIBLE
            error = f"error 0x{code:X}: {_ERRORS.get(code, 'see its manual')}."
        gripping = Control.GRIP in self._last
        done = Status.GRIPPED | Status.NO_WORKPIECE if gripping else Status.REACHED
        return self.section.mirrored(position * 1e-6), bool(self._flags & done), error

    def _prepare(self) -> None:
        self._status()
        if Status.ERROR in self._flags:
            self._write(Control.ACKNOWLEDGE)
            for _ in range(2):  # The line is ours meanwhile, so the samples are ours to take.
                self._sample()
                self.clock.sleep(0.05)
        self._sample()
        self._last = Control(0)

    def _command(self, opening: float) -> None:
        if opening >= self.section.grip_below:
            if Status.GRIPPED in self._flags:
                self._write(Control.RELEASE)
            self._write(Control.MOVE, self.section.mirrored(opening), self.section.speed)
        elif Control.GRIP not in self._last and Status.GRIPPED not in self._flags:
            self._write(Control.GRIP | Control.FROM_INSIDE * self.section.zero_is_open)
        else:
            self._last = Control.GRIP

    def _halt(self) -> None:
        if Status.GRIPPED not in self._flags:
            self._write(Control.STOP)

    def _advice(self) -> str:
        return f"Check its power, and the port ({self.section.port}), slave, baud and parity."

    def _write(self, command: Control, position: float = 0.0, speed: float = 0.0) -> None:
        force = self.section.force_percent if Control.GRIP in command else 0
        word = Control.RUN | command | self._repeat
        data = CONTROL_LAYOUT.pack(word, round(position * 1e6), round(speed * 1e6), force)
        write_registers(self._port, self.section.slave, CONTROL_REGISTER, data)
        self._repeat, self._last = self._repeat ^ Control.REPEAT, command
        self._flags &= ~Status.GRIPPED
