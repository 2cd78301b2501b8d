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
    bounded,
    greatest_item,
    highest_bit,
    item_numbers,
    item_of,
    kernel_struct,
    larger,
    least_item,
    smaller,
    true_items,
    turns,
)
from sim.physics.points import gather_twins, vertex_ids
from sim.physics.proximity import EDGE_SHELL, EDGE_SKIN, POINT_SKIN
from sim.physics.vectors import Wide3, add, choose, load, spread, store, sub

CHUNKS = GROUP // WIDTH
"""Wide values in a group."""
RUN = GROUP * GROUP
"""Elements in a run of groups, the largest thing with a box."""
_FAR = 1e9


@kernel_struct
class Bounds:
    low: Wide3
    high: Wide3
    moved: Wide
    """1 if a vertex inside is on a new path, else 0."""


@qd.func
def box_row(team: Team, element: int) -> int:
    return bounded((team.base_block * ELEMENTS_PER_VERTEX + block_of(element)) * Box.SIZE)


@qd.func
def group_row(team: Team, group: int) -> int:
    return bounded((block_of(team.base_group) + block_of(group)) * Box.CORNERS)


@qd.func
def run_row(team: Team, run: int) -> int:
    return bounded((block_of(team.base_group) + block_of(run)) * Box.CORNERS)


@qd.func
def one_box(boxes: qd.Template, row: int, item: int) -> Bounds:
    """A single box, repeated across a wide value."""
    low = Vec3([boxes[row + Box.LOW + axis][item] for axis in qd.static(range(3))])
    high = Vec3([boxes[row + Box.HIGH + axis][item] for axis in qd.static(range(3))])
    return Bounds(spread(low), spread(high), Wide(boxes[row + Box.MOVED][item]))


@qd.func
def row_of_boxes(boxes: qd.Template, row: int) -> Bounds:
    return Bounds(load(boxes, row + Box.LOW), load(boxes, row + Box.HIGH), boxes[row + Box.MOVED])


@qd.func
def overlap(a: Bounds, b: Bounds) -> Wide:
    """Whether the boxes overlap and one of them has moved."""
    # One comparison of the largest gap: a CPU would make seven comparisons one after another.
    above, below = sub(a.low, b.high), sub(b.low, a.high)
    x, y, z = larger(above.x, below.x), larger(above.y, below.y), larger(above.z, below.z)
    return larger(larger(x, y), larger(z, (0.5 - a.moved) - b.moved)) < 0.0


@qd.func
def overlapping(boxes: qd.Template, first: int, stride: int, box: Bounds) -> int:
    """A bit mask of the `GROUP` consecutive boxes that `overlap` with `box`."""
    mask = 0
    for chunk in range(CHUNKS):
        mask = mask | true_items(overlap(row_of_boxes(boxes, first + chunk * stride), box)) << chunk
    return mask


@qd.func
def neighbours(
    arrays: Arrays, first: int, members: int, corners: qd.Template, row: int, others: qd.Template
) -> WideInt:
    """For each element in a `row` of boxes, a bit mask of the `members` that `overlap` with it.

    Their group starts at row `first`. They have that many `corners`, and the row's elements have
    `others`. Pairs that share one are left out.
    """
    found, boxes = WideInt(0), row_of_boxes(arrays.boxes, row)
    while members != 0:
        member = highest_bit(members)
        members = members ^ 1 << member
        own, item = first + block_of(member) * Box.SIZE, item_of(member)
        differences = Wide(1.0)
        for mine, theirs in qd.static(qd.ndrange(corners, others)):
            vertex = arrays.boxes[own + Box.CORNERS + mine][item]
            differences = differences * (arrays.boxes[row + Box.CORNERS + theirs] - vertex)
        near = overlap(boxes, one_box(arrays.boxes, own, item)) & (differences != 0.0)
        found = found | qd.select(near, WideInt(1 << member), 0)
    return found


@qd.func
def union(a: Bounds, b: Bounds) -> Bounds:
    return Bounds(
        Wide3(smaller(a.low.x, b.low.x), smaller(a.low.y, b.low.y), smaller(a.low.z, b.low.z)),
        Wide3(larger(a.high.x, b.high.x), larger(a.high.y, b.high.y), larger(a.high.z, b.high.z)),
        larger(a.moved, b.moved),
    )


@qd.func
def empty_box() -> Bounds:
    return Bounds(spread(Vec3(_FAR)), spread(Vec3(-_FAR)), Wide(0.0))


@qd.func
def empty_unless(used: qd.Template, box: Bounds) -> Bounds:
    low, high = choose(used, box.low, empty_box().low), choose(used, box.high, empty_box().high)
    return Bounds(low, high, qd.select(used, box.moved, 0.0))


@qd.func
def outer_box(inner: Bounds) -> Bounds:
    """The box round all items, repeated across a wide value."""
    low = Vec3(least_item(inner.low.x), least_item(inner.low.y), least_item(inner.low.z))
    high = Vec3(
        greatest_item(inner.high.x), greatest_item(inner.high.y), greatest_item(inner.high.z)
    )
    return Bounds(spread(low), spread(high), Wide(greatest_item(inner.moved)))


@qd.func
def _store_one_box(boxes: qd.Template, row: int, item: int, box: Bounds) -> None:
    columns = [box.low.x, box.low.y, box.low.z, box.high.x, box.high.y, box.high.z, box.moved]
    for column in qd.static(range(Box.CORNERS)):
        boxes[row + column][item] = columns[column][0]


@qd.func
def _fit_groups(
    arrays: Arrays, team: Team, first: int, end: int, corners: qd.Template, margin: float
) -> None:
    """Fit the groups of elements `first` up to `end`, which have that many `corners`."""
    thickness = setting(arrays, team, Setting.THICKNESS)
    for turn in range(turns((end - first) // GROUP, team.lane)):
        group = first // GROUP + turn * LANES + team.lane
        whole = empty_box()
        for chunk in range(CHUNKS):
            element = group * GROUP + chunk * WIDTH
            row = box_row(team, element)
            slot = team.base_group * GROUP + element
            box, radius = empty_box(), Wide(0.0)
            for corner in qd.static(range(corners)):
                path = gather_twins(
                    arrays.path_starts,
                    arrays.path_ends,
                    vertex_ids(arrays.elements, slot, corner, team.base),
                )
                moved, radius = path.second_fourth, path.first_fourth
                box = union(box, Bounds(path.first, path.first, moved))
                box = union(box, Bounds(path.second, path.second, moved))
            if qd.static(corners < 3):
                reach = margin + qd.select(radius > 0.0, radius + thickness, 0.0)
                shell = Wide3(reach, reach, reach)
                box = Bounds(sub(box.low, shell), add(box.high, shell), box.moved)
            used = arrays.boxes[row + Box.CORNERS] != arrays.boxes[row + Box.CORNERS + 1]
            box = empty_unless(used, box)
            store(arrays.boxes, row + Box.LOW, box.low)
            store(arrays.boxes, row + Box.HIGH, box.high)
            arrays.boxes[row + Box.MOVED] = box.moved
            whole = union(whole, box)
        _store_one_box(arrays.group_boxes, group_row(team, group), item_of(group), outer_box(whole))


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
        whole = empty_box()
        for chunk in range(CHUNKS):
            first = run * GROUP + chunk * WIDTH
            groups = row_of_boxes(arrays.group_boxes, group_row(team, first))
            whole = union(whole, empty_unless(item_numbers() < float(end // GROUP - first), groups))
        _store_one_box(arrays.run_boxes, run_row(team, run), item_of(run), outer_box(whole))
