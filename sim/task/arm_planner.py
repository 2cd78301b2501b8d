"""Turns each `Move` into what two arms do, with the fetching and parking that free hands skip."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from sim.task.arm_pair import GRASPS, PARKS, PINCHES, ArmPair, stacked_capsules
from sim.task.arm_paths import Pace, timed, trace
from sim.task.hanger_poses import shifted
from sim.task.kinematics import along_z
from sim.task.workcell import Grip, Move, Workcell

NOBODY = -1
OUT_OF_REACH = "it is out of reach"

_STAND_OFF = 0.08
"""From how far [m] along its axis a gripper comes in to the hanger, and how far it backs off."""
_BACKING_OFF, _TRAVEL, _COMING_IN = 0.3, 0.6, 0.3
"""[s]"""


@dataclass(frozen=True, eq=False)
class Leg:
    """In one env the grippers are set, and then the arms follow the waypoints."""

    env: int
    closed: np.ndarray
    """(2,)"""
    waypoints: np.ndarray
    """[rad], (k, 2, 6), one for each period."""


class ArmPlanner:
    """Knows where each env's arms will be once all that it has planned is done. It moves nothing.

    With `parks`, an arm that has nothing to do goes out of the camera's way.
    """

    def __init__(self, pair: ArmPair, cell: Workcell, pace: Pace, *, parks: bool = True) -> None:
        self.pair, self.pace, self._cell, self._parks = pair, pace, cell, parks
        self.joints = np.tile(pair.parked, (cell.num_envs, 1, 1))
        self.closed = np.zeros((cell.num_envs, 2), bool)
        self.holders = np.full(cell.num_envs, NOBODY)
        """The hand that has the hanger."""
        self.hanger_poses = np.full((cell.num_envs, 4, 4), np.nan)
        """Where it is carried, or was last known to lie."""
        self.faults = np.full(cell.num_envs, "", object)
        """Why a move was refused, after which that env gets no more legs."""

    def restart(self, envs: np.ndarray, joints: np.ndarray, holders: np.ndarray) -> None:
        """Go on from these joints, with no cloth in either hand."""
        self.joints[envs], self.holders[envs], self.faults[envs] = joints, holders, ""
        self.closed[envs] = holders[:, None] == np.arange(2)
        self.hanger_poses[envs] = np.nan

    def find_hangers(self, envs: np.ndarray) -> None:
        """Ask the cell where those hangers lie that no hand has."""
        if len(lying := envs[self.holders[envs] == NOBODY]):
            self.hanger_poses[lying] = self._cell.hanger_poses(lying)

    def refusals(self, envs: np.ndarray, moves: Sequence[Move]) -> np.ndarray:
        """Why the moves cannot be made, in words or as an empty string, (n,). It keeps no plan."""
        state = self.joints, self.closed, self.holders, self.hanger_poses, self.faults
        before = [each[envs] for each in state]
        for move in moves:
            self.plan(envs, move)
        causes = self.faults[envs]
        for each, values in zip(state, before, strict=True):
            each[envs] = values
        return causes

    def plan(self, envs: np.ndarray, move: Move) -> list[list[Leg]]:
        """The legs of a move in their order, each for some envs; none for one that is refused."""
        worker, carrier, stages = move.hand, 1 - move.hand, []
        was_closed, idle = self.closed[envs], np.zeros(2, bool)
        idle[[worker, carrier]] = move.position is None, move.X_world_hanger is None
        if move.grip != Grip.KEEP:
            self.closed[envs, worker] = move.grip == Grip.CLOSE
        if idle[carrier]:
            self.closed[envs, carrier], self.holders[envs] = False, NOBODY

        done = was_closed & ~self.closed[envs] & idle
        if (rows := done.any(axis=1)).any():
            tools = self.pair.forward(self.joints[envs[rows]])
            tools[done[rows]] = along_z(tools[done[rows]], -_STAND_OFF)
            stages.append(self._go(envs[rows], tools, _BACKING_OFF))
        if not idle[carrier] and len(fetching := envs[self.holders[envs] != carrier]):
            stages += self._fetch(fetching, carrier)

        tools = self.pair.forward(self.joints[envs])
        if self._parks:
            tools = np.where((idle & ~self.closed[envs])[..., None, None], PARKS, tools)
        if move.position is not None:
            tools[:, worker] = shifted(np.tile(PINCHES[worker], (len(envs), 1, 1)), move.position)
        if move.X_world_hanger is not None:
            tools[:, carrier] = move.X_world_hanger @ GRASPS[carrier]
        stages.append(self._go(envs, tools, move.seconds))
        return self._accepted(stages)

    def plan_parking(self, envs: np.ndarray) -> list[list[Leg]]:
        return self._accepted([self._go(envs, np.tile(PARKS, (len(envs), 1, 1, 1)), 1.0)])

    def _accepted(self, stages: list[list[Leg]]) -> list[list[Leg]]:
        stages = [[leg for leg in legs if not self.faults[leg.env]] for legs in stages]
        return [legs for legs in stages if legs]

    def _fetch(self, envs: np.ndarray, hand: int) -> list[list[Leg]]:
        tools, stages = self.pair.forward(self.joints[envs]), []
        self.closed[envs, hand] = False
        for short, seconds in ((_STAND_OFF, _TRAVEL), (0.0, _COMING_IN)):
            tools[:, hand] = along_z(self.hanger_poses[envs] @ GRASPS[hand], -short)
            stages.append(self._go(envs, tools, seconds))
        self.closed[envs, hand], self.holders[envs] = True, hand
        return stages

    def _go(self, envs: np.ndarray, goals: np.ndarray, seconds: float) -> list[Leg]:
        sound = np.isfinite(goals).all(axis=(1, 2, 3))
        self._refuse(envs, np.where(sound, "", OUT_OF_REACH))
        going = self.faults[envs] == ""
        if not going.any():
            return []
        envs, holders = envs[going], self.holders[envs[going]]
        holds_cloth = (self.closed[envs] & (holders[:, None] != np.arange(2))).any(axis=1)
        paths = trace(self.pair, self.joints[envs], goals[going], seconds, ~holds_cloth)
        self._refuse(envs, np.where(np.isnan(paths).any(axis=(1, 2, 3)), OUT_OF_REACH, ""))

        tools, held = self.pair.forward(paths), np.flatnonzero(holders != NOBODY)
        poses = self.hanger_poses[envs, None].repeat(paths.shape[1], axis=1)
        poses[held] = tools[held, :, holders[held]] @ np.linalg.inv(GRASPS[holders[held], None])
        capsules = stacked_capsules([self._cell.hanger(env) for env in envs])[:, None]
        self._refuse(
            envs, first_causes(self.pair.collisions(paths[:, 1:], (capsules, poses[:, 1:])))
        )

        rows = np.flatnonzero(self.faults[envs] == "")
        self.joints[envs[rows]], self.hanger_poses[envs[rows]] = paths[rows, -1], poses[rows, -1]
        time = partial(timed, seconds=seconds, pace=self.pace)
        return [
            Leg(envs[row], self.closed[envs[row]].copy(), time(paths[row], tools[row, ..., :3, 3]))
            for row in rows
        ]

    def _refuse(self, envs: np.ndarray, causes: np.ndarray) -> None:
        for env, cause in zip(envs, causes, strict=True):
            if cause and not self.faults[env]:
                self.faults[env] = f"a move was refused: {cause}"


def first_causes(causes: np.ndarray) -> np.ndarray:
    """The first in each row of (n, k) that is not empty, if there is one."""
    return causes[np.arange(len(causes)), (causes != "").argmax(axis=1)]
