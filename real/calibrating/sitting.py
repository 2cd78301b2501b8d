"""What each step of a calibration works with, and what it gives."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from assets.errors import InputError
from real.calibration import Calibration
from real.cell_file import CellFile
from real.clock import Clock
from real.device import Device


@dataclass(frozen=True, eq=False)
class Sitting:
    cell: CellFile
    clock: Clock
    calibration: Calibration
    ask: Callable[..., None]
    """Has a person do something. It takes the request, and then the name and the arguments of the
    method by which a `RehearsalWorld` does the same."""

    def choose(self, kind: type, name: str | None, flag: str) -> tuple[str, Any]:
        """The device with a section of that kind which `flag` has named, or else the only one."""
        fitting = {key: each for key, each in self.cell.devices.items() if isinstance(each, kind)}
        if name is None and len(fitting) == 1:
            (name,) = fitting
        if not fitting:
            raise InputError(f"{self.cell.path} has no device that this step is for.")
        if name not in fitting:
            raise InputError(f"Give {flag} with one of: {', '.join(fitting)}.")
        return name, fitting[name]

    def open(self, name: str, *, calibrated: bool = True) -> Any:
        """A device's driver, not yet connected."""
        entry = self.calibration.get(name, {}) if calibrated else {}
        return self.cell.devices[name].open(name, self.clock, entry)

    def samples(self, device: Device, channel: str, count: int = 10) -> np.ndarray:
        """Of the next moments, (count, ...)."""
        values = []
        for _ in range(count):
            self.clock.sleep(0.05)
            values.append(device.read()[channel])
        return np.array(values)


@dataclass(frozen=True, eq=False)
class Measured:
    device: str
    entries: dict[str, Any]
    """For the device's entry of the calibration file."""
    findings: dict[str, Any]
    """For people."""
    pictures: list[np.ndarray] = field(default_factory=list)
