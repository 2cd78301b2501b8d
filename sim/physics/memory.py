"""Carries each contact's side and friction over from one list of near pairs to the next."""

import quadrants as qd

from sim.physics.arrays import Arrays, Team, count, counter
from sim.physics.columns import MEMORIES_PER_VERTEX, PAIRS_PER_VERTEX, Count, Fault, Pair
from sim.physics.lanes import (
    LANES,
    WIDTH,
    Corners,
    Vec4,
    barrier,
    blocks,
    claim,
    exchange,
    item_numbers,
    lowest_bit,
    true_items,
    turns,
)
from sim.physics.vectors import dot, load


@qd.func
def first_pair(team: Team, kind: int) -> int:
    """The block at which an environment's list of one kind of pair starts."""
    return PAIRS_PER_VERTEX * (2 * team.base_block + kind * (team.capacity // WIDTH))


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
def remember_contacts(arrays: Arrays, team: Team) -> None:
    """Put the pairs that touch into a hash table."""
    for turn in range(turns(_bucket_count(team), team.lane)):
        arrays.memory_links[2 * MEMORIES_PER_VERTEX * team.base + turn * LANES + team.lane] = -1
    barrier()
    room = MEMORIES_PER_VERTEX * count(arrays, team, Count.VERTICES)
    for kind in range(2):
        pairs = count(arrays, team, Count.PAIRS + kind)
        for turn in range(turns(blocks(pairs), team.lane)):
            block = turn * LANES + team.lane
            listed = item_numbers() < float(pairs - block * WIDTH)
            block += first_pair(team, kind)
            row = block * Pair.SIZE
            normal = load(arrays.pairs, row + Pair.NORMAL)
            touching = true_items(listed & (dot(normal, normal) > 0.5))
            while touching != 0:
                item = lowest_bit(touching)
                touching = touching & (touching - 1)
                memory = claim(arrays.counts, counter(team, Count.MEMORIES), 1)
                if memory < room:
                    memory += MEMORIES_PER_VERTEX * team.base
                    corners = arrays.pair_corners[block * WIDTH + item]
                    arrays.memory_corners[memory] = corners
                    for half in qd.static(range(2)):
                        values = [arrays.pairs[row + 3 * half + axis][item] for axis in qd.static(range(3))]
                        arrays.memories[2 * memory + half] = Vec4(values[0], values[1], values[2], kind)
                    earlier = exchange(arrays.memory_links, _bucket(team, corners), memory)
                    arrays.memory_links[_link(team, memory)] = earlier
                else:
                    qd.atomic_or(arrays.counts[counter(team, Count.FAULT)], Fault.OVERFLOW)


@qd.func
def list_pair(arrays: Arrays, team: Team, kind: int, slot: int, corners: Corners, touching: int) -> None:
    """Write a near pair into its list, with what is remembered of it."""
    normal, shear = Vec4(0.0), Vec4(0.0)
    memory = -1
    if touching != 0:
        memory = arrays.memory_links[_bucket(team, corners)]
    while memory >= 0:
        differs = arrays.memory_corners[memory] ^ corners
        same = (differs[0] | differs[1] | differs[2] | differs[3]) == 0
        if same and arrays.memories[2 * memory][3] == kind:
            normal, shear = arrays.memories[2 * memory], arrays.memories[2 * memory + 1]
            break
        memory = arrays.memory_links[_link(team, memory)]
    block, item = first_pair(team, kind) + slot // WIDTH, slot % WIDTH
    arrays.pair_corners[block * WIDTH + item] = corners
    for axis in qd.static(range(3)):
        arrays.pairs[block * Pair.SIZE + Pair.NORMAL + axis][item] = normal[axis]
        arrays.pairs[block * Pair.SIZE + Pair.SHEAR + axis][item] = shear[axis]
