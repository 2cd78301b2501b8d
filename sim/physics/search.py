"""Lists the pairs of elements that may touch soon, and counts those that cross."""

import quadrants as qd

from sim.physics.arrays import ELEMENTS_PER_VERTEX, Arrays, Team, count, counter, setting
from sim.physics.boxes import box_row, fit_boxes, group_row, neighbours, one_box, overlapping
from sim.physics.columns import (
    BODY_EDGES,
    BODY_POINTS,
    GROUP,
    PAIRS_PER_VERTEX,
    PENDING,
    Box,
    Count,
    Fault,
    Setting,
)
from sim.physics.lanes import (
    LANES,
    WIDTH,
    Corners,
    Vec3,
    barrier,
    claim,
    item_numbers,
    larger,
    lowest_bit,
    smaller,
    true_items,
    turns,
)
from sim.physics.memory import list_pair, remember_contacts
from sim.physics.proximity import (
    EDGE_EDGE,
    EDGE_TRIANGLE,
    POINT_TRIANGLE,
    closest_weights,
    combine,
    shell_of,
)
from sim.physics.vectors import dot, gather, gather_axis, length, scale, vertex_ids

SKIN = 0.15
"""Share of the thickness by which a pair may miss its shell and still be listed."""


@qd.func
def find_near_pairs(arrays: Arrays, team: Team) -> None:
    """List the pairs that come near on the straight way from `positions` to `lookahead`."""
    remember_contacts(arrays, team)
    fit_boxes(arrays, team, SKIN * setting(arrays, team, Setting.THICKNESS))
    barrier()
    if team.lane == 0:
        for column in qd.static((Count.MEMORIES, Count.PAIRS, Count.PAIRS + 1)):
            arrays.counts[counter(team, column)] = 0
    barrier()
    _traverse(arrays, team, POINT_TRIANGLE)
    _traverse(arrays, team, EDGE_EDGE)


@qd.func
def find_crossings(arrays: Arrays, team: Team) -> None:
    """Add the capsule axes and edges that pass through a triangle to `Count.CROSSINGS`."""
    fit_boxes(arrays, team, 0.0)
    barrier()
    _traverse(arrays, team, EDGE_TRIANGLE)


@qd.func
def _traverse(arrays: Arrays, team: Team, kind: qd.template()) -> None:
    """Visit every two elements of a kind whose boxes overlap: group by group, then one by one."""
    edges = count(arrays, team, Count.FIRST_EDGE) // GROUP
    triangles = count(arrays, team, Count.FIRST_TRIANGLE) // GROUP
    cloth_edges = edges + BODY_EDGES // GROUP
    self_contact = count(arrays, team, Count.SELF_CONTACT) != 0
    first, end = edges, triangles
    first_other, end_other = triangles, count(arrays, team, Count.ELEMENTS) // GROUP
    if qd.static(kind == POINT_TRIANGLE):
        first, end = 0, edges if self_contact else BODY_POINTS // GROUP
    elif qd.static(kind == EDGE_EDGE):
        first, first_other = cloth_edges, edges
    corners = qd.static(1 if kind == POINT_TRIANGLE else 2)
    others = qd.static(2 if kind == EDGE_EDGE else 3)

    elements = team.base * ELEMENTS_PER_VERTEX
    queue = (team.env * LANES + team.lane) * PENDING
    queued = 0
    for turn in range(turns(end - first, team.lane)):
        group = first + turn * LANES + team.lane
        if qd.static(kind == EDGE_EDGE):
            end_other = group + 1 if self_contact else cloth_edges
        box = one_box(arrays.group_boxes, group_row(team, group), group % WIDTH)
        for run in range(first_other // GROUP, (end_other + GROUP - 1) // GROUP):
            row = group_row(team, run * GROUP)
            near_groups = overlapping(arrays.group_boxes, row, Box.CORNERS, box)
            near_groups = near_groups & _bits_between(first_other - run * GROUP, end_other - run * GROUP)
            while near_groups != 0:
                other = run * GROUP + lowest_bit(near_groups)
                near_groups = near_groups & (near_groups - 1)
                other_box = one_box(arrays.group_boxes, group_row(team, other), other % WIDTH)
                members = overlapping(arrays.boxes, box_row(team, group * GROUP), Box.SIZE, other_box)
                while members != 0:
                    member = lowest_bit(members)
                    members = members & (members - 1)
                    found = neighbours(arrays, team, group * GROUP + member, corners, other, others)
                    if other == group:
                        found = found & ((1 << member) - 1)
                    a = arrays.elements[elements + group * GROUP + member]
                    while found != 0:
                        b = arrays.elements[elements + other * GROUP + lowest_bit(found)]
                        found = found & (found - 1)
                        if qd.static(kind == EDGE_TRIANGLE):
                            _count_crossing(arrays, team, a, b)
                        elif qd.static(kind == EDGE_EDGE):
                            arrays.pending[queue + queued] = Corners(a[0], a[1], b[0], b[1])
                            queued += 1
                        else:
                            arrays.pending[queue + queued] = Corners(a[0], b[0], b[1], b[2])
                            queued += 1
                    if qd.static(kind != EDGE_TRIANGLE):
                        while queued >= WIDTH:
                            queued -= WIDTH
                            _list_if_near(arrays, team, kind, queue + queued, WIDTH)
    if qd.static(kind != EDGE_TRIANGLE and WIDTH > 1):
        _list_if_near(arrays, team, kind, queue, queued)


@qd.func
def _bits_between(first: int, end: int) -> int:
    return (1 << qd.min(end, GROUP)) - (1 << qd.max(first, 0))


@qd.func
def _list_if_near(arrays: Arrays, team: Team, kind: qd.template(), first: int, queued: int) -> None:
    ids = [vertex_ids(arrays.pending, first, corner, team.base) for corner in qd.static(range(4))]
    a, b, c, d = [gather(arrays.positions, corner) for corner in qd.static(ids)]
    separation = combine(closest_weights(kind, a, b, c, d), a, b, c, d)
    distance = length(separation)
    normal = scale(1.0 / distance, separation)

    # The gap along today's normal is a lower bound of the distance on the way.
    ha, hb, hc, hd = [dot(normal, gather(arrays.lookahead, corner)) for corner in qd.static(ids)]
    later = ha - larger(hb, larger(hc, hd))
    if qd.static(kind == EDGE_EDGE):
        later = smaller(ha, hb) - larger(hc, hd)
    radius = gather_axis(arrays.positions, ids[qd.static(2 if kind == EDGE_EDGE else 0)], 3)
    thickness = setting(arrays, team, Setting.THICKNESS)
    reach = shell_of(kind, thickness, radius) + radius + SKIN * thickness
    near = true_items((smaller(distance, later) < reach) & (item_numbers() < float(queued)))
    if near != 0:
        touching = true_items(distance < reach)
        found = qd.math.popcnt(near)
        slot = claim(arrays.counts, counter(team, Count.PAIRS + kind), found)
        if slot + found > PAIRS_PER_VERTEX * count(arrays, team, Count.VERTICES):
            qd.atomic_or(arrays.counts[counter(team, Count.FAULT)], Fault.OVERFLOW)
            near = 0
        while near != 0:
            item = lowest_bit(near)
            near = near & (near - 1)
            list_pair(arrays, team, kind, slot, arrays.pending[first + item], touching >> item & 1)
            slot += 1


@qd.func
def _point(arrays: Arrays, team: Team, vertex: int) -> Vec3:
    position = arrays.positions[team.base + vertex]
    return Vec3(position[0], position[1], position[2])


@qd.func
def _count_crossing(arrays: Arrays, team: Team, edge: Corners, triangle: Corners) -> None:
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
