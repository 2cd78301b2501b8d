"""The rigid body of capsules: carried to a goal, or free under gravity, cloth and table."""

import quadrants as qd

from sim.physics.arrays import (
    Arrays,
    Team,
    count,
    read3,
    read_vertex,
    setting,
    vertex_row,
    write3,
    write_vertex,
)
from sim.physics.columns import BODY_POINTS, Count, Motion, Setting, Vertex
from sim.physics.lanes import Vec3, Vec4, block_of, item_of

_TABLE_FRICTION = 0.4
_TOUCHING = 2e-4
"""Height [m] below which a point has friction with the table."""
_FASTEST_FALL = 5.0
_DAMPING = 2.0
"""Rate [1/s] at which a free body's rocking dies away."""


@qd.func
def _rotate(q: Vec4, v: Vec3) -> Vec3:
    axis = Vec3(q[0], q[1], q[2])
    return v + 2.0 * axis.cross(axis.cross(v) + q[3] * v)


@qd.func
def _inverse(q: Vec4) -> Vec4:
    return Vec4(-q[0], -q[1], -q[2], q[3])


@qd.func
def _product(p: Vec4, q: Vec4) -> Vec4:
    u, v = Vec3(p[0], p[1], p[2]), Vec3(q[0], q[1], q[2])
    axis = p[3] * v + q[3] * u + u.cross(v)
    return Vec4(axis[0], axis[1], axis[2], p[3] * q[3] - u.dot(v))


@qd.func
def _read_quaternion(values: qd.Template, first: int) -> Vec4:
    return Vec4([values[first + axis] for axis in qd.static(range(4))])


@qd.func
def _local_point(arrays: Arrays, team: Team, point: int) -> Vec3:
    local = arrays.body_points[team.env * BODY_POINTS + point]
    return Vec3(local[0], local[1], local[2])


@qd.func
def _spin_from(impulse: Vec3, rotation: Vec4, inertia: Vec3) -> Vec3:
    return _rotate(rotation, _rotate(_inverse(rotation), impulse) / inertia)


@qd.func
def move_body(arrays: Arrays, team: Team, steps_left: int) -> None:
    """Advance the pose by a step, and give the body's points the velocity that gets them there."""
    motion, settings = team.env * Motion.SIZE, team.env * Setting.SIZE
    step = setting(arrays, team, Setting.STEP)
    origin = read3(arrays.motion, motion + Motion.BODY_POSE)
    rotation = _read_quaternion(arrays.motion, motion + Motion.BODY_POSE + 3)
    local_centre = read3(arrays.settings, settings + Setting.BODY_CENTRE)
    centre = origin + _rotate(rotation, local_centre)
    velocity = read3(arrays.motion, motion + Motion.BODY_VELOCITY)
    spin = read3(arrays.motion, motion + Motion.BODY_SPIN)

    carried = setting(arrays, team, Setting.BODY_CARRIED) != 0.0
    if carried:
        goal = _read_quaternion(arrays.settings, settings + Setting.BODY_GOAL + 3)
        turn = _product(goal, _inverse(rotation))
        axis = Vec3(turn[0], turn[1], turn[2]) * (1.0 if turn[3] >= 0.0 else -1.0)
        sine = qd.sqrt(axis.norm_sqr() + 1e-24)
        spin = axis * (2.0 * qd.atan2(sine, qd.abs(turn[3])) / (sine * step * steps_left))
    else:
        velocity, spin = _free_velocity(arrays, team, centre, rotation, velocity, spin)

    half = 0.5 * step * spin
    rotation = _product(Vec4(half[0], half[1], half[2], 1.0), rotation)
    rotation = rotation / qd.sqrt(rotation.norm_sqr())
    if carried:
        origin += (read3(arrays.settings, settings + Setting.BODY_GOAL) - origin) / float(
            steps_left
        )
        velocity = (origin + _rotate(rotation, local_centre) - centre) / step
    else:
        origin = centre + step * velocity - _rotate(rotation, local_centre)

    write3(arrays.motion, motion + Motion.BODY_POSE, origin)
    for part in qd.static(range(4)):
        arrays.motion[motion + Motion.BODY_POSE + 3 + part] = rotation[part]
    write3(arrays.motion, motion + Motion.BODY_VELOCITY, velocity)
    write3(arrays.motion, motion + Motion.BODY_SPIN, spin)
    fastest = 0.0
    for point in range(count(arrays, team, Count.BODY_POINTS)):
        target = origin + _rotate(rotation, _local_point(arrays, team, point))
        needed = (target - read_vertex(arrays, team, point, Vertex.POSITION)) / step
        write_vertex(arrays, team, point, Vertex.VELOCITY, needed)
        fastest = qd.max(fastest, needed.norm_sqr())
    arrays.motion[motion + Motion.BODY_SPEED] = qd.sqrt(fastest)


@qd.func
def _free_velocity(
    arrays: Arrays, team: Team, centre: Vec3, rotation: Vec4, velocity: Vec3, spin: Vec3
) -> tuple[Vec3, Vec3]:
    """Velocity and spin after one step of gravity, the cloth's push and the table's."""
    settings = team.env * Setting.SIZE
    step = setting(arrays, team, Setting.STEP)
    points = count(arrays, team, Count.BODY_POINTS)
    own_mass = setting(arrays, team, Setting.BODY_MASS)
    mass, inertia = own_mass, read3(arrays.settings, settings + Setting.BODY_INERTIA)
    force = own_mass * read3(arrays.settings, settings + Setting.GRAVITY)
    torque = Vec3(0.0)
    for point in range(points):
        arm = read_vertex(arrays, team, point, Vertex.POSITION) - centre
        push = read_vertex(arrays, team, point, Vertex.FORCE)
        force += push
        torque += arm.cross(push)
        # Contacts asked for this inertia per substep, and the body only moves once a step.
        added = arrays.vertices[vertex_row(team, block_of(point)) + Vertex.ADDED_INERTIA][
            item_of(point)
        ]
        added *= count(arrays, team, Count.SUBSTEPS) ** 2
        mass += added
        inertia += added * arm.norm_sqr()
    velocity += (step / mass) * force
    spin = (1.0 - step * _DAMPING) * spin + _spin_from(step * torque, rotation, inertia)

    # Four rounds find how hard the table pushes, and four more spend the friction that allows.
    support, touching = 0.0, 0
    for visit in range(8 * points):
        point = visit % points
        position = read_vertex(arrays, team, point, Vertex.POSITION)
        radius = arrays.body_points[team.env * BODY_POINTS + point][3]
        if position[2] - radius < _FASTEST_FALL * step:
            arm = position - centre - Vec3(0.0, 0.0, radius)
            moving = velocity + spin.cross(arm)
            sinking = qd.max(qd.min((radius - position[2]) / step, 0.02) - moving[2], 0.0)
            impulse = Vec3(
                0.0, 0.0, sinking * _mass_along(Vec3(0.0, 0.0, 1.0), arm, mass, rotation, inertia)
            )
            touches = position[2] - radius < _TOUCHING
            if visit < 4 * points:
                support += impulse[2]
                touching += int(touches)
            elif touches:
                speed = qd.sqrt(moving[0] ** 2 + moving[1] ** 2 + 1e-24)
                sliding = Vec3(moving[0], moving[1], 0.0) / speed
                stop = speed * _mass_along(sliding, arm, mass, rotation, inertia)
                impulse -= qd.min(stop, _TABLE_FRICTION * support / touching) * sliding
            velocity += impulse / mass
            spin += _spin_from(arm.cross(impulse), rotation, inertia)
    return velocity, spin


@qd.func
def _mass_along(direction: Vec3, arm: Vec3, mass: float, rotation: Vec4, inertia: Vec3) -> float:
    """The impulse per unit of speed that the point at `arm` gains along `direction`."""
    lever = arm.cross(direction)
    return 1.0 / (1.0 / mass + lever.dot(_spin_from(lever, rotation, inertia)))
