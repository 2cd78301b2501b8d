"""The solver's kernels. Each gives one team of threads to each environment that it is named."""

import hashlib
from pathlib import Path

import quadrants as qd

from sim.physics.arrays import Arrays, Team, count, counter, join_team, setting
from sim.physics.columns import Count, Setting
from sim.physics.contact import (
    add_calm_contact_forces,
    add_loaded_contact_forces,
    keep_loaded_forces,
)
from sim.physics.elasticity import add_bending_forces, add_stretch_forces
from sim.physics.grippers import feel_for_cloth, move_grippers
from sim.physics.hands import move_hands, open_and_close, sum_pull
from sim.physics.integration import apply_bending, begin_step, hold_slow_forces, integrate
from sim.physics.lanes import LANES, Vec4, barrier, turns
from sim.physics.paths import check_paths, renew_paths
from sim.physics.proximity import EDGE_EDGE, POINT_TRIANGLE
from sim.physics.rigid import move_body
from sim.physics.search import find_crossings, find_near_pairs
from sim.physics.sleep import sleeps

SLICES = 10
_PERIODS_PER_TICK = 2
"""Paths end together, so that most of them are renewed in one search."""
_DIGEST = hashlib.sha256(
    b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
).hexdigest()
SOURCE = int(_DIGEST[:15], 16) + LANES
"""Passed to kernels because Quadrants' start-up cache does not see module constants change."""


@qd.kernel(fastcache=True)
def run_slices(
    arrays: Arrays,
    envs: qd.types.NDArray[qd.i32, 1],
    capacity_steps: int,
    first: int,
    end: int,
    ticks: int,
    source: qd.Template,
) -> None:
    """Run slices `first` up to `end` of a move that lasts `ticks`, each of `SLICES` slices."""
    qd.loop_config(block_dim=LANES)
    for thread in range(envs.shape[0] * LANES):
        team = join_team(envs[thread // LANES], thread % LANES, capacity_steps)
        if first == 0:
            open_and_close(arrays, team)
        steps = count(arrays, team, Count.STEPS_PER_TICK)
        for step in range(first * steps // SLICES, end * steps // SLICES):
            if _healthy(arrays, team):
                _move_hands_and_body(arrays, team, ticks * steps - step)
                if not sleeps(arrays, team):
                    _step_cloth(arrays, team, ticks * steps - step)


@qd.func
def _healthy(arrays: Arrays, team: Team) -> bool:
    """The same answer in every lane, so that all of them reach the same barriers."""
    barrier()
    healthy = count(arrays, team, Count.FAULT) == 0
    barrier()
    return healthy


@qd.func
def _move_hands_and_body(arrays: Arrays, team: Team, steps_left: int) -> None:
    has_grippers = count(arrays, team, Count.GRIPPER_CAPSULES) > 0
    if has_grippers:
        feel_for_cloth(arrays, team)
    barrier()
    if team.lane == 0:
        move_hands(arrays, team, steps_left)
        if has_grippers:
            move_grippers(arrays, team, steps_left)
        if count(arrays, team, Count.BODY_POINTS) > 0:
            move_body(arrays, team, steps_left)
        arrays.counts[counter(team, Count.LOADED)] = 0
    barrier()


@qd.func
def _step_cloth(arrays: Arrays, team: Team, steps_left: int) -> None:
    steps = count(arrays, team, Count.STEPS_PER_TICK)
    period = (steps + _PERIODS_PER_TICK - 1) // _PERIODS_PER_TICK
    left_in_tick = (steps_left - 1) % steps + 1
    left_in_period = (left_in_tick - 1) % period + 1
    remaining = left_in_period * setting(arrays, team, Setting.STEP)
    begin_step(arrays, team)
    check_paths(arrays, team, remaining, int(left_in_period == period or left_in_tick == steps))
    healthy = _healthy(arrays, team)
    add_bending_forces(arrays, team)
    barrier()
    apply_bending(arrays, team)
    if healthy and (count(arrays, team, Count.STALE) != 0):
        renew_paths(arrays, team, remaining)
        barrier()
        arrays.counts[counter(team, Count.STALE)] = 0
        find_near_pairs(arrays, team)
    if _healthy(arrays, team):
        add_calm_contact_forces(arrays, team, POINT_TRIANGLE)
        add_calm_contact_forces(arrays, team, EDGE_EDGE)
    if _healthy(arrays, team):
        hold_slow_forces(arrays, team)
        substeps = count(arrays, team, Count.SUBSTEPS)
        for substep in range(substeps):
            barrier()
            add_stretch_forces(arrays, team)
            add_loaded_contact_forces(arrays, team)
            barrier()
            integrate(arrays, team, int(substep == substeps - 1))
        keep_loaded_forces(arrays, team)
        sum_pull(arrays, team)


@qd.kernel(fastcache=True)
def count_crossings(
    arrays: Arrays, envs: qd.types.NDArray[qd.i32, 1], capacity_steps: int, source: qd.Template
) -> None:
    """Set `Count.CROSSINGS`."""
    qd.loop_config(block_dim=LANES)
    for thread in range(envs.shape[0] * LANES):
        team = join_team(envs[thread // LANES], thread % LANES, capacity_steps)
        if team.lane == 0:
            for kind in qd.static(range(2)):
                arrays.counts[counter(team, Count.CROSSINGS + kind)] = 0
        for turn in range(turns(count(arrays, team, Count.VERTICES), team.lane)):
            vertex = team.base + turn * LANES + team.lane
            point = arrays.positions[vertex]
            arrays.path_starts[vertex] = point
            arrays.path_ends[vertex] = Vec4(point[0], point[1], point[2], 1.0)
        if _healthy(arrays, team):
            find_crossings(arrays, team)
