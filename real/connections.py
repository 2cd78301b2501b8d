"""All it takes to open a cell's devices singly, on hardware or on emulators without physics."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from real.calibration import Calibration, read_calibration
from real.cell_file import CellFile
from real.clock import Clock, WallClock
from real.emulators.launch import emulate
from real.emulators.world import StillWorld
from real.tasks import Layout
from real.teleoperation.leaders import choose_leaders


class StartWorld(StillWorld):
    """Arms, grippers and their leaders are where the task starts."""

    def __init__(self, cell: CellFile) -> None:
        super().__init__(cell)
        for name, position in (starts := Layout(cell).starts()).items():
            self.drive(name, position)
        for name, leader in choose_leaders(cell, needed=False).items():
            self.drive(name, np.concatenate([starts[each] for each in leader.drives]))


@contextmanager
def connections(cell: CellFile, emulated: bool) -> Iterator[tuple[CellFile, Clock, Calibration]]:
    if not emulated:
        yield cell, WallClock(), read_calibration(cell.calibration_path)
        return
    with emulate(cell, StartWorld) as emulation:
        yield emulation.cell, emulation.clock, emulation.calibration
