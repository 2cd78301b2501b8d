"""Hands: they take the cloth in a small upright cylinder and lose it when pulled too hard."""

import quadrants as qd

from sim.physics.arrays import Arrays, Team, read3, setting, vertex_row, vertex_turns, write3
from sim.physics.columns import HANDS, PULL_UNIT, Motion, Setting, Vertex
from sim.physics.lanes import LANES, Total4, Vec3, Vec4, add_to_total, item_sum, read_total
from sim.physics.vectors import Wide3, add, choose, load, spread, sub, zero_unless

_GRASP_HALF_HEIGHT = 0.035
_PINCH_DEPTH = 0.015
"""How far [m] cloth slides between the fingers before it is out."""
_SLIP_SPEED = 0.5
"""Speed [m/s] of that sliding at twice the force limit and above."""


@qd.func
def open_and_close(arrays: Arrays, team: Team) -> None:
    radius = setting(arrays, team, Setting.GRASP_RADIUS)
    for hand in range(HANDS):
        command = setting(arrays, team, Setting.GRASP + hand)
        if command != 0.0:
            motion = team.env * Motion.SIZE
            centre = spread(read3(arrays.motion, motion + Motion.HAND_POSITION + 3 * hand))
            reach = radius * radius if command > 0.0 else -1.0
            for turn in range(vertex_turns(arrays, team)):
                row = vertex_row(team, turn * LANES + team.lane)
                offset = sub(load(arrays.vertices, row + Vertex.POSITION), centre)
                taken = (
                    (offset.x * offset.x + offset.y * offset.y < reach)
                    & (offset.z * offset.z < _GRASP_HALF_HEIGHT**2)
                    & (arrays.vertices[row + Vertex.MASS] > 0.0)
                )
                holder = arrays.vertices[row + Vertex.HOLDER]
                holder = qd.select(holder == hand + 1.0, 0.0, holder)
                arrays.vertices[row + Vertex.HOLDER] = qd.select(taken, hand + 1.0, holder)
            if team.lane == 0:
                arrays.motion[motion + Motion.SLIPPED + hand] = 0.0


@qd.func
def sum_pull(arrays: Arrays, team: Team) -> None:
    """Add up the force of the cloth on each hand."""
    for hand in range(HANDS):
        pull = spread(Vec3(0.0))
        for turn in range(vertex_turns(arrays, team)):
            row = vertex_row(team, turn * LANES + team.lane)
            held = arrays.vertices[row + Vertex.HOLDER] == hand + 1.0
            pull = add(pull, zero_unless(held, load(arrays.vertices, row + Vertex.FORCE)))
        total = Vec4(item_sum(pull.x), item_sum(pull.y), item_sum(pull.z), 0.0)
        add_to_total(arrays.pulls, team.env * HANDS + hand, total / PULL_UNIT)


@qd.func
def move_hands(arrays: Arrays, team: Team, steps_left: int) -> None:
    """Advance each hand by a step, and set the velocity of what it holds."""
    motion = team.env * Motion.SIZE
    step = setting(arrays, team, Setting.STEP)
    for hand in range(HANDS):
        position = read3(arrays.motion, motion + Motion.HAND_POSITION + 3 * hand)
        goal = read3(arrays.settings, team.env * Setting.SIZE + Setting.HAND_GOAL + 3 * hand)
        travel = (goal - position) / float(steps_left)
        write3(arrays.motion, motion + Motion.HAND_POSITION + 3 * hand, position + travel)

        total = team.env * HANDS + hand
        pull = PULL_UNIT * Vec3(
            [read_total(arrays.pulls, total, axis) for axis in qd.static(range(3))]
        )
        arrays.pulls[total] = Total4(0)
        strength = qd.sqrt(pull.norm_sqr() + 1e-24)
        excess = strength / setting(arrays, team, Setting.GRIP_LIMIT) - 1.0
        slip = _SLIP_SPEED * qd.min(qd.max(excess, 0.0), 1.0)
        slipped = motion + Motion.SLIPPED + hand
        arrays.motion[slipped] = arrays.motion[slipped] + step * slip
        velocity = travel / step + (slip / strength) * pull
        write3(arrays.motion, motion + Motion.GRASP_VELOCITY + 3 * hand, velocity)


@qd.func
def follow_hands(arrays: Arrays, team: Team, row: int, velocity: Wide3) -> Wide3:
    """The velocity of a block of vertices, with that of their hand for those that are held."""
    motion = team.env * Motion.SIZE
    holder = arrays.vertices[row + Vertex.HOLDER]
    for hand in qd.static(range(HANDS)):
        if arrays.motion[motion + Motion.SLIPPED + hand] > _PINCH_DEPTH:
            holder = qd.select(holder == hand + 1.0, 0.0, holder)
        carried = spread(read3(arrays.motion, motion + Motion.GRASP_VELOCITY + 3 * hand))
        velocity = choose(holder == hand + 1.0, carried, velocity)
    arrays.vertices[row + Vertex.HOLDER] = holder
    return velocity
