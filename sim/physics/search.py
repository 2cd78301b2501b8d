"""Lists the pairs of elements that may touch soon, and counts those that cross."""

import quadrants as qd

from sim.physics.arrays import (
    ELEMENTS_PER_VERTEX,
    PENDING,
    Arrays,
    Team,
    count,
    counter,
    flag,
    setting,
)
from sim.physics.boxes import (
    CHUNKS,
    box_row,
    fit_boxes,
    group_row,
    neighbours,
    one_box,
    overlapping,
    run_row,
)
from sim.physics.columns import (
    BODY_EDGES,
    BODY_POINTS,
    GROUP,
    PAIRS_PER_VERTEX,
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
    Wide,
    WideInt,
    barrier,
    claim,
    item_numbers,
    item_of,
    larger,
    lowest_bit,
    smaller,
    true_items,
    turns,
)
from sim.physics.pair_lists import drop_moved_pairs, list_pair
from sim.physics.proximity import (
    EDGE_EDGE,
    EDGE_SKIN,
    EDGE_TRIANGLE,
    POINT_SKIN,
    POINT_TRIANGLE,
    closest_weights,
    combine,
    shell_of,
)
from sim.physics.vectors import dot, gather, gather_fourth, length, scale, vertex_ids


@qd.func
def find_near_pairs(arrays: Arrays, team: Team) -> None:
    """List anew the pairs that come near, among those with a vertex on a new path."""
    fit_boxes(arrays, team)
    for kind in qd.static((POINT_TRIANGLE, EDGE_EDGE)):
        drop_moved_pairs(arrays, team, kind)
        _traverse(arrays, team, kind)
        barrier()


@qd.func
def find_crossings(arrays: Arrays, team: Team) -> None:
    """Add the capsule axes and edges that pass through a triangle to `Count.CROSSINGS`."""
    fit_boxes(arrays, team)
    barrier()
    _traverse(arrays, team, EDGE_TRIANGLE)


@qd.func
def _traverse(arrays: Arrays, team: Team, kind: qd.Template) -> None:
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

    queue = (team.env * LANES + team.lane) * PENDING
    queued = 0
    for turn in range(turns(end - first, team.lane)):
        group = first + turn * LANES + team.lane
        if qd.static(kind == EDGE_EDGE):
            end_other = group + 1 if self_contact else cloth_edges
        box = one_box(arrays.group_boxes, group_row(team, group), item_of(group))
        moved = arrays.group_boxes[group_row(team, group) + Box.MOVED][item_of(group)]
        first_run, end_run = first_other // GROUP, (end_other + GROUP - 1) // GROUP
        for stride in range(first_run // GROUP, (end_run + GROUP - 1) // GROUP):
            runs = overlapping(
                arrays.run_boxes, run_row(team, stride * GROUP), Box.CORNERS, box, moved
            )
            runs = runs & _bits_between(first_run - stride * GROUP, end_run - stride * GROUP)
            while runs != 0:
                start = (stride * GROUP + lowest_bit(runs)) * GROUP
                runs = runs & (runs - 1)
                near = overlapping(
                    arrays.group_boxes, group_row(team, start), Box.CORNERS, box, moved
                )
                near = near & _bits_between(first_other - start, end_other - start)
                while near != 0:
                    other = start + lowest_bit(near)
                    near = near & (near - 1)
                    queued = _visit_groups(arrays, team, kind, group, other, queue, queued)
    if qd.static(kind != EDGE_TRIANGLE and WIDTH > 1):
        _list_if_near(arrays, team, kind, queue, queued)


@qd.func
def _visit_groups(
    arrays: Arrays,
    team: Team,
    kind: qd.Template,
    group: int,
    other: int,
    queue: int,
    queued: int,
) -> int:
    """Queue two groups' candidate pairs, test those that fill a wide value, and count the rest."""
    corners = qd.static(1 if kind == POINT_TRIANGLE else 2)
    others = qd.static(2 if kind == EDGE_EDGE else 3)
    elements = team.base * ELEMENTS_PER_VERTEX
    own = box_row(team, group * GROUP)
    box = one_box(arrays.group_boxes, group_row(team, other), item_of(other))
    moved = arrays.group_boxes[group_row(team, other) + Box.MOVED][item_of(other)]
    members = overlapping(arrays.boxes, own, Box.SIZE, box, moved)
    for chunk in range(CHUNKS if members != 0 else 0):
        first = other * GROUP + chunk * WIDTH
        found = neighbours(arrays, own, members, corners, box_row(team, first), others)
        if other == group:
            found = found & WideInt([(1 << chunk + item) - 1 for item in qd.static(range(WIDTH))])
        items = true_items(found != 0)
        while items != 0:
            # One flat loop with no branch inside: nested ones are mostly mispredicted.
            item = lowest_bit(items)
            left = found[item]
            a = arrays.elements[elements + group * GROUP + lowest_bit(left)]
            b = arrays.elements[elements + first + item]
            left = left & (left - 1)
            found[item] = left
            items = qd.select(left == 0, items & (items - 1), items)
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
    return queued


@qd.func
def _bits_between(first: int, end: int) -> int:
    return (1 << qd.min(end, GROUP)) - (1 << qd.max(first, 0))


@qd.func
def _list_if_near(arrays: Arrays, team: Team, kind: qd.Template, first: int, queued: int) -> None:
    ids = [vertex_ids(arrays.pending, first, corner, team.base) for corner in qd.static(range(4))]
    a, b, c, d = [gather(arrays.path_starts, corner) for corner in qd.static(ids)]
    weights = closest_weights(kind, a, b, c, d)
    separation = combine(weights, a, b, c, d)
    distance = length(separation)
    normal = scale(1.0 / distance, separation)

    # The gap along the present normal is a lower bound of the distance on the way.
    ha, hb, hc, hd = [dot(normal, gather(arrays.path_ends, corner)) for corner in qd.static(ids)]
    later, skin = smaller(ha, hb) - larger(hc, hd), Wide(EDGE_SKIN)
    if qd.static(kind == POINT_TRIANGLE):
        # Of all the triangles around it, only the one that a point faces needs the whole skin.
        faces = weights.w1 * weights.w2 * weights.w3 < -1e-6
        later, skin = ha - larger(hb, larger(hc, hd)), qd.select(faces, Wide(POINT_SKIN), 0.0)
    radius = gather_fourth(arrays.path_starts, ids[qd.static(2 if kind == EDGE_EDGE else 0)])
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
