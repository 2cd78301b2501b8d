"""Lists the pairs of elements that may touch soon, and counts those that cross."""

import quadrants as qd

from sim.physics.arrays import ELEMENTS_PER_VERTEX, QUEUE, Arrays, Team, count
from sim.physics.boxes import (
    CHUNKS,
    box_row,
    empty_unless,
    fit_boxes,
    group_row,
    neighbours,
    one_box,
    outer_box,
    overlap,
    overlapping,
    row_of_boxes,
    run_row,
)
from sim.physics.candidates import count_crossing, list_if_near
from sim.physics.columns import BODY_EDGES, BODY_POINTS, GROUP, Box, Count
from sim.physics.lanes import (
    LANES,
    WIDTH,
    Corners,
    WideInt,
    barrier,
    block_of,
    blocks,
    highest_bit,
    item_numbers,
    item_of,
    true_items,
    turns,
)
from sim.physics.pair_lists import drop_moved_pairs
from sim.physics.proximity import EDGE_EDGE, EDGE_TRIANGLE, POINT_TRIANGLE
from sim.physics.queues import (
    ELEMENT_QUEUE,
    GROUP_QUEUE,
    MEMBER_QUEUE,
    PAIR_QUEUE,
    append,
    drop_empty,
    first_cursor,
    neighbours_slot,
    next_cursor,
    queue_start,
    read_cursor,
)

_FULL = GROUP * WIDTH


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
def _bits_between(first: int, end: int) -> int:
    return (1 << qd.min(end, GROUP)) - (1 << qd.max(first, 0))


@qd.func
def _traverse(arrays: Arrays, team: Team, kind: qd.Template) -> None:
    """Test every two elements of a kind whose boxes overlap, `WIDTH` groups against each run."""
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

    waiting = 0
    for turn in range(turns(blocks(end) - block_of(first), team.lane)):
        own = (block_of(first) + turn * LANES + team.lane) * WIDTH
        if qd.static(kind == EDGE_EDGE):
            end_other = qd.min(own + WIDTH, end) if self_contact else cloth_edges
        used = (item_numbers() >= float(first - own)) & (item_numbers() < float(end - own))
        groups = empty_unless(used, row_of_boxes(arrays.group_boxes, group_row(team, own)))
        box = outer_box(groups)
        first_run, end_run = first_other // GROUP, (end_other + GROUP - 1) // GROUP
        for stride in range(first_run // GROUP, (end_run + GROUP - 1) // GROUP):
            runs = overlapping(arrays.run_boxes, run_row(team, stride * GROUP), Box.CORNERS, box)
            runs = runs & _bits_between(first_run - stride * GROUP, end_run - stride * GROUP)
            while runs != 0:
                start = (stride * GROUP + highest_bit(runs)) * GROUP
                runs = runs ^ 1 << highest_bit(runs)
                near = overlapping(arrays.group_boxes, group_row(team, start), Box.CORNERS, box)
                near = near & _bits_between(first_other - start, end_other - start)
                queued = queue_start(team, GROUP_QUEUE)
                while near != 0:
                    other = start + highest_bit(near)
                    near = near ^ 1 << highest_bit(near)
                    other_box = one_box(arrays.group_boxes, group_row(team, other), item_of(other))
                    mask = true_items(overlap(groups, other_box))
                    if qd.static(kind == EDGE_EDGE):
                        mask = mask & _bits_between(other - own, WIDTH)
                    queued = append(arrays, queued, other, own, mask)
                queued = _find_members(arrays, team, drop_empty(arrays, team, GROUP_QUEUE, queued))
                waiting = _find_elements(arrays, team, kind, queued, waiting)
    if qd.static(kind != EDGE_TRIANGLE and WIDTH > 1):
        list_if_near(arrays, team, kind, queue_start(team, PAIR_QUEUE), waiting)


@qd.func
def _find_members(arrays: Arrays, team: Team, end: int) -> int:
    """For each two queued groups, queue the members of one that overlap the other's box."""
    at, queued = first_cursor(arrays, team, GROUP_QUEUE), queue_start(team, MEMBER_QUEUE)
    while at.slot < end:
        other, group = read_cursor(arrays, at)
        at = next_cursor(arrays, at)
        box = one_box(arrays.group_boxes, group_row(team, other), item_of(other))
        members = overlapping(arrays.boxes, box_row(team, group * GROUP), Box.SIZE, box)
        queued = append(arrays, queued, other, group * GROUP, members)
    return drop_empty(arrays, team, MEMBER_QUEUE, queued)


@qd.func
def _find_elements(arrays: Arrays, team: Team, kind: qd.Template, end: int, waiting: int) -> int:
    """Test the queued members against the other group's elements. Returns `waiting` anew."""
    corners = qd.static(1 if kind == POINT_TRIANGLE else 2)
    others = qd.static(2 if kind == EDGE_EDGE else 3)
    slot, room = queue_start(team, MEMBER_QUEUE), queue_start(team, ELEMENT_QUEUE) + _FULL
    while slot < end:
        queued = queue_start(team, ELEMENT_QUEUE)
        while (slot < end) & (queued + CHUNKS <= room):
            other, own, members = [arrays.queues[slot][at] for at in qd.static(range(3))]
            slot += 1
            for chunk in range(CHUNKS):
                first = other * GROUP + chunk * WIDTH
                found = neighbours(
                    arrays, box_row(team, own), members, corners, box_row(team, first), others
                )
                if qd.static(kind == EDGE_EDGE):
                    later = WideInt([-2 << chunk + item for item in qd.static(range(WIDTH))])
                    found = found & (later | -int(own != other * GROUP))
                arrays.neighbours[neighbours_slot(team, queued)] = found
                queued = append(arrays, queued, own, first, true_items(found != 0))
        queued = drop_empty(arrays, team, ELEMENT_QUEUE, queued)
        waiting = _test_pairs(arrays, team, kind, queued, waiting)
    return waiting


@qd.func
def _test_pairs(arrays: Arrays, team: Team, kind: qd.Template, end: int, waiting: int) -> int:
    """Test the queued elements' pairs, and return how many are `waiting` to fill a wide value."""
    elements, pairs = team.base * ELEMENTS_PER_VERTEX, queue_start(team, PAIR_QUEUE)
    at = first_cursor(arrays, team, ELEMENT_QUEUE)
    while at.slot < end:
        while (at.slot < end) & (waiting + GROUP <= QUEUE):
            own, other = read_cursor(arrays, at)
            masks = neighbours_slot(team, arrays.queues[at.slot][3])
            members = arrays.neighbours[masks][item_of(other)]
            at = next_cursor(arrays, at)
            b = arrays.elements[elements + other]
            while members != 0:
                a = arrays.elements[elements + own + highest_bit(members)]
                members = members ^ 1 << highest_bit(members)
                if qd.static(kind == EDGE_TRIANGLE):
                    count_crossing(arrays, team, a, b)
                elif qd.static(kind == EDGE_EDGE):
                    arrays.queues[pairs + waiting] = Corners(a[0], a[1], b[0], b[1])
                    waiting += 1
                else:
                    arrays.queues[pairs + waiting] = Corners(a[0], b[0], b[1], b[2])
                    waiting += 1
        if qd.static(kind != EDGE_TRIANGLE):
            while waiting >= WIDTH:
                waiting -= WIDTH
                list_if_near(arrays, team, kind, pairs + waiting, WIDTH)
    return waiting
