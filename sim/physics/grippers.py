"""The capsules that the hands carry. They take the last of the body's places, and its contact."""

import quadrants as qd

from sim.physics.arrays import (
    ELEMENTS_PER_VERTEX,
    Arrays,
    Team,
    count,
    counter,
    read3,
    read_vertex,
    setting,
    vertex_row,
    vertex_turns,
    write_vertex,
)
from sim.physics.boxes import box_row
from sim.physics.columns import (
    BODY_EDGES,
    FAR_FROM_PATH,
    HANDS,
    Box,
    Count,
    Motion,
    Setting,
    Vertex,
)
from sim.physics.lanes import LANES, Wide, clamp_unit, greatest_item, item_of
from sim.physics.vectors import add_scaled, dot, load, spread, sub

_CLEAR = 0.65
"""Share of the waking distance. Every point of a triangle is within 0.58 edges of a corner."""


@qd.func
def first_capsule(arrays: Arrays, team: Team, hand: int) -> int:
    """Among the body's edges. Capsule `c` has the points `2 * c` and `2 * c + 1`."""
    return BODY_EDGES - (HANDS - hand) * count(arrays, team, Count.GRIPPER_CAPSULES)


@qd.func
def feel_for_cloth(arrays: Arrays, team: Team) -> None:
    """Set `Count.TANGLED` for a hand that holds cloth, or whose fingers are still among it."""
    for hand in range(HANDS):
        point = 2 * first_capsule(arrays, team, hand + 1) - 2
        start = spread(read_vertex(arrays, team, point, Vertex.POSITION))
        axis = sub(spread(read_vertex(arrays, team, point + 1, Vertex.POSITION)), start)
        reach = 0.0
        if count(arrays, team, Count.YIELDING + hand) != 0:
            radius = arrays.positions[team.base + point][3]
            reach = radius + _CLEAR * setting(arrays, team, Setting.WAKING_DISTANCE)
        inverse, mass = 1.0 / (dot(axis, axis) + 1e-14), Wide(0.0)
        for turn in range(vertex_turns(arrays, team)):
            row = vertex_row(team, turn * LANES + team.lane)
            offset = sub(load(arrays.vertices, row + Vertex.POSITION), start)
            offset = add_scaled(offset, 0.0 - clamp_unit(dot(offset, axis) * inverse), axis)
            held = arrays.vertices[row + Vertex.HOLDER] == hand + 1.0
            near = held | (dot(offset, offset) < reach * reach)
            mass = mass + qd.select(near, arrays.vertices[row + Vertex.MASS], 0.0)
        if greatest_item(mass) > 0.0:
            arrays.counts[counter(team, Count.TANGLED + hand)] = 1


@qd.func
def move_grippers(arrays: Arrays, team: Team, steps_left: int) -> None:
    """Give the capsules' ends their velocity, and let fingers yield to cloth or turn solid."""
    first, fastest = 2 * first_capsule(arrays, team, 0), 0.0
    seconds = steps_left * setting(arrays, team, Setting.STEP)
    for end in range(2 * BODY_EDGES - first):
        goal = read3(arrays.settings, team.env * Setting.SIZE + Setting.GRIPPER_GOAL + 3 * end)
        velocity = (goal - read_vertex(arrays, team, first + end, Vertex.POSITION)) / seconds
        write_vertex(arrays, team, first + end, Vertex.VELOCITY, velocity)
        fastest = qd.max(fastest, velocity.norm_sqr())
    arrays.motion[team.env * Motion.SIZE + Motion.GRIPPER_SPEED] = qd.sqrt(fastest)
    for hand in range(HANDS):
        yielding = count(arrays, team, Count.TANGLED + hand)
        if setting(arrays, team, Setting.OPEN_FINGERS + hand) != 0.0:
            yielding = 1
        arrays.counts[counter(team, Count.TANGLED + hand)] = 0
        if yielding != count(arrays, team, Count.YIELDING + hand):
            arrays.counts[counter(team, Count.YIELDING + hand)] = yielding
            _switch(arrays, team, first_capsule(arrays, team, hand + 1) - 1, yielding)


@qd.func
def _switch(arrays: Arrays, team: Team, capsule: int, off: int) -> None:
    """Take a capsule out of the search or put it back, and have its pairs listed anew."""
    for part in range(3):
        element = 2 * capsule + part
        if part == 2:
            element = count(arrays, team, Count.FIRST_EDGE) + capsule
        else:
            position = read_vertex(arrays, team, element, Vertex.POSITION)
            write_vertex(arrays, team, element, Vertex.PATH_END, position + FAR_FROM_PATH)
        corners = arrays.elements[team.base * ELEMENTS_PER_VERTEX + element]
        # An element is in use when its box's first two corners differ.
        second = corners[0] if off != 0 else corners[1]
        arrays.boxes[box_row(team, element) + Box.CORNERS + 1][item_of(element)] = float(second)
