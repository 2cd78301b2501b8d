"""The hands of a `Workcell` that has two arms. The same code drives simulated and real ones."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np

from sim.task.arm_pair import GRASPS, ArmPair
from sim.task.arm_paths import Pace
from sim.task.arm_planner import NOBODY, ArmPlanner, Leg
from sim.task.workcell import Hand, Move, Workcell


class ArmDriver(Protocol):
    """Two arms and their grippers, the left ones first. Arguments have a row for each of `envs`."""

    def joints(self, envs: np.ndarray) -> np.ndarray:
        """As measured [rad], (n, 2, 6)."""

    def set_grippers(self, envs: np.ndarray, closed: np.ndarray) -> None:
        """Return once they are as `closed` (n, 2) says, which they often are already."""

    def follow(self, envs: np.ndarray, waypoints: Sequence[np.ndarray]) -> None:
        """Pass through each env's joints (k, 2, 6), one for each period of the `Pace`."""


class ArmHands(ArmPlanner):
    """Plans and checks the whole of each move, and only then gives it to the driver."""

    def __init__(
        self, pair: ArmPair, driver: ArmDriver, cell: Workcell, pace: Pace | None = None
    ) -> None:
        super().__init__(pair, cell, pace or Pace())
        self._driver = driver

    def reset(self, envs: np.ndarray, holding: bool) -> None:
        """Park the arms from wherever they are, with the hanger in the right hand if `holding`."""
        joints = self._driver.joints(envs)
        self.restart(envs, joints, np.full(len(envs), Hand.RIGHT if holding else NOBODY))
        if holding:
            tools = self.pair.forward(joints)[:, Hand.RIGHT]
            self.hanger_poses[envs] = tools @ np.linalg.inv(GRASPS[Hand.RIGHT])
        self._driver.set_grippers(envs, self.closed[envs])
        if len(away := envs[~np.isclose(joints, self.pair.parked).all(axis=(1, 2))]):
            self._carry_out(self.plan_parking(away))

    def move(self, envs: np.ndarray, move: Move) -> None:
        self.find_hangers(envs)
        self._carry_out(self.plan(envs, move))

    def _carry_out(self, stages: list[list[Leg]]) -> None:
        for legs in stages:
            envs = np.array([leg.env for leg in legs])
            self._driver.set_grippers(envs, np.array([leg.closed for leg in legs]))
            self._driver.follow(envs, [leg.waypoints for leg in legs])
