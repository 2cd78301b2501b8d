"""The simulated `JointWorkcell` of `HangerInsertControl-v0`. Its labels suit any policy."""

from collections.abc import Collection, Sequence

import numpy as np

from assets import ur5e
from sim.shapes import Shapes
from sim.table.cell import SimulatedWorkcell
from sim.table.labels import COVERED
from sim.task.arm_planner import NOBODY
from sim.task.control import Options, Readings
from sim.task.table_control import SHUT, TABLE_CONTROL, control_camera, pack, pictures, unpack
from sim.task.workcell import Hand

_PERIOD = 1 / TABLE_CONTROL.rate
_STEPS_COVERED, _STEPS_RAISED = 9, 7
"""As long as the primitives leave the cloth to itself before each tip is judged."""
_RAISED_HEIGHT, _UPRIGHT = 0.3, np.cos(np.radians(25))
_STEPS_FOR_THE_FIRST_TIP, _MOST_STEPS_LYING = 80, 40


class TableControlCell:
    task = TABLE_CONTROL

    def __init__(self, table: SimulatedWorkcell, *, end_early: bool) -> None:
        self.table, self.num_envs, self._end_early = table, table.num_envs, end_early
        self.version = table.version
        self._robot, self._camera = table.robot, control_camera()
        self._counters = np.zeros((4, self.num_envs), int)
        self._steps, self._covered, self._raised, self._lying = self._counters
        self._s1 = np.zeros(self.num_envs, bool)
        self._crossed = np.full(self.num_envs, "", object)

    def reset(self, envs: np.ndarray, seeds: np.ndarray, options: Sequence[Options]) -> None:
        garments = np.full(self.num_envs, None)
        for env, each in zip(envs, options, strict=True):
            garments[env] = self.table.garment_numbers(each)[env]
        self.table.reset(envs, seeds, {"garment": garments})
        self._counters[:, envs], self._s1[envs], self._crossed[envs] = 0, False, ""

    def command(self, envs: np.ndarray, actions: np.ndarray) -> np.ndarray:
        (targets, closures), joints = unpack(actions), self._robot.joints(envs)
        furthest = ur5e.SPEED_LIMIT * _PERIOD
        joints += (targets - joints).clip(-furthest, furthest)
        self._robot.set_grippers(envs, closures > SHUT)
        self._robot.follow(envs, list(joints[:, None]), _PERIOD)
        self._take_stock(envs)

        faulted = (self._robot.faults[envs] != "") | (self._crossed[envs] != "")
        over = faulted | (self.table.simulator.faults(envs) != 0)
        if self._end_early:
            over |= ~self._s1[envs] & (self._steps[envs] >= _STEPS_FOR_THE_FIRST_TIP)
            over |= self._lying[envs] >= _MOST_STEPS_LYING
        return over | (self._raised[envs] >= _STEPS_RAISED)

    def read(self, envs: np.ndarray, keys: Collection[str]) -> Readings:
        readings = {"state": pack(self._robot.joints(envs), self._robot.closed[envs])}
        if set(keys) - set(readings):
            images = self.table.depth_images(envs, self._camera)
            readings |= pictures(images.depth, images.labels)
        return {key: readings[key] for key in keys}

    def labels(self, envs: np.ndarray) -> Readings:
        return {"phase": self._s1[envs].astype(np.int8)}

    def judge(self, envs: np.ndarray) -> Readings:
        """A garment that has been raised gets the same test as after the second primitive."""
        s1, raised = self._s1[envs], self._raised[envs] >= _STEPS_RAISED
        causes, (success, hung) = self.table.faults(envs), np.zeros((2, len(envs)), bool)
        if (rows := s1 & raised & (causes == "")).any():
            done, arms = envs[rows], self.table.arms
            assert arms is not None
            arms.restart(done, self._robot.joints(done), self._robot.holders[done])
            verdict = self.table.judge(done, Hand.RIGHT)
            causes[rows], success[rows] = verdict.faults, verdict.inserted & (verdict.faults == "")
            hung[rows] = verdict.hung & success[rows]
        failures = {
            "fault": causes != "",
            "the left tip is not covered": ~s1,
            "the hanger was not raised": ~raised,
            "the right tip is not covered": ~success,
        }
        setups = [self.table.setups[env] for env in envs]
        return {
            "s1": s1,
            "success": success,
            "hung": hung,
            "fault_cause": causes,
            "failure": np.select(list(failures.values()), list(failures), "").astype(object),
            "garment": np.array([setup.garment.name for setup in setups], object),
            "hanger": np.array([setup.hanger.name for setup in setups], object),
        }

    def picture(self, envs: np.ndarray) -> np.ndarray:
        return self.table.picture(envs)

    def shapes(self, env: int) -> Shapes:
        return self.table.shapes(env)

    def _take_stock(self, envs: np.ndarray) -> None:
        """Count for how many steps in a row each condition of the labels has held."""
        simulator, carried = self.table.simulator, self._robot.holders[envs] != NOBODY
        untouched = self._robot.closed[envs].sum(axis=1) == carried
        for row in np.flatnonzero(~untouched):  # A gripper may have closed on nothing.
            untouched[row] = (simulator.holders(envs[row]) < 0).all()
        covered = untouched & ~self._s1[envs]
        if covered.any():
            covered[covered] = self.table.coverage(envs[covered])[:, 0] >= COVERED[Hand.LEFT]
        up, height = simulator.body_poses()[envs, 2, 1::2].T
        raised = untouched & carried & (up > _UPRIGHT) & (height > _RAISED_HEIGHT)
        holds = np.stack([np.ones(len(envs), bool), covered, raised, ~carried])
        self._counters[:, envs] = (self._counters[:, envs] + 1) * holds
        if len(due := envs[self._covered[envs] == _STEPS_COVERED]):
            self._crossed[due] = self.table.faults(due)
            self._s1[due] = self._crossed[due] == ""
