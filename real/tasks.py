"""How the devices of a cell make up its task: their starts, and their entries of `state`."""

from collections.abc import Mapping, Sequence

import numpy as np

from assets.errors import InputError
from real.cell_file import CellFile
from real.drivers.gripper import GripperSection
from real.drivers.ur5e import Ur5eSection
from sim.task import air_task, peg_task
from sim.task.arm_pair import ArmPair
from sim.task.control import ControlTask
from sim.task.table_control import SHUT, TABLE_CONTROL

PRIMITIVES_ENV = "HangerInsert-v0"
TABLE_ENVS = (PRIMITIVES_ENV, TABLE_CONTROL.env_id)

type Positions = dict[str, np.ndarray]
"""By the name of an arm or a gripper."""
type Shapes = Mapping[str, Sequence[int]]
"""Of the observations that a policy was trained on."""

_STATES = dict.fromkeys(TABLE_ENVS, ("ur5e", "gripper") * 2) | {
    air_task.ENV_ID: ("ur5e", "gripper"),
    "PegInsert-v0": ("so101",),
}


def control_task(cell: CellFile, shapes: Shapes) -> ControlTask:
    """Pictures have the size that `shapes` gives them, or else the task's default."""
    if cell.env == TABLE_CONTROL.env_id:
        return TABLE_CONTROL
    if cell.env == air_task.ENV_ID:
        height, width, *_ = shapes.get("wrist") or shapes.get("scene") or air_task.SMALL_IMAGES
        return air_task.air_task(
            image_size=(height, width), infrared="infrared" in cell.observations
        )
    if cell.env == PRIMITIVES_ENV:
        raise InputError(f"{cell.path} is for {cell.env}, whose actions are not joint targets.")
    height, width, *_ = shapes.get("wrist") or peg_task.WRIST_SIZE[::-1]
    return peg_task.peg_task((width, height))


class Layout:
    """Translates between the task's vectors and the devices' positions."""

    def __init__(self, cell: CellFile) -> None:
        self._cell = cell
        self.openings = {
            name: section.opening
            for name, section in cell.devices.items()
            if isinstance(section, GripperSection)
        }
        """How wide each gripper is when it is open [m]."""
        kinds = [
            "gripper" if name in self.openings else cell.devices[name].kind for name in cell.state
        ]
        if tuple(kinds) != _STATES[cell.env]:
            raise InputError(
                f"{cell.path}: for {cell.env}, state must name these kinds of device in this "
                f"order: {', '.join(_STATES[cell.env])}. It names: {', '.join(kinds)}."
            )
        self._ends = np.cumsum([1 if kind == "gripper" else 6 for kind in kinds])[:-1]
        self._closures = [name for name in cell.state if name in self.openings]
        if cell.env not in TABLE_ENVS:
            self._closures.clear()

    def split(self, vector: np.ndarray) -> Positions:
        positions = dict(
            zip(self._cell.state, np.split(vector.astype(float), self._ends), strict=True)
        )
        for name in self._closures:
            positions[name] = self.openings[name] * (positions[name] <= SHUT)
        return positions

    def join(self, positions: Mapping[str, np.ndarray]) -> np.ndarray:
        """On the table, a gripper is shut once it has closed half-way."""
        shut = {name: positions[name] < SHUT * self.openings[name] for name in self._closures}
        entries = [shut.get(name, positions[name]) for name in self._cell.state]
        return np.concatenate(entries, dtype=float)

    def pair(self) -> ArmPair:
        left, right = (self._cell.devices[name] for name in self._cell.state[::2])
        assert isinstance(left, Ur5eSection) and isinstance(right, Ur5eSection)
        return ArmPair((left.arm(), right.arm()))

    def starts(self, hanger_lies: bool = False) -> Positions:
        """Where everything is when an episode begins. A gripper that holds something is at 0."""
        cell = self._cell
        if cell.env in TABLE_ENVS:
            closures = np.array([[0.0], [not hanger_lies]])
            return self.split(np.hstack([self.pair().parked, closures]).ravel())
        if cell.env != air_task.ENV_ID:
            return self.split(peg_task.HOME)
        starts = {name: np.zeros(1) for name in self.openings}
        for name, section in cell.devices.items():
            if isinstance(section, Ur5eSection):
                default = air_task.HOME if name in cell.state else air_task.HOLDING
                starts[name] = np.array(section.home or default)
        return starts
