"""The hanger that an arm carries under a policy of joint targets, for the guard to keep clear."""

from collections.abc import Mapping

import numpy as np

from assets.hanger import Hanger
from assets.procedural.hangers import HangerShape, build_hanger
from real.cell_file import CellFile
from real.drivers.ur5e import Ur5eSection
from real.safety import Load
from real.tasks import Layout
from sim.task import air_station, air_task
from sim.task.arm_pair import GRASPS, HOME
from sim.task.table_control import SHUT, TABLE_CONTROL

_AT_THE_STEM, _ACROSS_THE_STEM = 0.05, np.cos(np.radians(45))
"""How far from where it was let go of [m] a hanger is taken again, and how far turned."""


class HeldHanger:
    """In the air it stays in one hand. On the table it goes from hand to hand, unseen.

    There a gripper is taken to have it from when it closes round the stem, at the hanger's home or
    where it was let go of, until it opens.
    """

    def __init__(self, cell: CellFile) -> None:
        self._shape = hanger_of(cell)
        self._on_table = cell.env == TABLE_CONTROL.env_id
        self._openings = Layout(cell).openings
        self._grippers = dict(zip(cell.state[::2], cell.state[1::2], strict=True))
        usual = np.linalg.inv(GRASPS) if self._on_table else [air_station.X_TOOL_HANGER]
        self._arms, self._X_tool_hanger = {}, {}
        self._usual = dict(zip(self._grippers, usual, strict=True))
        for name, grasp in self._usual.items():
            section = cell.devices[name]
            assert isinstance(section, Ur5eSection)
            self._arms[name], self._X_tool_hanger[name] = section.arm(), section.grasp(grasp)
        self._holder = None if self._on_table else cell.state[0]
        self._shut: set[str] = set()
        self._X_world_released = HOME

    def exchange(self, hanger: Hanger) -> None:
        """Another one is put into the hand, as for each emulated episode."""
        self._shape = hanger

    def load(self, positions: Mapping[str, np.ndarray]) -> Load | None:
        """What is carried, now that the arms and grippers have come to these positions."""
        if self._on_table:
            self._pass_on(positions)
        if (name := self._holder) is None:
            return None
        return Load(
            holder=name,
            capsules=self._shape.capsules,
            poses=lambda joints: self._pose(name, joints),
            rough=self._on_table,
        )

    def _pose(self, arm: str, joints: np.ndarray) -> np.ndarray:
        """`X_world_hanger` (..., 4, 4), were that arm to hold it."""
        return self._arms[arm].forward(joints) @ self._X_tool_hanger[arm]

    def _pass_on(self, positions: Mapping[str, np.ndarray]) -> None:
        shut = {
            arm
            for arm, gripper in self._grippers.items()
            if positions[gripper][0] < SHUT * self._openings[gripper]
        }
        # A hand that has shut on cloth may well pass the stem later.
        takers = shut - self._shut
        if self._holder is not None and self._holder not in shut:
            self._X_world_released = self._pose(self._holder, positions[self._holder])
            self._holder, takers = None, shut
        for arm in sorted(shut) if self._holder is None else ():
            X_world_tool = self._arms[arm].forward(positions[arm])
            # The arm parks in the same place, however the cell file says that it holds the hanger.
            at_home = _is_near(X_world_tool @ self._usual[arm], HOME)
            at_stem = _is_near(X_world_tool @ self._X_tool_hanger[arm], self._X_world_released)
            if at_home or (at_stem and arm in takers):
                self._holder = arm
        self._shut = shut


def hanger_of(cell: CellFile) -> Hanger:
    """The cell file's, or else a generic one."""
    if cell.hanger is None:
        return build_hanger(HangerShape(), "generic")
    from assets.importing.hangers import load_hanger  # It is slow to import.

    return load_hanger(cell.hanger)


def held_hanger(cell: CellFile) -> HeldHanger | None:
    """The peg task has none, and the primitives' planner keeps their hanger clear."""
    return HeldHanger(cell) if cell.env in (air_task.ENV_ID, TABLE_CONTROL.env_id) else None


def _is_near(pose: np.ndarray, other: np.ndarray) -> bool:
    alike = np.diag(pose[:3, :3].T @ other[:3, :3]).min() > _ACROSS_THE_STEM
    return bool(alike and np.linalg.norm((pose - other)[:3, 3]) < _AT_THE_STEM)
