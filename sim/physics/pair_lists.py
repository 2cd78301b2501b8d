"""The lists of near pairs. A pair that is dropped and found again keeps its side and friction."""

import quadrants as qd

from sim.physics.arrays import Arrays, Team, count, counter, flag
from sim.physics.columns import (
    LOADED_PER_VERTEX,
    MEMORIES_PER_VERTEX,
    PAIRS_PER_VERTEX,
    Count,
    Fault,
    Pair,
)
from sim.physics.lanes import (
    LANES,
    WIDTH,
    Corners,
    Vec4,
    Wide,
    barrier,
    block_of,
    blocks,
    claim,
    exchange,
    highest_bit,
    item_numbers,
    item_of,
    true_items,
    turns,
)
from sim.physics.points import gather_axis, vertex_ids
from sim.physics.vectors import dot, load

_DROPPED = 2.0
"""Marks a pair in the place of its normal's x."""


@qd.func
def first_pair(team: Team, kind: int) -> int:
    """The block at which an environment's list of one kind of pair starts."""
    return PAIRS_PER_VERTEX * (2 * team.base_block + kind * (block_of(team.capacity)))


@qd.func
def _bucket_count(team: Team) -> int:
    return 1 << (32 - qd.math.clz(team.capacity))


@qd.func
def _bucket(team: Team, corners: Corners) -> int:
    mixed = corners[0] * 7 + corners[1] * 1031 + corners[2] * 131 + corners[3] * 8191
    return 2 * MEMORIES_PER_VERTEX * team.base + (mixed & (_bucket_count(team) - 1))


@qd.func
def _link(team: Team, memory: int) -> int:
    return MEMORIES_PER_VERTEX * (team.base + team.capacity) + memory


@qd.func
def _normal(arrays: Arrays, block: int, item: int) -> Vec4:
    x, y, z = [arrays.pair_normals[3 * block + axis][item] for axis in qd.static(range(3))]
    return Vec4(x, y, z, 0.0)


@qd.func
def _shear_and_push(arrays: Arrays, block: int, item: int) -> Vec4:
    row = block * Pair.SIZE
    return Vec4([arrays.pairs[row + column][item] for column in qd.static(range(Pair.SIZE))])


@qd.func
def _write(arrays: Arrays, pair: int, corners: Corners, normal: Vec4, shear_and_push: Vec4) -> None:
    arrays.pair_corners[pair] = corners
    for axis in qd.static(range(3)):
        arrays.pair_normals[3 * block_of(pair) + axis][item_of(pair)] = normal[axis]
    for column in qd.static(range(Pair.SIZE)):
        arrays.pairs[block_of(pair) * Pair.SIZE + column][item_of(pair)] = shear_and_push[column]


@qd.func
def drop_moved_pairs(arrays: Arrays, team: Team, kind: int) -> None:
    """Take the pairs with a vertex on a new path off their list, remembering those that touch."""
    for turn in range(turns(_bucket_count(team), team.lane)):
        arrays.memory_links[2 * MEMORIES_PER_VERTEX * team.base + turn * LANES + team.lane] = -1
    if team.lane == 0:
        for column in qd.static((Count.MEMORIES, Count.DROPPED, Count.HOLES, Count.FILLED)):
            arrays.counts[counter(team, column)] = 0
    pairs = count(arrays, team, Count.PAIRS + kind)
    barrier()
    for turn in range(turns(blocks(pairs), team.lane)):
        block = turn * LANES + team.lane
        listed = item_numbers() < float(pairs - block * WIDTH)
        block += first_pair(team, kind)
        moved = Wide(0.0)
        for corner in range(4):
            moved = moved + gather_axis(
                arrays.path_ends,
                vertex_ids(arrays.pair_corners, block * WIDTH, corner, team.base),
                3,
            )
        dropped = listed & (moved > 0.0)
        claim(arrays.counts, counter(team, Count.DROPPED), qd.math.popcnt(true_items(dropped)))
        normal = load(arrays.pair_normals, 3 * block)
        _remember(arrays, team, block, true_items(dropped & (dot(normal, normal) > 0.5)))
        arrays.pair_normals[3 * block] = qd.select(dropped, _DROPPED, normal.x)
    barrier()
    kept = pairs - count(arrays, team, Count.DROPPED)
    _fill_holes(arrays, team, first_pair(team, kind), kept, pairs)
    if team.lane == 0:
        arrays.counts[counter(team, Count.PAIRS + kind)] = kept
    barrier()


@qd.func
def _remember(arrays: Arrays, team: Team, block: int, items: int) -> None:
    memory = claim(arrays.counts, counter(team, Count.MEMORIES), qd.math.popcnt(items))
    if memory + qd.math.popcnt(items) > MEMORIES_PER_VERTEX * count(arrays, team, Count.VERTICES):
        flag(arrays, team, Fault.OVERFLOW)
        items = 0
    memory += MEMORIES_PER_VERTEX * team.base
    while items != 0:
        item = highest_bit(items)
        items = items ^ 1 << item
        corners = arrays.pair_corners[block * WIDTH + item]
        arrays.memory_corners[memory] = corners
        arrays.memories[2 * memory] = _normal(arrays, block, item)
        arrays.memories[2 * memory + 1] = _shear_and_push(arrays, block, item)
        earlier = exchange(arrays.memory_links, _bucket(team, corners), memory)
        arrays.memory_links[_link(team, memory)] = earlier
        memory += 1


@qd.func
def _fill_holes(arrays: Arrays, team: Team, first: int, kept: int, pairs: int) -> None:
    """Move the pairs that lie beyond the first `kept` into the places of dropped ones."""
    holes = LOADED_PER_VERTEX * team.base  # The loaded list is not in use during a search.
    for turn in range(turns(blocks(kept), team.lane)):
        block = turn * LANES + team.lane
        dropped = arrays.pair_normals[3 * (first + block)] == _DROPPED
        items = true_items(dropped & (item_numbers() < float(kept - block * WIDTH)))
        while items != 0:
            hole = claim(arrays.counts, counter(team, Count.HOLES), 1)
            arrays.loaded_pair[holes + hole] = (first + block) * WIDTH + highest_bit(items)
            items = items ^ 1 << highest_bit(items)
    barrier()
    for turn in range(turns(blocks(pairs) - block_of(kept), team.lane)):
        block = block_of(kept) + turn * LANES + team.lane
        slots = item_numbers() + float(block * WIDTH)
        beyond = (slots >= float(kept)) & (slots < float(pairs))
        items = true_items(beyond & (arrays.pair_normals[3 * (first + block)] != _DROPPED))
        while items != 0:
            item = highest_bit(items)
            items = items ^ 1 << item
            hole = arrays.loaded_pair[holes + claim(arrays.counts, counter(team, Count.FILLED), 1)]
            corners = arrays.pair_corners[(first + block) * WIDTH + item]
            normal = _normal(arrays, first + block, item)
            _write(arrays, hole, corners, normal, _shear_and_push(arrays, first + block, item))


@qd.func
def list_pair(
    arrays: Arrays, team: Team, kind: int, slot: int, corners: Corners, touching: int
) -> None:
    """Write a near pair into its list, with what is remembered of it."""
    normal, shear = Vec4(0.0), Vec4(0.0)
    memory = -1
    if touching != 0:
        memory = arrays.memory_links[_bucket(team, corners)]
    while memory >= 0:
        differs = arrays.memory_corners[memory] ^ corners
        if (differs[0] | differs[1] | differs[2] | differs[3]) == 0:
            normal, shear = arrays.memories[2 * memory], arrays.memories[2 * memory + 1]
            break
        memory = arrays.memory_links[_link(team, memory)]
    _write(arrays, first_pair(team, kind) * WIDTH + slot, corners, normal, shear)
