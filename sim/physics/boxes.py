"""Bounding boxes of elements and of groups of them, and the overlap tests between those."""

import quadrants as qd

from sim.physics.arrays import ELEMENTS_PER_VERTEX, Arrays, Team, count, setting
from sim.physics.columns import GROUP, Box, Count, Setting
from sim.physics.lanes import (
    LANES,
    WIDTH,
    Vec3,
    Wide,
    WideInt,
    larger,
    least_item,
    lowest_bit,
    smaller,
    true_items,
    turns,
)
from sim.physics.proximity import EDGE_SHELL, EDGE_SKIN, POINT_SKIN
from sim.physics.vectors import Wide3, add, choose, gather4, load, spread, store, sub, vertex_ids

CHUNKS = GROUP // WIDTH
"""Wide values in a group."""
_FAR = 1e9


@qd.dataclass
class Bounds:
    low: Wide3
    high: Wide3


@qd.func
def box_row(team: Team, element: int) -> int:
    return (team.base_block * ELEMENTS_PER_VERTEX + element // WIDTH) * Box.SIZE


@qd.func
def group_row(team: Team, group: int) -> int:
    return (team.base_block * ELEMENTS_PER_VERTEX // GROUP + group // WIDTH) * Box.CORNERS


@qd.func
def one_box(boxes: qd.template(), row: int, item: int) -> Bounds:
    """A single box, repeated across a wide value."""
    low = Vec3([boxes[row + Box.LOW + axis][item] for axis in qd.static(range(3))])
    high = Vec3([boxes[row + Box.HIGH + axis][item] for axis in qd.static(range(3))])
    return Bounds(spread(low), spread(high))


@qd.func
def _needs_test(boxes: qd.template(), row: int, box: Bounds, moved: float) -> Wide:
    """Which boxes overlap `box`, leaving out the pairs of which neither has moved."""
    low, high = load(boxes, row + Box.LOW), load(boxes, row + Box.HIGH)
    return (
        ((low.x < box.high.x) & (low.y < box.high.y) & (low.z < box.high.z))
        & ((high.x > box.low.x) & (high.y > box.low.y) & (high.z > box.low.z))
        & (boxes[row + Box.MOVED] + moved > 0.0)
    )


@qd.func
def overlapping(boxes: qd.template(), row: int, stride: int, box: Bounds, moved: float) -> int:
    """A bit mask of those among `GROUP` consecutive boxes that need a test against `box`."""
    mask = 0
    for chunk in range(CHUNKS):
        mask = mask | true_items(_needs_test(boxes, row + chunk * stride, box, moved)) << chunk
    return mask


@qd.func
def neighbours(
    arrays: Arrays,
    team: Team,
    group: int,
    members: int,
    corners: qd.template(),
    row: int,
    others: qd.template(),
) -> WideInt:
    """For each element of a row of boxes, which `members` of `group` need a test against it.

    The members have that many `corners` and the row's elements `others`; none may be shared.
    """
    found = WideInt(0)
    while members != 0:
        member = lowest_bit(members)
        members = members & (members - 1)
        own, item = box_row(team, group * GROUP + member), member % WIDTH
        moved = arrays.boxes[own + Box.MOVED][item]
        near = _needs_test(arrays.boxes, row, one_box(arrays.boxes, own, item), moved)
        for mine, theirs in qd.static(qd.ndrange(corners, others)):
            vertex = arrays.boxes[own + Box.CORNERS + mine][item]
            near = near & (arrays.boxes[row + Box.CORNERS + theirs] != vertex)
        found = qd.select(near, found | (1 << member), found)
    return found


@qd.func
def _union(a: Bounds, b: Bounds) -> Bounds:
    return Bounds(
        Wide3(smaller(a.low.x, b.low.x), smaller(a.low.y, b.low.y), smaller(a.low.z, b.low.z)),
        Wide3(larger(a.high.x, b.high.x), larger(a.high.y, b.high.y), larger(a.high.z, b.high.z)),
    )


@qd.func
def fit_boxes(arrays: Arrays, team: Team) -> None:
    """Bound every element's path, with its contact shell, and note whether the path is new."""
    first_edge = count(arrays, team, Count.FIRST_EDGE)
    first_triangle = count(arrays, team, Count.FIRST_TRIANGLE)
    thickness = setting(arrays, team, Setting.THICKNESS)
    empty = Bounds(spread(Vec3(_FAR)), spread(Vec3(-_FAR)))
    for turn in range(turns(count(arrays, team, Count.ELEMENTS) // GROUP, team.lane)):
        group = turn * LANES + team.lane
        corners, margin = 3, 0.0
        if group * GROUP < first_edge:
            corners, margin = 1, (1.0 + POINT_SKIN) * thickness
        elif group * GROUP < first_triangle:
            corners, margin = 2, 0.5 * (EDGE_SHELL + EDGE_SKIN) * thickness
        whole, any_moved = empty, Wide(0.0)
        for chunk in range(CHUNKS):
            row = box_row(team, group * GROUP + chunk * WIDTH)
            element = (team.base_block * ELEMENTS_PER_VERTEX + group * CHUNKS + chunk) * WIDTH
            box, radius, moved = empty, Wide(0.0), Wide(0.0)
            for corner in range(corners):
                ids = vertex_ids(arrays.elements, element, corner, team.base)
                start, radius = gather4(arrays.path_starts, ids)
                end, is_new = gather4(arrays.path_ends, ids)
                box = _union(box, _union(Bounds(start, start), Bounds(end, end)))
                moved = larger(moved, is_new)
            reach = margin + qd.select(radius > 0.0, radius + thickness, 0.0)
            used = arrays.boxes[row + Box.CORNERS] != arrays.boxes[row + Box.CORNERS + 1]
            box.low = choose(used, sub(box.low, Wide3(reach, reach, reach)), empty.low)
            box.high = choose(used, add(box.high, Wide3(reach, reach, reach)), empty.high)
            store(arrays.boxes, row + Box.LOW, box.low)
            store(arrays.boxes, row + Box.HIGH, box.high)
            arrays.boxes[row + Box.MOVED] = moved
            whole, any_moved = _union(whole, box), larger(any_moved, qd.select(used, moved, 0.0))
        row, item = group_row(team, group), group % WIDTH
        arrays.group_boxes[row + Box.LOW][item] = least_item(whole.low.x)
        arrays.group_boxes[row + Box.LOW + 1][item] = least_item(whole.low.y)
        arrays.group_boxes[row + Box.LOW + 2][item] = least_item(whole.low.z)
        arrays.group_boxes[row + Box.HIGH][item] = -least_item(0.0 - whole.high.x)
        arrays.group_boxes[row + Box.HIGH + 1][item] = -least_item(0.0 - whole.high.y)
        arrays.group_boxes[row + Box.HIGH + 2][item] = -least_item(0.0 - whole.high.z)
        arrays.group_boxes[row + Box.MOVED][item] = -least_item(0.0 - any_moved)
