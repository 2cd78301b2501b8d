"""What our robots and our teleoperator share: a cell file, whose devices connect together."""

from abc import ABC, abstractmethod
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cached_property

from real.calibration import Calibration
from real.cell_file import CellFile
from real.clock import Clock
from real.lerobot_plugins.names import position_keys
from real.session import choose_cell, connections


@dataclass(kw_only=True)
class CellOptions:
    cell: str
    """The cell file."""
    emulate: bool = False
    """Use emulators without physics."""


class CellPlugin(ABC):
    def __init__(self, config: CellOptions) -> None:
        self._file = choose_cell(config.cell, config.emulate)
        self._emulated, self._keys = config.emulate, position_keys(self._file)
        self._open, self._connected = ExitStack(), False

    @abstractmethod
    def _connect(self, cell: CellFile, clock: Clock, calibration: Calibration) -> None: ...

    @cached_property
    def _wiring(self) -> tuple[CellFile, Clock, Calibration]:
        return self._open.enter_context(connections(self._file, self._emulated))

    @property
    def is_connected(self) -> bool:
        return self._connected

    @property
    def is_calibrated(self) -> bool:
        """A device that is not refuses to connect, and names the step of `real.calibrate`."""
        return True

    def connect(self, calibrate: bool = True) -> None:
        try:
            self._connect(*self._wiring)
        except BaseException:
            self.disconnect()
            raise
        self._connected = True

    def calibrate(self) -> None:
        print(f"Calibrate it with: python -m real.calibrate --cell {self._file.path} --help")

    def configure(self) -> None:  # noqa: B027
        """Drivers configure their devices when they connect."""

    def disconnect(self) -> None:
        self._connected = False
        vars(self).pop("_wiring", None)
        self._open.close()
