"""Cloth that lies still and is left alone is not stepped."""

import quadrants as qd

from sim.physics.arrays import (
    Arrays,
    Team,
    count,
    counter,
    first_point,
    setting,
    vertex_row,
    vertex_turns,
)
from sim.physics.boxes import Bounds, empty_box, empty_unless, outer_box, overlap, union
from sim.physics.columns import BODY_POINTS, FAR_FROM_PATH, HANDS, Count, Setting, Vertex
from sim.physics.grippers import first_capsule
from sim.physics.lanes import (
    LANES,
    WIDTH,
    Vec3,
    Wide,
    barrier,
    block_of,
    blocks,
    greatest_item,
    item_numbers,
    turns,
)
from sim.physics.points import store_points
from sim.physics.vectors import Wide3, add, add_scaled, dot, load, spread, store, sub

_DRIFT = 0.05
"""Share of the thickness within which a vertex stays if it is still."""
_STILL_TICKS = 8
"""How long all of them have to."""


@qd.func
def sleeps(arrays: Arrays, team: Team) -> bool:
    """Whether the cloth can skip this step. If so, the capsules' ends have been moved."""
    # Each gripper has a box of its own: one round both would cover the cloth between them.
    for part in range(1 + HANDS * qd.min(count(arrays, team, Count.GRIPPER_CAPSULES), 1)):
        first, end = 0, count(arrays, team, Count.BODY_POINTS)
        free = 1.0 - setting(arrays, team, Setting.BODY_CARRIED)
        if part > 0:
            first = 2 * first_capsule(arrays, team, part - 1)
            end, free = 2 * first_capsule(arrays, team, part), 0.0
        if _disturbed(arrays, team, _capsules_box(arrays, team, first, end, free)):
            arrays.counts[counter(team, Count.STILL_STEPS)] = 0
    barrier()
    still = count(arrays, team, Count.STILL_STEPS)
    barrier()
    enough = _STILL_TICKS * count(arrays, team, Count.STEPS_PER_TICK)
    if team.lane == 0:
        arrays.counts[counter(team, Count.STILL_STEPS)] = qd.min(still + 1, enough)
    if still == 0:
        for turn in range(vertex_turns(arrays, team)):
            row = vertex_row(team, turn * LANES + team.lane)
            store(
                arrays.vertices, row + Vertex.ANCHOR, load(arrays.vertices, row + Vertex.POSITION)
            )
    if still == enough:
        _move_body_points(arrays, team)
    return still == enough


@qd.func
def _drifted(arrays: Arrays, team: Team, row: int, position: Wide3) -> Wide:
    offset = sub(position, load(arrays.vertices, row + Vertex.ANCHOR))
    return dot(offset, offset) > (_DRIFT * setting(arrays, team, Setting.THICKNESS)) ** 2


@qd.func
def _after_step(arrays: Arrays, team: Team, row: int) -> Wide3:
    return add_scaled(
        load(arrays.vertices, row + Vertex.POSITION),
        setting(arrays, team, Setting.STEP),
        load(arrays.vertices, row + Vertex.VELOCITY),
    )


@qd.func
def _capsules_box(arrays: Arrays, team: Team, first: int, end: int, free: float) -> Bounds:
    """Holds a vertex of any triangle that these points' capsules can touch. `free` ones move."""
    box = empty_box()
    for block in range(block_of(first), blocks(end)):
        row = vertex_row(team, block)
        position, radius = _after_step(arrays, team, row), arrays.vertices[row + Vertex.RADIUS]
        reach = radius + setting(arrays, team, Setting.WAKING_DISTANCE)
        shell = Wide3(reach, reach, reach)
        moved = qd.select(_drifted(arrays, team, row, position), Wide(1.0), Wide(free))
        point = Bounds(sub(position, shell), add(position, shell), moved)
        ids = item_numbers() + float(block * WIDTH)
        box = union(box, empty_unless((ids >= float(first)) & (ids < float(end)), point))
    return outer_box(box)


@qd.func
def _disturbed(arrays: Arrays, team: Team, body: Bounds) -> bool:
    """Whether one of this lane's vertices has drifted, is held, or is near a body that moved."""
    restless = Wide(0.0)
    for turn in range(vertex_turns(arrays, team)):
        row = vertex_row(team, turn * LANES + team.lane)
        position = load(arrays.vertices, row + Vertex.POSITION)
        stirred = _drifted(arrays, team, row, position) | overlap(
            body, Bounds(position, position, Wide(0.0))
        )
        held = arrays.vertices[row + Vertex.HOLDER] > 0.0
        restless = restless + qd.select(stirred | held, arrays.vertices[row + Vertex.MASS], 0.0)
    return greatest_item(restless) > 0.0


@qd.func
def _move_body_points(arrays: Arrays, team: Team) -> None:
    points = count(arrays, team, Count.BODY_POINTS)
    if count(arrays, team, Count.GRIPPER_CAPSULES) > 0:
        points = BODY_POINTS
    for turn in range(turns(blocks(points), team.lane)):
        block = turn * LANES + team.lane
        row = vertex_row(team, block)
        position, radius = _after_step(arrays, team, row), arrays.vertices[row + Vertex.RADIUS]
        store(arrays.vertices, row + Vertex.POSITION, position)
        store_points(arrays.positions, first_point(team, block), position, radius)
        store(arrays.vertices, row + Vertex.PATH_END, add(position, spread(Vec3(FAR_FROM_PATH))))
