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
    barrier,
    block_of,
    greatest_item,
    item_numbers,
    item_of,
    kernel_struct,
    larger,
    least_item,
    lowest_bit,
    smaller,
    true_items,
    turns,
)
from sim.physics.proximity import EDGE_SHELL, EDGE_SKIN, POINT_SKIN
from sim.physics.vectors import (
    Wide3,
    add,
    choose,
    gather,
    gather_fourth,
    load,
    spread,
    store,
    sub,
    vertex_ids,
)

CHUNKS = GROUP // WIDTH
"""Wide values in a group."""
RUN = GROUP * GROUP
"""Elements in a run of groups, the largest thing with a box."""
_FAR = 1e9


@kernel_struct
class Bounds:
    low: Wide3
    high: Wide3


@qd.func
def box_row(team: Team, element: int) -> int:
    return (team.base_block * ELEMENTS_PER_VERTEX + block_of(element)) * Box.SIZE


@qd.func
def group_row(team: Team, group: int) -> int:
    return (block_of(team.base_group) + block_of(group)) * Box.CORNERS


@qd.func
def run_row(team: Team, run: int) -> int:
    return (block_of(team.base_group) + block_of(run)) * Box.CORNERS


@qd.func
def one_box(boxes: qd.Template, row: int, item: int) -> Bounds:
    """A single box, repeated across a wide value."""
    low = Vec3([boxes[row + Box.LOW + axis][item] for axis in qd.static(range(3))])
    high = Vec3([boxes[row + Box.HIGH + axis][item] for axis in qd.static(range(3))])
    return Bounds(spread(low), spread(high))


@qd.func
def _overlap(a: Bounds, b: Bounds) -> Wide:
    below = (a.low.x < b.high.x) & (a.low.y < b.high.y) & (a.low.z < b.high.z)
    return below & (a.high.x > b.low.x) & (a.high.y > b.low.y) & (a.high.z > b.low.z)


@qd.func
def _row_of_boxes(boxes: qd.Template, row: int) -> Bounds:
    return Bounds(load(boxes, row + Box.LOW), load(boxes, row + Box.HIGH))


@qd.func
def overlapping(boxes: qd.Template, first: int, stride: int, box: Bounds, moved: float) -> int:
    """A bit mask of the `GROUP` consecutive boxes that overlap `box`, unless neither has moved."""
    mask = 0
    for chunk in range(CHUNKS):
        row = first + chunk * stride
        near = _overlap(_row_of_boxes(boxes, row), box) & (boxes[row + Box.MOVED] + moved > 0.0)
        mask = mask | true_items(near) << chunk
    return mask


@qd.func
def neighbours(
    arrays: Arrays,
    first: int,
    members: int,
    corners: qd.Template,
    row: int,
    others: qd.Template,
) -> WideInt:
    """For each element in a `row` of boxes, a bit mask of the `members` to test it against.

    Their group starts at row `first`. They have that many `corners`, and the row's elements have
    `others`. Pairs that share one are left out, as are those of which neither has moved.
    """
    found, boxes, movers = WideInt(0), _row_of_boxes(arrays.boxes, row), 0
    while members != 0:
        member = lowest_bit(members)
        members = members & (members - 1)
        own, item = first + block_of(member) * Box.SIZE, item_of(member)
        near = _overlap(boxes, one_box(arrays.boxes, own, item))
        for mine, theirs in qd.static(qd.ndrange(corners, others)):
            vertex = arrays.boxes[own + Box.CORNERS + mine][item]
            near = near & (arrays.boxes[row + Box.CORNERS + theirs] != vertex)
        found = found | qd.select(near, WideInt(1 << member), 0)
        movers = movers | int(arrays.boxes[own + Box.MOVED][item]) << member
    return qd.select(arrays.boxes[row + Box.MOVED] > 0.0, found, found & movers)


@qd.func
def _union(a: Bounds, b: Bounds) -> Bounds:
    return Bounds(
        Wide3(smaller(a.low.x, b.low.x), smaller(a.low.y, b.low.y), smaller(a.low.z, b.low.z)),
        Wide3(larger(a.high.x, b.high.x), larger(a.high.y, b.high.y), larger(a.high.z, b.high.z)),
    )


@qd.func
def _empty() -> Bounds:
    return Bounds(spread(Vec3(_FAR)), spread(Vec3(-_FAR)))


@qd.func
def _store_outer_box(boxes: qd.Template, row: int, item: int, inner: Bounds, moved: Wide) -> None:
    lows = [inner.low.x, inner.low.y, inner.low.z]
    highs = [inner.high.x, inner.high.y, inner.high.z, moved]
    for column in qd.static(range(3)):
        boxes[row + Box.LOW + column][item] = least_item(lows[column])
    for column in qd.static(range(4)):
        boxes[row + Box.HIGH + column][item] = greatest_item(highs[column])


@qd.func
def _fit_groups(
    arrays: Arrays, team: Team, first: int, end: int, corners: qd.Template, margin: float
) -> None:
    """Fit the groups of elements `first` up to `end`, which have that many `corners`."""
    thickness = setting(arrays, team, Setting.THICKNESS)
    for turn in range(turns((end - first) // GROUP, team.lane)):
        group = first // GROUP + turn * LANES + team.lane
        whole, any_moved = _empty(), Wide(0.0)
        for chunk in range(CHUNKS):
            element = group * GROUP + chunk * WIDTH
            row = box_row(team, element)
            ids = [
                vertex_ids(arrays.elements, team.base_group * GROUP + element, corner, team.base)
                for corner in qd.static(range(corners))
            ]
            starts = [gather(arrays.path_starts, corner) for corner in qd.static(ids)]
            ends = [gather(arrays.path_ends, corner) for corner in qd.static(ids)]
            box, moved = _empty(), Wide(0.0)
            for at in qd.static(range(corners)):
                box = _union(
                    box, _union(Bounds(starts[at], starts[at]), Bounds(ends[at], ends[at]))
                )
                moved = larger(moved, gather_fourth(arrays.path_ends, ids[at]))
            used = arrays.boxes[row + Box.CORNERS] != arrays.boxes[row + Box.CORNERS + 1]
            if qd.static(corners < 3):
                radius = gather_fourth(arrays.path_starts, ids[0])
                reach = margin + qd.select(radius > 0.0, radius + thickness, 0.0)
                box = Bounds(
                    sub(box.low, Wide3(reach, reach, reach)),
                    add(box.high, Wide3(reach, reach, reach)),
                )
            box = Bounds(choose(used, box.low, _empty().low), choose(used, box.high, _empty().high))
            store(arrays.boxes, row + Box.LOW, box.low)
            store(arrays.boxes, row + Box.HIGH, box.high)
            arrays.boxes[row + Box.MOVED] = moved
            whole, any_moved = _union(whole, box), larger(any_moved, qd.select(used, moved, 0.0))
        _store_outer_box(
            arrays.group_boxes, group_row(team, group), item_of(group), whole, any_moved
        )


@qd.func
def fit_boxes(arrays: Arrays, team: Team) -> None:
    """Bound every element's path, with its contact shell, and note whether the path is new."""
    edges, triangles = (
        count(arrays, team, Count.FIRST_EDGE),
        count(arrays, team, Count.FIRST_TRIANGLE),
    )
    end, thickness = count(arrays, team, Count.ELEMENTS), setting(arrays, team, Setting.THICKNESS)
    _fit_groups(arrays, team, 0, edges, 1, (1.0 + POINT_SKIN) * thickness)
    _fit_groups(arrays, team, edges, triangles, 2, 0.5 * (EDGE_SHELL + EDGE_SKIN) * thickness)
    _fit_groups(arrays, team, triangles, end, 3, 0.0)
    barrier()
    for turn in range(turns((end + RUN - 1) // RUN, team.lane)):
        run = turn * LANES + team.lane
        whole, any_moved = _empty(), Wide(0.0)
        for chunk in range(CHUNKS):
            row = group_row(team, run * GROUP + chunk * WIDTH)
            used = item_numbers() < float(end // GROUP - run * GROUP - chunk * WIDTH)
            low, high = (
                load(arrays.group_boxes, row + Box.LOW),
                load(arrays.group_boxes, row + Box.HIGH),
            )
            whole = _union(
                whole, Bounds(choose(used, low, whole.low), choose(used, high, whole.high))
            )
            any_moved = larger(any_moved, qd.select(used, arrays.group_boxes[row + Box.MOVED], 0.0))
        _store_outer_box(arrays.run_boxes, run_row(team, run), item_of(run), whole, any_moved)
