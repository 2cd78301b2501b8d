"""Two simulated arms that carry the solver's hands and its hanger. They follow joints exactly."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from sim.physics.simulator import Simulator
from sim.physics.world import World
from sim.table.lying_hanger import JAW_REACH
from sim.table.starts import AIR_DRAG
from sim.task.arm_pair import PARKS, UR5E_PAIR, placed, stacked_capsules
from sim.task.arm_paths import Pace
from sim.task.arm_planner import NOBODY, first_causes
from sim.task.workcell import Hand
from sim.wardrobe import Setup

_ACROSS_THE_STEM = np.cos(np.radians(45))
"""Fingers that close more nearly along the stem than this cannot take it."""
_FLEX = 0.003
"""How far [m] a hanger gives when it is pressed on the table."""


class SimulatedArms:
    """An `ArmDriver`. A gripper that closes at a free hanger's grasp point takes it, else cloth."""

    def __init__(self, simulator: Simulator, setups: Mapping[int, Setup]) -> None:
        self._simulator, self._setups, count = simulator, setups, simulator.num_envs
        self.pair = replace(UR5E_PAIR, margin=0.0)
        self._joints = np.tile(self.pair.parked, (count, 1, 1))
        self.capsules = self.pair.capsules(self._joints)
        """Where every env's arms are, (N, 2, 10, 7)."""
        self.closed = np.zeros((count, 2), bool)
        self.holders = np.full(count, NOBODY)
        """The hand that has the hanger."""
        self.faults = np.full(count, "", object)
        """The first collision of rigid parts, in words."""
        self._grasps = np.zeros((count, 2))
        self._X_tool_hanger = np.tile(np.eye(4), (count, 1, 1))

    def reset(self, envs: np.ndarray) -> None:
        """Park the arms at once, with the grippers open."""
        self._joints[envs] = self.pair.parked
        self.capsules[envs] = self.pair.capsules(self.pair.parked)
        self.closed[envs], self.holders[envs], self.faults[envs] = False, NOBODY, ""
        self._grasps[envs] = 0

    def parked_world(self, world: World) -> World:
        """With the hands and grippers of parked arms."""
        grippers = self.pair.capsules(self.pair.parked)[:, -2:]
        return replace(world, hands=PARKS[:, :3, 3], grippers=grippers)

    def joints(self, envs: np.ndarray) -> np.ndarray:
        return self._joints[envs]

    def set_grippers(self, envs: np.ndarray, closed: np.ndarray) -> None:
        changes = closed.astype(int) - self.closed[envs]
        self.closed[envs] = closed
        # Those that open come first, so that one hand can take over from the other.
        for row, hand in np.argwhere(changes < 0):
            self._grasps[envs[row], hand] = -1
            if self.holders[envs[row]] == hand:
                self.holders[envs[row]] = NOBODY
        for row, hand in np.argwhere(changes > 0):
            if not self._take_hanger(envs[row], Hand(hand)):
                self._grasps[envs[row], hand] = 1

    def follow(
        self, envs: np.ndarray, waypoints: Sequence[np.ndarray], period: float = Pace.period
    ) -> None:
        counts = np.array([len(each) for each in waypoints])
        turns = np.arange(counts.max())
        joints = np.array([each[turns.clip(max=len(each) - 1)] for each in waypoints])
        tools, capsules = self.pair.forward(joints), self.pair.capsules(joints)
        held = self.holders[envs] != NOBODY
        carried = tools[np.arange(len(envs)), :, self.holders[envs]]
        carried = carried @ self._X_tool_hanger[envs, None]
        for turn in turns:
            for carrying in (True, False):
                if len(rows := np.flatnonzero((turn < counts) & (held == carrying))):
                    self.capsules[envs[rows]] = capsules[rows, turn]
                    self._simulator.advance(
                        period,
                        envs[rows],
                        hands=tools[rows, turn, :, :3, 3],
                        grasp=self._grasps[envs[rows]],
                        X_world_body=carried[rows, turn] if carrying else None,
                        grippers=capsules[rows, turn, :, -2:],
                        open_fingers=~self.closed[envs[rows]],
                        air_drag=AIR_DRAG,
                    )
            self._grasps[envs] = 0
        self._joints[envs] = joints[:, -1]
        lying = self._simulator.body_poses()[envs, None]
        self._check(envs, joints, np.where(held[:, None, None, None], carried, lying))

    def _take_hanger(self, env: int, hand: Hand) -> bool:
        tool = self.pair.forward(self._joints[env])[hand]
        X_tool_hanger = np.linalg.inv(tool) @ self._simulator.body_poses()[env]
        at_the_stem = np.linalg.norm(X_tool_hanger[:3, 3]) <= JAW_REACH
        taken = at_the_stem and abs(X_tool_hanger[0, 1]) < _ACROSS_THE_STEM
        if taken := taken and self.holders[env] == NOBODY:
            self.holders[env], self._X_tool_hanger[env] = hand, X_tool_hanger
        return bool(taken)

    def _check(self, envs: np.ndarray, joints: np.ndarray, poses: np.ndarray) -> None:
        capsules = stacked_capsules([self._setups[env].hanger for env in envs])[:, None]
        causes = self.pair.collisions(joints, (capsules, poses))
        world = placed(capsules, poses)
        lowest = (np.minimum(world[..., 2], world[..., 5]) - world[..., 6]).min(axis=-1)
        pressed = (lowest < -_FLEX) & (self.holders[envs, None] != NOBODY)
        causes[pressed] = "the hanger hits the table"
        self.faults[envs] = np.where(
            self.faults[envs] == "", first_causes(causes), self.faults[envs]
        )
