"""The device arrays of a batch, and one team's view of them."""

from dataclasses import dataclass

import quadrants as qd

from sim.physics.columns import (
    BODY_POINTS,
    GROUP,
    HANDS,
    LOADED_PER_VERTEX,
    MEMORIES_PER_VERTEX,
    PAIRS_PER_VERTEX,
    Box,
    Count,
    Loaded,
    Motion,
    Pair,
    Setting,
    Step,
    Vertex,
)
from sim.physics.lanes import (
    LANES,
    WIDTH,
    Corners,
    Total4,
    Vec3,
    Vec4,
    Wide,
    WideInt,
    block_of,
    blocks,
    bounded,
    item_of,
    kernel_struct,
    turns,
)

ELEMENTS_PER_VERTEX = 6
"""One point, and at most three edges and two triangles."""
CAPACITY_STEP = GROUP * GROUP
QUEUE = (GROUP + 1) * WIDTH
"""Room in each of a lane's queues for the search."""
QUEUES = 4
_STEPS_PER_VERTEX = 12
_SPARE_STEPS = 20 * LANES
"""Blocks for the jumps that start and end each walk."""


@dataclass(frozen=True, kw_only=True)
class Arrays:
    """Flat arrays in which each environment has an equal stretch; `columns` names the rows."""

    settings: qd.types.NDArray[qd.f32, 1]
    motion: qd.types.NDArray[qd.f32, 1]
    counts: qd.types.NDArray[qd.i32, 1]
    pulls: qd.types.NDArray[Total4, 1]
    """The force of the cloth on each hand."""
    vertices: qd.types.NDArray[Wide, 1]
    positions: qd.types.NDArray[Vec4, 1]
    """Position and radius, copied from `vertices` for gathering, like the next two."""
    velocities: qd.types.NDArray[Vec4, 1]
    lookahead: qd.types.NDArray[Vec4, 1]
    path_starts: qd.types.NDArray[Vec4, 1]
    """Where each vertex's assumed path is now, and its radius."""
    path_ends: qd.types.NDArray[Vec4, 1]
    """Where that path ends, and 1 if it is new."""
    forces: qd.types.NDArray[Total4, 1]
    """Force, and the inertia that contacts need to stay stable."""
    body_points: qd.types.NDArray[Vec4, 1]
    """Capsule ends in the body's frame, and their radius."""
    elements: qd.types.NDArray[Corners, 1]
    """Points, then edges, then triangles. Padding is all zero."""
    steps: qd.types.NDArray[Wide, 1]
    """The walks for stretch, then those for bending."""
    step_ids: qd.types.NDArray[WideInt, 1]
    boxes: qd.types.NDArray[Wide, 1]
    group_boxes: qd.types.NDArray[Wide, 1]
    run_boxes: qd.types.NDArray[Wide, 1]
    queues: qd.types.NDArray[Corners, 1]
    neighbours: qd.types.NDArray[WideInt, 1]
    pair_corners: qd.types.NDArray[Corners, 1]
    pair_normals: qd.types.NDArray[Wide, 1]
    """Zero unless the pair touched in the last step. In `pairs` they would limit the batch."""
    pairs: qd.types.NDArray[Wide, 1]
    loaded_corners: qd.types.NDArray[Corners, 1]
    loaded_pair: qd.types.NDArray[qd.i32, 1]
    loaded: qd.types.NDArray[Wide, 1]
    memory_corners: qd.types.NDArray[Corners, 1]
    memories: qd.types.NDArray[Vec4, 1]
    """Normal and shear of the pairs that touch, kept while the pairs are listed anew."""
    memory_links: qd.types.NDArray[qd.i32, 1]
    """A hash table's bucket heads, then each memory's successor."""


def stretches(capacity: int) -> dict[str, int]:
    """Entries of each array for one environment of up to `capacity` vertices."""
    rows = capacity // WIDTH
    elements = ELEMENTS_PER_VERTEX * capacity
    return {
        "settings": Setting.SIZE,
        "motion": Motion.SIZE,
        "counts": Count.SIZE,
        "pulls": HANDS,
        "vertices": rows * Vertex.SIZE,
        "positions": capacity,
        "velocities": capacity,
        "lookahead": capacity,
        "path_starts": capacity,
        "path_ends": capacity,
        "forces": capacity,
        "body_points": BODY_POINTS,
        "elements": elements,
        "steps": (_STEPS_PER_VERTEX * rows + _SPARE_STEPS) * Step.SIZE,
        "step_ids": (_STEPS_PER_VERTEX * rows + _SPARE_STEPS) * 2,
        "boxes": elements // WIDTH * Box.SIZE,
        "group_boxes": elements // GROUP // WIDTH * Box.CORNERS,
        "run_boxes": elements // GROUP // WIDTH * Box.CORNERS,
        "queues": LANES * QUEUES * QUEUE,
        "neighbours": LANES * QUEUE,
        "pair_corners": 2 * PAIRS_PER_VERTEX * capacity,
        "pair_normals": 2 * PAIRS_PER_VERTEX * rows * 3,
        "pairs": 2 * PAIRS_PER_VERTEX * rows * Pair.SIZE,
        "loaded_corners": LOADED_PER_VERTEX * capacity,
        "loaded_pair": LOADED_PER_VERTEX * capacity,
        "loaded": LOADED_PER_VERTEX * rows * Loaded.SIZE,
        "memory_corners": MEMORIES_PER_VERTEX * capacity,
        "memories": 2 * MEMORIES_PER_VERTEX * capacity,
        "memory_links": 2 * MEMORIES_PER_VERTEX * capacity,
    }


def most_envs(capacity: int) -> int:
    """How many environments fit before some array has too many numbers for a 32-bit index."""
    return 2**31 // max(
        size * getattr(Arrays.__annotations__[name].dtype, "n", 1)
        for name, size in stretches(capacity).items()
    )


def allocate(envs: int, capacity: int) -> Arrays:
    return Arrays(
        **{
            name: qd.ndarray(Arrays.__annotations__[name].dtype, (envs * size,))
            for name, size in stretches(capacity).items()
        }
    )


@kernel_struct
class Team:
    """One thread of the team that steps an environment."""

    env: qd.i32
    lane: qd.i32
    capacity: qd.i32
    base: qd.i32
    """The environment's first vertex. Its stretch of any other array starts at a multiple."""
    base_block: qd.i32
    base_group: qd.i32


@qd.func
def join_team(env: int, lane: int, capacity_steps: int) -> Team:
    capacity = capacity_steps * CAPACITY_STEP
    return Team(
        env,
        lane,
        capacity,
        bounded(env * capacity),
        env * (capacity // WIDTH),
        env * (capacity // GROUP) * ELEMENTS_PER_VERTEX,
    )


@qd.func
def setting(arrays: Arrays, team: Team, column: int) -> float:
    return arrays.settings[team.env * Setting.SIZE + column]


@qd.func
def count(arrays: Arrays, team: Team, column: int) -> int:
    return arrays.counts[counter(team, column)]


@qd.func
def counter(team: Team, column: int) -> int:
    return team.env * Count.SIZE + column


@qd.func
def flag(arrays: Arrays, team: Team, fault: int) -> None:
    qd.atomic_or(arrays.counts[counter(team, Count.FAULT)], fault)


@qd.func
def first_step(team: Team) -> int:
    return _STEPS_PER_VERTEX * team.base_block + _SPARE_STEPS * team.env


@qd.func
def vertex_turns(arrays: Arrays, team: Team) -> int:
    return turns(blocks(count(arrays, team, Count.VERTICES)), team.lane)


@qd.func
def vertex_row(team: Team, block: int) -> int:
    return bounded((team.base_block + block) * Vertex.SIZE)


@qd.func
def first_point(team: Team, block: int) -> int:
    """Where a block of vertices starts in the arrays that have one entry for each."""
    return bounded(team.base + block * WIDTH)


@qd.func
def read3(values: qd.Template, first: int) -> Vec3:
    return Vec3(values[first], values[first + 1], values[first + 2])


@qd.func
def write3(values: qd.Template, first: int, value: Vec3) -> None:
    for axis in qd.static(range(3)):
        values[first + axis] = value[axis]


@qd.func
def read_vertex(arrays: Arrays, team: Team, vertex: int, column: int) -> Vec3:
    """Three columns of a single vertex."""
    row = vertex_row(team, block_of(vertex)) + column
    return Vec3([arrays.vertices[row + axis][item_of(vertex)] for axis in qd.static(range(3))])


@qd.func
def write_vertex(arrays: Arrays, team: Team, vertex: int, column: int, value: Vec3) -> None:
    row = vertex_row(team, block_of(vertex)) + column
    for axis in qd.static(range(3)):
        arrays.vertices[row + axis][item_of(vertex)] = value[axis]
