"""The straight path that the search assumes for each vertex until the end of a period."""

import quadrants as qd

from sim.physics.arrays import (
    Arrays,
    Team,
    counter,
    first_point,
    flag,
    setting,
    vertex_row,
    vertex_turns,
)
from sim.physics.columns import Count, Fault, Setting, Vertex
from sim.physics.lanes import LANES, Vec3, Wide, greatest_item, item_sum, larger
from sim.physics.points import store_points
from sim.physics.vectors import add_scaled, choose, dot, load, spread, store, sub

_STRAY = 0.3
"""Share of the thickness by which a vertex may leave its path."""
_EARLY = 0.7
"""Share of that from which a vertex gets a new path too when another one needs it."""
_JUMP = 1.0
"""Straying this far [m] means that the numbers have blown up."""
_EXPONENT_BITS = 0x7F800000


@qd.func
def check_paths(arrays: Arrays, team: Team, remaining: float, new_period: int) -> None:
    """Set `Count.STALE` if a vertex is about to leave its path, which has `remaining` [s] left."""
    step = setting(arrays, team, Setting.STEP)
    worst, checksum = Wide(0.0), Wide(0.0)
    for turn in range(vertex_turns(arrays, team)):
        row = vertex_row(team, turn * LANES + team.lane)
        if new_period != 0:  # A path that has ended stays where it is.
            store(arrays.vertices, row + Vertex.PATH_VELOCITY, spread(Vec3(0.0)))
        velocity = load(arrays.vertices, row + Vertex.VELOCITY)
        path_velocity = load(arrays.vertices, row + Vertex.PATH_VELOCITY)
        on_path = add_scaled(
            load(arrays.vertices, row + Vertex.PATH_END), -remaining, path_velocity
        )
        offset = sub(load(arrays.vertices, row + Vertex.POSITION), on_path)
        soon = add_scaled(offset, step, sub(velocity, path_velocity))
        stray = dot(soon, soon)
        checksum = checksum + stray
        if new_period != 0:
            late = add_scaled(offset, remaining, velocity)
            stray = larger(stray, dot(late, late))
        arrays.vertices[row + Vertex.STRAY] = stray
        worst = larger(worst, stray)
    furthest = qd.sqrt(greatest_item(worst))
    if furthest > _STRAY * setting(arrays, team, Setting.THICKNESS):
        arrays.counts[counter(team, Count.STALE)] = 1
    # Fast maths may drop a comparison with NaN, but not a look at the bits.
    exponent = qd.bit_cast(item_sum(checksum), qd.i32) & _EXPONENT_BITS
    if exponent == _EXPONENT_BITS or furthest > _JUMP:
        flag(arrays, team, Fault.UNSTABLE)


@qd.func
def renew_paths(arrays: Arrays, team: Team, remaining: float) -> None:
    """Give the vertices that stray a new path, and publish what is left of every path."""
    limit = (_EARLY * _STRAY * setting(arrays, team, Setting.THICKNESS)) ** 2
    for turn in range(vertex_turns(arrays, team)):
        block = turn * LANES + team.lane
        row, first = vertex_row(team, block), first_point(team, block)
        strays = arrays.vertices[row + Vertex.STRAY] > limit
        velocity = load(arrays.vertices, row + Vertex.VELOCITY)
        end = add_scaled(load(arrays.vertices, row + Vertex.POSITION), remaining, velocity)
        end = choose(strays, end, load(arrays.vertices, row + Vertex.PATH_END))
        velocity = choose(strays, velocity, load(arrays.vertices, row + Vertex.PATH_VELOCITY))
        store(arrays.vertices, row + Vertex.PATH_END, end)
        store(arrays.vertices, row + Vertex.PATH_VELOCITY, velocity)
        start = add_scaled(end, -remaining, velocity)
        store_points(arrays.path_starts, first, start, arrays.vertices[row + Vertex.RADIUS])
        store_points(arrays.path_ends, first, end, qd.select(strays, Wide(1.0), 0.0))
