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
from sim.physics.columns import FAR_FROM_PATH, Count, Setting, Vertex
from sim.physics.lanes import LANES, Vec3, Wide, barrier, blocks, greatest_item, turns
from sim.physics.points import store_points
from sim.physics.vectors import Wide3, add, add_scaled, dot, load, spread, store, sub

_DRIFT = 0.05
"""Share of the thickness within which a vertex stays if it is still."""
_STILL_TICKS = 8
"""How long all of them have to."""


@qd.func
def sleeps(arrays: Arrays, team: Team) -> bool:
    """Whether the cloth can skip this step. If so, the body's points have been moved."""
    if _disturbed(arrays, team):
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
def _body_box(arrays: Arrays, team: Team) -> Bounds:
    """Holds a vertex of any triangle that the body can touch. A free body counts as moved."""
    free = 1.0 - setting(arrays, team, Setting.BODY_CARRIED)
    box = empty_box()
    for block in range(blocks(count(arrays, team, Count.BODY_POINTS))):
        row = vertex_row(team, block)
        position, radius = _after_step(arrays, team, row), arrays.vertices[row + Vertex.RADIUS]
        reach = radius + setting(arrays, team, Setting.WAKING_DISTANCE)
        shell = Wide3(reach, reach, reach)
        moved = qd.select(_drifted(arrays, team, row, position), Wide(1.0), Wide(free))
        point = Bounds(sub(position, shell), add(position, shell), moved)
        box = union(box, empty_unless(radius > 0.0, point))
    return outer_box(box)


@qd.func
def _disturbed(arrays: Arrays, team: Team) -> bool:
    """Whether one of this lane's vertices has drifted, is held, or is near a body that moved."""
    body, restless = _body_box(arrays, team), Wide(0.0)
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
    for turn in range(turns(blocks(count(arrays, team, Count.BODY_POINTS)), team.lane)):
        block = turn * LANES + team.lane
        row = vertex_row(team, block)
        position, radius = _after_step(arrays, team, row), arrays.vertices[row + Vertex.RADIUS]
        store(arrays.vertices, row + Vertex.POSITION, position)
        store_points(arrays.positions, first_point(team, block), position, radius)
        store(arrays.vertices, row + Vertex.PATH_END, add(position, spread(Vec3(FAR_FROM_PATH))))
