"""The heuristic and its primitives, as joint targets at 10 Hz. It reads the mesh."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from sim.experts import heuristic_actions
from sim.task.actions import action_to_points
from sim.task.arm_pair import UR5E_PAIR
from sim.task.arm_paths import Pace
from sim.task.arm_planner import ArmPlanner
from sim.task.collar import NOMINAL, find_collars
from sim.task.motion import Motion
from sim.task.primitives import PRIMITIVES
from sim.task.rehearsal import Rehearsal
from sim.task.table_control import TABLE_CONTROL, pack, unpack
from sim.task.workcell import Hand, Move

if TYPE_CHECKING:  # Importing these would start the device before the user's is chosen.
    from sim.table.cell import SimulatedWorkcell
    from sim.table_control.cell import TableControlCell

_PACE = Pace(period=1 / TABLE_CONTROL.rate, ramp=0.0)
"""Without ramps or pauses, no two steps of a demonstration look the same."""
_WOBBLE, _WOBBLE_KEPT = 0.004, 0.7
"""The standard deviation [rad] of each joint's disturbance, and its share that lasts a step."""
_HEIGHTS, _WOBBLE_GROWTH = (0.08, 0.25), (1.0, 3.0)
"""It grows by this factor with the height [m] of the fingertips."""


class TableExpert:
    period = 1

    def __init__(self, *, demonstrating: bool) -> None:
        self._demonstrating = demonstrating
        self._targets: dict[int, Iterator[np.ndarray]] = {}
        self._wobbles: dict[int, Iterator[np.ndarray]] = {}
        self.intended: np.ndarray | None = None

    def reset(self, cell: TableControlCell, envs: np.ndarray, seeds: np.ndarray) -> None:
        planner = ArmPlanner(UR5E_PAIR, cell.table, _PACE, parks=False)
        planner.restart(envs, cell.table.robot.joints(envs), cell.table.robot.holders[envs])
        for env, seed in zip(envs.tolist(), seeds, strict=True):
            choices, noise = np.random.default_rng([seed, 3]).spawn(2)
            self._targets[env] = _targets(planner, env, _moves(cell.table, env, choices))
            self._wobbles[env] = _wobbles(noise)

    def act(self, cell: TableControlCell, envs: np.ndarray) -> np.ndarray:
        actions = np.array([next(self._targets[env]) for env in envs])
        if not self._demonstrating:
            return actions
        self.intended, (joints, closures) = actions, unpack(actions)
        growth = np.interp(UR5E_PAIR.forward(joints)[..., 2, 3], _HEIGHTS, _WOBBLE_GROWTH)
        wobbles = np.array([next(self._wobbles[env]) for env in envs])
        return pack(joints + growth[..., None] * wobbles, closures)


def _moves(table: SimulatedWorkcell, env: int, rng: np.random.Generator) -> Iterator[Move]:
    """Each is decided when it is asked for, from the cloth and the forces of that moment."""
    envs, rules = np.array([env]), table.config.rules()
    primitives = PRIMITIVES[rules.primitives]
    collars = find_collars(table.masks(envs)) if rules.follow_collar else NOMINAL[None]
    for stage in Hand:
        stages, yaws = np.array([stage]), collars[:, 2]
        actions = heuristic_actions(table, {"stage": stages, "collar": collars}, envs, [rng])
        points = action_to_points(actions, stages, collars, rules.primitives)
        points, _ = primitives.aim(table, envs, stage, points, yaws)
        rehearsal = Rehearsal(Motion(table, envs, stage), primitives.script(stage, points, yaws))
        forces = []
        for number in range(len(rehearsal.moves)):
            if number in rehearsal.felt_before:
                forces.append(table.hand_forces(envs))
                rehearsal.play(forces)
            yield rehearsal.moves[number]
        collars = primitives.collars_after(points[:, 0], collars)


def _targets(planner: ArmPlanner, env: int, moves: Iterator[Move]) -> Iterator[np.ndarray]:
    """Actions without end: after the last move, or one that is refused, the arms stand still."""
    envs, last = np.array([env]), pack(planner.joints[env], planner.closed[env])
    for move in moves:
        planner.find_hangers(envs)
        for (leg,) in planner.plan(envs, move):
            for action in (pack(joints, leg.closed) for joints in leg.waypoints):
                if not np.allclose(action, last):
                    yield (last := action)
        if planner.faults[env]:
            break
    while True:
        yield last


def _wobbles(rng: np.random.Generator) -> Iterator[np.ndarray]:
    wobble = np.zeros((2, 6))
    while True:
        fresh = rng.normal(0.0, _WOBBLE * np.sqrt(1 - _WOBBLE_KEPT**2), wobble.shape)
        yield (wobble := _WOBBLE_KEPT * wobble + fresh)
