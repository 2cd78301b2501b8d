"""The passes over an environment's vertices."""

import quadrants as qd

from sim.physics.arrays import Arrays, Team, count, counter, read3, setting, vertex_row
from sim.physics.columns import Count, Fault, Motion, Setting, Sum, Vertex
from sim.physics.hands import follow_hands
from sim.physics.lanes import (
    LANES,
    WIDTH,
    Total4,
    Vec3,
    Vec4,
    Wide,
    add_to_total,
    blocks,
    item_sum,
    larger,
    least_item,
    read_total,
    turns,
)
from sim.physics.vectors import Wide3, add, add_scaled, dot, load, spread, store, store_points, sub

_HORIZON = 0.016
"""How far ahead [s] a search looks."""
_STRAY = 0.3
"""Share of the thickness by which a vertex may leave the path that the last search assumed."""
_JUMP = 0.5
"""Straying this far [m] in one step means that the numbers have blown up."""
_EXPONENT_BITS = 0x7F800000


@qd.func
def _vertex_turns(arrays: Arrays, team: Team) -> int:
    return turns(blocks(count(arrays, team, Count.VERTICES)), team.lane)


@qd.func
def begin_step(arrays: Arrays, team: Team) -> None:
    """Drive the held vertices, publish velocities, and see whether the near pairs still hold."""
    step = setting(arrays, team, Setting.STEP)
    age = qd.min(arrays.motion[team.env * Motion.SIZE + Motion.SEARCH_AGE], _HORIZON)
    worst, checksum, flow = Wide(0.0), Wide(0.0), spread(Vec3(0.0))
    for turn in range(_vertex_turns(arrays, team)):
        block = turn * LANES + team.lane
        row = vertex_row(team, block)
        velocity = follow_hands(arrays, team, row, load(arrays.vertices, row + Vertex.VELOCITY))
        store(arrays.vertices, row + Vertex.VELOCITY, velocity)
        ahead = add_scaled(load(arrays.vertices, row + Vertex.POSITION), step, velocity)
        first = (team.base_block + block) * WIDTH
        store_points(arrays.velocities, first, velocity, Wide(0.0))
        store_points(arrays.lookahead, first, ahead, Wide(0.0))
        anchor = load(arrays.vertices, row + Vertex.ANCHOR)
        stray = sub(ahead, add_scaled(anchor, age, load(arrays.vertices, row + Vertex.ANCHOR_VELOCITY)))
        worst = larger(worst, dot(stray, stray))
        checksum = checksum + dot(stray, stray)
        flow = add(flow, velocity)
    total = Vec4(item_sum(flow.x), item_sum(flow.y), item_sum(flow.z), 0.0)
    add_to_total(arrays.sums, team.env * Sum.SIZE + Sum.VELOCITY, total)
    furthest = qd.sqrt(-least_item(0.0 - worst))
    if furthest > _STRAY * setting(arrays, team, Setting.THICKNESS):
        arrays.counts[counter(team, Count.STALE)] = 1
    # Fast maths may drop a comparison with NaN, but not a look at the bits.
    exponent = qd.bit_cast(item_sum(checksum), qd.i32) & _EXPONENT_BITS
    if exponent == _EXPONENT_BITS or furthest > _JUMP:
        qd.atomic_or(arrays.counts[counter(team, Count.FAULT)], Fault.UNSTABLE)


@qd.func
def set_anchors(arrays: Arrays, team: Team) -> None:
    """Note the paths that a search assumes, and put their ends into `lookahead`."""
    total = team.env * Sum.SIZE + Sum.VELOCITY
    flow = Vec3([read_total(arrays.sums, total, axis) for axis in qd.static(range(3))])
    # Motion that all vertices share brings none nearer, and would only swell their boxes.
    shared = spread(flow / float(count(arrays, team, Count.VERTICES)))
    for turn in range(_vertex_turns(arrays, team)):
        block = turn * LANES + team.lane
        row = vertex_row(team, block)
        position = load(arrays.vertices, row + Vertex.POSITION)
        velocity = load(arrays.vertices, row + Vertex.VELOCITY)
        store(arrays.vertices, row + Vertex.ANCHOR, position)
        store(arrays.vertices, row + Vertex.ANCHOR_VELOCITY, velocity)
        end = add_scaled(position, _HORIZON, sub(velocity, shared))
        store_points(arrays.lookahead, (team.base_block + block) * WIDTH, end, Wide(0.0))


@qd.func
def _take_forces(arrays: Arrays, first: int) -> tuple[Wide3, Wide]:
    x, y, z, inertia = [
        Wide([read_total(arrays.forces, first + item, axis) for item in qd.static(range(WIDTH))])
        for axis in qd.static(range(4))
    ]
    for item in qd.static(range(WIDTH)):
        arrays.forces[first + item] = Total4(0)
    return Wide3(x, y, z), inertia


@qd.func
def hold_slow_forces(arrays: Arrays, team: Team) -> None:
    """Keep the forces summed so far for the whole step, and set each vertex's inertia for it."""
    for turn in range(_vertex_turns(arrays, team)):
        block = turn * LANES + team.lane
        row = vertex_row(team, block)
        force, needed = _take_forces(arrays, (team.base_block + block) * WIDTH)
        store(arrays.vertices, row + Vertex.FORCE, force)
        arrays.vertices[row + Vertex.ADDED_INERTIA] = needed
        mass = arrays.vertices[row + Vertex.MASS]
        # Only a vertex whose contacts bear many times its weight becomes heavier than it is.
        inertia = qd.max(larger(mass, 0.6 * mass + needed), 1e-6)
        free = (mass > 0.0) & (arrays.vertices[row + Vertex.HOLDER] == 0.0)
        arrays.vertices[row + Vertex.MOBILITY] = qd.select(free, 1.0 / inertia, 0.0)


@qd.func
def integrate(arrays: Arrays, team: Team, last: int) -> None:
    """One substep of symplectic Euler, with exact Coulomb contact on the table."""
    substep = setting(arrays, team, Setting.SUBSTEP)
    gravity = spread(read3(arrays.settings, team.env * Setting.SIZE + Setting.GRAVITY))
    drag = -setting(arrays, team, Setting.AIR_DRAG)
    floor = 0.5 * setting(arrays, team, Setting.THICKNESS)
    friction = setting(arrays, team, Setting.TABLE_FRICTION)
    for turn in range(_vertex_turns(arrays, team)):
        block = turn * LANES + team.lane
        row, first = vertex_row(team, block), (team.base_block + block) * WIDTH
        fast, _ = _take_forces(arrays, first)
        force = add(fast, load(arrays.vertices, row + Vertex.FORCE))
        if last != 0:
            store(arrays.vertices, row + Vertex.FORCE, force)
        position = load(arrays.vertices, row + Vertex.POSITION)
        velocity = load(arrays.vertices, row + Vertex.VELOCITY)
        mobility = arrays.vertices[row + Vertex.MOBILITY]
        free = qd.select(mobility > 0.0, Wide(1.0), 0.0)
        acceleration = add_scaled(add_scaled(gravity, drag, velocity), mobility, force)
        velocity = add_scaled(velocity, free * substep, acceleration)

        least_rise = qd.min((floor - position.z) * (1.0 / substep), 0.1)
        cloth = arrays.vertices[row + Vertex.MASS] > 0.0
        lift = qd.select(cloth, qd.max(least_rise - velocity.z, 0.0), 0.0)
        speed = qd.sqrt(velocity.x * velocity.x + velocity.y * velocity.y + 1e-24)
        kept = qd.max(1.0 - free * friction * lift / speed, 0.0)
        velocity = Wide3(kept * velocity.x, kept * velocity.y, velocity.z + lift)

        position = add_scaled(position, substep, velocity)
        store(arrays.vertices, row + Vertex.VELOCITY, velocity)
        store(arrays.vertices, row + Vertex.POSITION, position)
        store_points(arrays.positions, first, position, arrays.vertices[row + Vertex.RADIUS])
