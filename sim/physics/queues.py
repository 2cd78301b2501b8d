"""Each lane's queues, through which the search narrows from groups to pairs of elements.

An entry is one thing, the first of several others, a bit mask of those that it overlaps, and the
slot at which it was appended. With them no branch waits for a test of boxes: a CPU would often
mispredict it, and learn of that late. Only the last queue differs: it holds each pair's corners.
"""

import quadrants as qd

from sim.physics.arrays import QUEUE, QUEUES, Arrays, Team
from sim.physics.lanes import LANES, Corners, bounded, highest_bit, kernel_struct

GROUP_QUEUE, MEMBER_QUEUE, ELEMENT_QUEUE, PAIR_QUEUE = range(QUEUES)


@kernel_struct
class Cursor:
    """An entry of a queue, and what is left of its mask."""

    slot: qd.i32
    bits: qd.i32


@qd.func
def queue_start(team: Team, which: int) -> int:
    return bounded(((team.env * LANES + team.lane) * QUEUES + which) * QUEUE)


@qd.func
def first_cursor(arrays: Arrays, team: Team, which: int) -> Cursor:
    return Cursor(queue_start(team, which), arrays.queues[queue_start(team, which)][2])


@qd.func
def read_cursor(arrays: Arrays, at: Cursor) -> list:
    """The entry's one thing, and the next of the others."""
    return [arrays.queues[at.slot][0], arrays.queues[at.slot][1] + highest_bit(at.bits)]


@qd.func
def next_cursor(arrays: Arrays, at: Cursor) -> Cursor:
    rest = at.bits ^ 1 << highest_bit(at.bits)
    spent = (rest - 1) >> 31  # All ones or all zeros: LLVM would make a branch of a comparison.
    return Cursor(at.slot - spent, rest | (arrays.queues[at.slot + 1][2] & spent))


@qd.func
def append(arrays: Arrays, end: int, one: int, first: int, mask: int) -> int:
    """Add an entry to a queue, and return the queue's new `end`."""
    arrays.queues[end] = Corners(one, first, mask, end)
    return end + 1


@qd.func
def drop_empty(arrays: Arrays, team: Team, which: int, end: int) -> int:
    """Close up the entries that have a mask, and return the queue's new `end`."""
    kept = queue_start(team, which)
    for slot in range(queue_start(team, which), end):
        entry = arrays.queues[slot]
        arrays.queues[kept] = entry
        kept -= -entry[2] >> 31
    return kept


@qd.func
def neighbours_slot(team: Team, slot: int) -> int:
    """Where the masks are kept that belong to the entry appended at a `slot` of `ELEMENT_QUEUE`."""
    return (team.env * LANES + team.lane) * QUEUE + slot - queue_start(team, ELEMENT_QUEUE)
