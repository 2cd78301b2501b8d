"""The exact tests of two elements whose boxes overlap."""

import quadrants as qd

from sim.physics.arrays import Arrays, Team, count, counter, flag, setting
from sim.physics.columns import BODY_POINTS, PAIRS_PER_VERTEX, Count, Fault, Setting
from sim.physics.lanes import (
    Corners,
    Vec3,
    Wide,
    claim,
    highest_bit,
    item_numbers,
    larger,
    smaller,
    true_items,
)
from sim.physics.pair_lists import list_pair
from sim.physics.points import gather_twins, vertex_ids
from sim.physics.proximity import (
    EDGE_EDGE,
    EDGE_SKIN,
    POINT_SKIN,
    POINT_TRIANGLE,
    closest_weights,
    combine,
    shell_of,
)
from sim.physics.vectors import dot, length, scale


@qd.func
def list_if_near(arrays: Arrays, team: Team, kind: qd.Template, first: int, queued: int) -> None:
    """List those of up to `WIDTH` queued pairs that come near on their paths."""
    corners = [
        gather_twins(
            arrays.path_starts,
            arrays.path_ends,
            vertex_ids(arrays.queues, first, corner, team.base),
        )
        for corner in qd.static(range(4))
    ]
    a, b, c, d = [corner.first for corner in qd.static(corners)]
    weights = closest_weights(kind, a, b, c, d)
    separation = combine(weights, a, b, c, d)
    distance = length(separation)
    normal = scale(1.0 / distance, separation)

    # The gap along the present normal is a lower bound of the distance on the way.
    ha, hb, hc, hd = [dot(normal, corner.second) for corner in qd.static(corners)]
    later, skin = smaller(ha, hb) - larger(hc, hd), Wide(EDGE_SKIN)
    if qd.static(kind == POINT_TRIANGLE):
        # Of all the triangles around it, only the one that a point faces needs the whole skin.
        faces = weights.w1 * weights.w2 * weights.w3 < -1e-6
        later, skin = ha - larger(hb, larger(hc, hd)), qd.select(faces, Wide(POINT_SKIN), 0.0)
    radius = corners[qd.static(2 if kind == EDGE_EDGE else 0)].first_fourth
    thickness = setting(arrays, team, Setting.THICKNESS)
    reach = (
        shell_of(kind, thickness, radius)
        + radius
        + qd.select(radius > 0.0, POINT_SKIN, skin) * thickness
    )
    near = true_items((smaller(distance, later) < reach) & (item_numbers() < float(queued)))
    if near != 0:
        touching = true_items(distance < reach)
        found = qd.math.popcnt(near)
        slot = claim(arrays.counts, counter(team, Count.PAIRS + kind), found)
        if slot + found > PAIRS_PER_VERTEX * count(arrays, team, Count.VERTICES):
            flag(arrays, team, Fault.OVERFLOW)
            near = 0
        while near != 0:
            item = highest_bit(near)
            near = near ^ 1 << item
            list_pair(arrays, team, kind, slot, arrays.queues[first + item], touching >> item & 1)
            slot += 1


@qd.func
def _point(arrays: Arrays, team: Team, vertex: int) -> Vec3:
    position = arrays.positions[team.base + vertex]
    return Vec3(position[0], position[1], position[2])


@qd.func
def count_crossing(arrays: Arrays, team: Team, edge: Corners, triangle: Corners) -> None:
    start = _point(arrays, team, edge[0])
    along = _point(arrays, team, edge[1]) - start
    a, b, c = [_point(arrays, team, triangle[corner]) - start for corner in qd.static(range(3))]
    normal = (b - a).cross(c - a)
    sides = Vec3(along.dot(a.cross(b)), along.dot(b.cross(c)), along.dot(c.cross(a)))
    # In one plane all of these are rounding noise, which the bound on the slope leaves out.
    steep = along.dot(normal) ** 2 > 1e-6 * along.norm_sqr() * normal.norm_sqr()
    within = sides.min() > 0.0 or sides.max() < 0.0
    if steep and within and normal.dot(a) * normal.dot(a - along) < 0.0:
        claim(arrays.counts, counter(team, Count.CROSSINGS + int(edge[0] >= BODY_POINTS)), 1)
