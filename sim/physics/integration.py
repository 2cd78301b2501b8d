"""The passes over an environment's vertices."""

import quadrants as qd

from sim.physics.arrays import Arrays, Team, first_point, read3, setting, vertex_row, vertex_turns
from sim.physics.columns import Motion, Setting, Vertex
from sim.physics.hands import follow_hands
from sim.physics.lanes import LANES, TOTAL_UNIT, WIDTH, Total4, Wide, larger, smaller
from sim.physics.points import gather4, store_points
from sim.physics.vectors import Wide3, add, add_scaled, length, load, scale, spread, store, sub

_RECENT = 0.025
"""Time [s] over which a vertex's mean velocity is taken."""
_FLICK = 1.0
"""How much faster [m/s] than its mean, and than any capsule, a vertex can become."""
_IMPULSE_SHARE = 0.85
"""Share of a change in the bending force that acts at once."""
_INERTIA_DECAY = 0.02
"""Time [s] over which inertia that contacts no longer need is shed."""


@qd.func
def begin_step(arrays: Arrays, team: Team) -> None:
    """Drive the held vertices, and publish the positions at which bending is taken."""
    damping = setting(arrays, team, Setting.BENDING_DAMPING)
    for turn in range(vertex_turns(arrays, team)):
        block = turn * LANES + team.lane
        row, first = vertex_row(team, block), first_point(team, block)
        velocity = follow_hands(arrays, team, row, load(arrays.vertices, row + Vertex.VELOCITY))
        store(arrays.vertices, row + Vertex.VELOCITY, velocity)
        ahead = add_scaled(load(arrays.vertices, row + Vertex.POSITION), damping, velocity)
        store_points(arrays.lookahead, first, ahead, Wide(0.0))


@qd.func
def _take_forces(arrays: Arrays, first: int) -> tuple[Wide3, Wide]:
    force, inertia = gather4(arrays.forces, [first + item for item in qd.static(range(WIDTH))])
    for item in qd.static(range(WIDTH)):
        arrays.forces[first + item] = Total4(0)
    return scale(TOTAL_UNIT, force), TOTAL_UNIT * inertia


@qd.func
def apply_bending(arrays: Arrays, team: Team) -> None:
    """Keep the steady part of the bending forces for the step, and give the rest as an impulse.

    Held whole, their damping would be out of phase with the quick waves of taut cloth and feed
    them. Given whole as an impulse, they would keep resting cloth from sticking.
    """
    step = setting(arrays, team, Setting.STEP)
    for turn in range(vertex_turns(arrays, team)):
        block = turn * LANES + team.lane
        row, first = vertex_row(team, block), first_point(team, block)
        force, _ = _take_forces(arrays, first)
        change = sub(force, load(arrays.vertices, row + Vertex.STEADY_BENDING))
        store(
            arrays.vertices, row + Vertex.STEADY_BENDING, add_scaled(force, -_IMPULSE_SHARE, change)
        )
        free = arrays.vertices[row + Vertex.HOLDER] == 0.0
        gain = qd.select(
            free, (_IMPULSE_SHARE * step) * arrays.vertices[row + Vertex.MOBILITY], 0.0
        )
        velocity = add_scaled(load(arrays.vertices, row + Vertex.VELOCITY), gain, change)
        store(arrays.vertices, row + Vertex.VELOCITY, velocity)
        store_points(arrays.velocities, first, velocity, Wide(0.0))


@qd.func
def hold_slow_forces(arrays: Arrays, team: Team) -> None:
    """Keep the forces summed so far for the whole step, and set each vertex's inertia for it."""
    step = setting(arrays, team, Setting.STEP)
    motion = team.env * Motion.SIZE
    flick = _FLICK + qd.max(
        arrays.motion[motion + Motion.BODY_SPEED], arrays.motion[motion + Motion.GRIPPER_SPEED]
    )
    for turn in range(vertex_turns(arrays, team)):
        block = turn * LANES + team.lane
        row = vertex_row(team, block)
        force, needed = _take_forces(arrays, first_point(team, block))
        force = add(force, load(arrays.vertices, row + Vertex.STEADY_BENDING))
        store(arrays.vertices, row + Vertex.FORCE, force)
        mass, had = arrays.vertices[row + Vertex.MASS], arrays.vertices[row + Vertex.ADDED_INERTIA]
        needed = larger(needed, (1.0 - step / _INERTIA_DECAY) * had)
        arrays.vertices[row + Vertex.ADDED_INERTIA] = needed
        free = (mass > 0.0) & (arrays.vertices[row + Vertex.HOLDER] == 0.0)
        mobility = qd.select(free, 1.0 / _inertia(mass, needed), 0.0)
        arrays.vertices[row + Vertex.MOBILITY] = mobility

        # New inertia joins at the mean velocity: at a vibration's it would feed the vibration.
        velocity = load(arrays.vertices, row + Vertex.VELOCITY)
        mean = load(arrays.vertices, row + Vertex.MEAN_VELOCITY)
        joined = qd.select(free, qd.max(1.0 - _inertia(mass, had) * mobility, 0.0), 0.0)
        velocity = add_scaled(velocity, joined, sub(mean, velocity))
        mean = add_scaled(mean, step / _RECENT, sub(velocity, mean))
        store(arrays.vertices, row + Vertex.VELOCITY, velocity)
        store(arrays.vertices, row + Vertex.MEAN_VELOCITY, mean)
        arrays.vertices[row + Vertex.SPEED_LIMIT] = qd.select(free, length(mean) + flick, 1e9)


@qd.func
def _inertia(mass: Wide, needed: Wide) -> Wide:
    """Only a vertex whose contacts bear many times its weight becomes heavier than it is."""
    return qd.max(larger(mass, 0.6 * mass + needed), 1e-6)


@qd.func
def integrate(arrays: Arrays, team: Team, last: int) -> None:
    """One substep of symplectic Euler, with exact Coulomb contact on the table."""
    substep = setting(arrays, team, Setting.SUBSTEP)
    gravity = spread(read3(arrays.settings, team.env * Setting.SIZE + Setting.GRAVITY))
    drag = -setting(arrays, team, Setting.AIR_DRAG)
    floor = 0.5 * setting(arrays, team, Setting.THICKNESS)
    friction = setting(arrays, team, Setting.TABLE_FRICTION)
    for turn in range(vertex_turns(arrays, team)):
        block = turn * LANES + team.lane
        row, first = vertex_row(team, block), first_point(team, block)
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
        limit = arrays.vertices[row + Vertex.SPEED_LIMIT]
        x, y, z = [
            smaller(larger(part, 0.0 - limit), limit)
            for part in qd.static([velocity.x, velocity.y, velocity.z])
        ]

        least_rise = qd.min((floor - position.z) * (1.0 / substep), 0.1)
        cloth = arrays.vertices[row + Vertex.MASS] > 0.0
        lift = qd.select(cloth, qd.max(least_rise - z, 0.0), 0.0)
        speed = qd.sqrt(x * x + y * y + 1e-24)
        kept = qd.max(1.0 - free * friction * lift / speed, 0.0)
        velocity = Wide3(kept * x, kept * y, z + lift)

        position = add_scaled(position, substep, velocity)
        store(arrays.vertices, row + Vertex.VELOCITY, velocity)
        store(arrays.vertices, row + Vertex.POSITION, position)
        store_points(arrays.positions, first, position, arrays.vertices[row + Vertex.RADIUS])
