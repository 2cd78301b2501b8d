"""A world without physics in which the task is about to start."""

import numpy as np

from real.cell_file import CellFile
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
