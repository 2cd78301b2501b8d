"""Bounding boxes of elements and of groups of them, and the overlap tests between those."""

import quadrants as qd

from sim.physics.arrays import ELEMENTS_PER_VERTEX, Arrays, Team, count, setting
from sim.physics.columns import GROUP, Box, Count, Setting
from sim.physics.lanes import (
    LANES,
    WIDTH,
    Vec3,
    Wide,
    larger,
    least_item,
    smaller,
    true_items,
    turns,
)
from sim.physics.proximity import EDGE_SHELL
from sim.physics.vectors import Wide3, add, choose, gather, gather_axis, load, spread, store, sub, vertex_ids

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
def overlaps(boxes: qd.template(), row: int, box: Bounds) -> Wide:
    low, high = load(boxes, row + Box.LOW), load(boxes, row + Box.HIGH)
    return (
        (low.x < box.high.x)
        & (low.y < box.high.y)
        & (low.z < box.high.z)
        & (high.x > box.low.x)
        & (high.y > box.low.y)
        & (high.z > box.low.z)
    )


@qd.func
def overlapping(boxes: qd.template(), row: int, stride: int, box: Bounds) -> int:
    """A bit mask of those among `GROUP` consecutive boxes that overlap `box`."""
    mask = 0
    for chunk in range(CHUNKS):
        mask = mask | true_items(overlaps(boxes, row + chunk * stride, box)) << chunk
    return mask


@qd.func
def _union(a: Bounds, b: Bounds) -> Bounds:
    return Bounds(
        Wide3(smaller(a.low.x, b.low.x), smaller(a.low.y, b.low.y), smaller(a.low.z, b.low.z)),
        Wide3(larger(a.high.x, b.high.x), larger(a.high.y, b.high.y), larger(a.high.z, b.high.z)),
    )


@qd.func
def fit_boxes(arrays: Arrays, team: Team, skin: float) -> None:
    """Bound every element on its way from `positions` to `lookahead`, with its contact shell."""
    first_edge = count(arrays, team, Count.FIRST_EDGE)
    first_triangle = count(arrays, team, Count.FIRST_TRIANGLE)
    thickness = setting(arrays, team, Setting.THICKNESS)
    empty = Bounds(spread(Vec3(_FAR)), spread(Vec3(-_FAR)))
    for turn in range(turns(count(arrays, team, Count.ELEMENTS) // GROUP, team.lane)):
        group = turn * LANES + team.lane
        corners, margin = 3, 0.0
        if group * GROUP < first_edge:
            corners, margin = 1, thickness + skin
        elif group * GROUP < first_triangle:
            corners, margin = 2, 0.5 * (EDGE_SHELL * thickness + skin)
        whole = empty
        for chunk in range(CHUNKS):
            row = box_row(team, group * GROUP + chunk * WIDTH)
            element = team.base * ELEMENTS_PER_VERTEX + group * GROUP + chunk * WIDTH
            box, radius = empty, Wide(0.0)
            for corner in range(corners):
                ids = vertex_ids(arrays.elements, element, corner, team.base)
                now, then = gather(arrays.positions, ids), gather(arrays.lookahead, ids)
                box = _union(box, _union(Bounds(now, now), Bounds(then, then)))
                radius = gather_axis(arrays.positions, ids, 3)
            reach = margin + qd.select(radius > 0.0, radius + (1.0 - EDGE_SHELL) * thickness, 0.0)
            used = arrays.boxes[row + Box.CORNERS] != arrays.boxes[row + Box.CORNERS + 1]
            box.low = choose(used, sub(box.low, Wide3(reach, reach, reach)), empty.low)
            box.high = choose(used, add(box.high, Wide3(reach, reach, reach)), empty.high)
            store(arrays.boxes, row + Box.LOW, box.low)
            store(arrays.boxes, row + Box.HIGH, box.high)
            whole = _union(whole, box)
        row, item = group_row(team, group), group % WIDTH
        arrays.group_boxes[row + Box.LOW][item] = least_item(whole.low.x)
        arrays.group_boxes[row + Box.LOW + 1][item] = least_item(whole.low.y)
        arrays.group_boxes[row + Box.LOW + 2][item] = least_item(whole.low.z)
        arrays.group_boxes[row + Box.HIGH][item] = -least_item(0.0 - whole.high.x)
        arrays.group_boxes[row + Box.HIGH + 1][item] = -least_item(0.0 - whole.high.y)
        arrays.group_boxes[row + Box.HIGH + 2][item] = -least_item(0.0 - whole.high.z)


@qd.func
def neighbours(
    arrays: Arrays, team: Team, element: int, corners: qd.template(), group: int, others: qd.template()
) -> int:
    """A bit mask of the elements in `group` that overlap `element` and share no vertex with it.

    `element` has that many `corners`, and those of the group have `others`.
    """
    row, item = box_row(team, element), element % WIDTH
    box = one_box(arrays.boxes, row, item)
    mask = 0
    for chunk in range(CHUNKS):
        other = box_row(team, group * GROUP + chunk * WIDTH)
        found = overlaps(arrays.boxes, other, box)
        for mine, theirs in qd.static(qd.ndrange(corners, others)):
            vertex = arrays.boxes[row + Box.CORNERS + mine][item]
            found = found & (arrays.boxes[other + Box.CORNERS + theirs] != vertex)
        mask = mask | true_items(found) << chunk
    return mask
