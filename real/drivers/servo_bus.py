"""A chain of Feetech or Dynamixel servos on one serial port, through rustypot."""

import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Annotated

import numpy as np
from pydantic import Field

from assets.extras import import_extra
from real.clock import Clock
from real.device import DeviceSection, Fault
from real.settings import Hertz, Link, Seconds


class BusSection(DeviceSection):
    port: Link
    """Best a path under /dev/serial/by-id, which stays the same when cables are swapped."""
    baud_rate: int = Field(gt=0)
    rate: Annotated[Hertz, Field(ge=10, le=500)] = 60.0
    """How often the servos are read."""
    timeout: Annotated[Seconds, Field(gt=0, le=1)] = 0.015
    """How long a reply may take."""
    retries: int = Field(2, ge=0, le=10)
    """How often a servo is asked again before its silence is a fault."""


class ServoBus:
    """Any thread may use it. Failures are `Fault`s that name the servo."""

    def __init__(
        self, section: BusSection, model: str, names: Mapping[int, str], clock: Clock
    ) -> None:
        """`model` is rustypot's name for the servos, and `names` ours for each id."""
        rustypot = import_extra("rustypot", "servos")
        try:
            definition = getattr(rustypot, f"{model}PyController").definition()
        except OSError as error:  # Of rustypot's bridge, as is the ChildProcessError below.
            raise Fault(str(error)) from error
        self._section, self._names, self._ids = section, names, list(names)
        self._lock = threading.Lock()
        self.reads = self.losses = 0
        """How many times all servos were read, and in how many a reply was missing at first."""
        timeout = clock.patience(section.timeout)
        try:
            self._bus = rustypot.Bus(
                section.port, section.baud_rate, timeout, dict.fromkeys(names, definition)
            )
        except (OSError, RuntimeError) as error:
            raise Fault(
                f"cannot open {section.port} ({error}). Check the cable and `port`, close other "
                "programs that use it, and see that you are in the group dialout."
            ) from error

    def read_block(self, address: int, length: int) -> tuple[np.ndarray, list[int]]:
        """Every servo's bytes (n, length) from `address` on, and its error byte."""
        self.reads += 1
        try:
            with self._talking():
                replies = self._bus.sync_read_raw_with_error(self._ids, address, length)
        except Fault:
            self.losses += 1
            replies = []
            for servo in self._ids:  # One by one, to learn which is silent.
                with self._talking(servo):
                    replies += self._bus.sync_read_raw_with_error(
                        [servo], address, length, self._section.retries
                    )
        blocks = [np.frombuffer(data, np.uint8) for data, _ in replies]
        return np.array(blocks), [error for _, error in replies]

    def read(self, register: str) -> np.ndarray:
        values = []
        for servo in self._ids:
            with self._talking(servo):
                values.append(self._bus.read_register(servo, register, self._section.retries))
        return np.array(values)

    def ensure(self, servo: int, register: str, value: int) -> None:
        """Write a register if it differs, which spares the EEPROM, and see that it has changed."""
        retries = self._section.retries
        with self._talking(servo):
            if self._bus.read_register(servo, register, retries) != value:
                self._bus.write_register(servo, register, int(value), retries)
                if self._bus.read_register(servo, register, retries) != value:
                    raise Fault(
                        f"{self._names[servo]} did not take {value} as its {register}. "
                        "Switch its power off and on."
                    )

    def write_all(self, register: str, values: Sequence[int]) -> None:
        """One packet, which is not answered."""
        with self._talking():
            self._bus.sync_write_register(self._ids, register, values)

    def set_torque(self, enabled: bool) -> None:
        with self._talking():
            failed = self._bus.set_torque(self._ids, enabled, self._section.retries)
        for servo, reason in failed.items():
            raise Fault(f"cannot switch the torque of {self._names[servo]} ({reason}).")

    def close(self) -> None:
        with self._lock:
            self._bus.close()

    @contextmanager
    def _talking(self, servo: int | None = None) -> Iterator[None]:
        try:
            with self._lock:
                yield
        except ChildProcessError as error:
            raise Fault(str(error)) from error
        except (OSError, RuntimeError) as error:
            who = "a servo" if servo is None else f"{self._names[servo]} (id {servo})"
            fix = "the cable to it from the servo before"
            if servo in (None, self._ids[0]):
                fix = "the power supply, the USB cable and `baud_rate`"
            raise Fault(
                f"{who} does not answer on {self._section.port} ({error}). Check {fix}. "
                "After an overload, switch the power off and on."
            ) from error
