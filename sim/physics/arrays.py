"""The device arrays of a batch, and one team's view of them."""

from dataclasses import dataclass

import quadrants as qd

from sim.physics.columns import (
    BODY_POINTS,
    GROUP,
    LOADED_PER_VERTEX,
    MEMORIES_PER_VERTEX,
    PAIRS_PER_VERTEX,
    PENDING,
    Box,
    Count,
    Hinge,
    Loaded,
    Motion,
    Pair,
    Setting,
    Sum,
    Triangle,
    Vertex,
)
from sim.physics.lanes import LANES, WIDTH, Corners, Total4, Vec3, Vec4, Wide

ELEMENTS_PER_VERTEX = 6
"""One point, and at most three edges and two triangles."""
CAPACITY_STEP = GROUP * GROUP


@dataclass(frozen=True, kw_only=True)
class Arrays:
    """Flat arrays in which each environment has an equal stretch; `columns` names the rows."""

    settings: qd.types.NDArray[qd.f32, 1]
    motion: qd.types.NDArray[qd.f32, 1]
    counts: qd.types.NDArray[qd.i32, 1]
    sums: qd.types.NDArray[Total4, 1]
    vertices: qd.types.NDArray[Wide, 1]
    positions: qd.types.NDArray[Vec4, 1]
    """Position and radius, copied from `vertices` for gathering, like the next two."""
    velocities: qd.types.NDArray[Vec4, 1]
    lookahead: qd.types.NDArray[Vec4, 1]
    forces: qd.types.NDArray[Total4, 1]
    """Force, and the inertia that contacts need to stay stable."""
    body_points: qd.types.NDArray[Vec4, 1]
    """Capsule ends in the body's frame, and their radius."""
    elements: qd.types.NDArray[Corners, 1]
    """Points, then edges with their two wing vertices, then triangles. Padding is all zero."""
    triangles: qd.types.NDArray[Wide, 1]
    hinges: qd.types.NDArray[Wide, 1]
    boxes: qd.types.NDArray[Wide, 1]
    group_boxes: qd.types.NDArray[Wide, 1]
    pending: qd.types.NDArray[Corners, 1]
    pair_corners: qd.types.NDArray[Corners, 1]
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
    blocks = capacity // WIDTH
    elements = ELEMENTS_PER_VERTEX * capacity
    return {
        "settings": Setting.SIZE,
        "motion": Motion.SIZE,
        "counts": Count.SIZE,
        "sums": Sum.SIZE,
        "vertices": blocks * Vertex.SIZE,
        "positions": capacity,
        "velocities": capacity,
        "lookahead": capacity,
        "forces": capacity,
        "body_points": BODY_POINTS,
        "elements": elements,
        "triangles": 2 * blocks * Triangle.SIZE,
        "hinges": 3 * blocks * Hinge.SIZE,
        "boxes": elements // WIDTH * Box.SIZE,
        "group_boxes": elements // GROUP // WIDTH * Box.CORNERS,
        "pending": LANES * PENDING,
        "pair_corners": 2 * PAIRS_PER_VERTEX * capacity,
        "pairs": 2 * PAIRS_PER_VERTEX * blocks * Pair.SIZE,
        "loaded_corners": LOADED_PER_VERTEX * capacity,
        "loaded_pair": LOADED_PER_VERTEX * capacity,
        "loaded": LOADED_PER_VERTEX * blocks * Loaded.SIZE,
        "memory_corners": MEMORIES_PER_VERTEX * capacity,
        "memories": 2 * MEMORIES_PER_VERTEX * capacity,
        "memory_links": 2 * MEMORIES_PER_VERTEX * capacity,
    }


def allocate(envs: int, capacity: int) -> Arrays:
    return Arrays(
        **{
            name: qd.ndarray(Arrays.__annotations__[name].dtype, (envs * size,))
            for name, size in stretches(capacity).items()
        }
    )


@qd.dataclass
class Team:
    """One thread of the team that steps an environment."""

    env: qd.i32
    lane: qd.i32
    capacity: qd.i32
    base: qd.i32
    """The environment's first vertex. Its stretch of any other array starts at a multiple."""
    base_block: qd.i32


@qd.func
def join_team(env: int, lane: int, capacity_steps: int) -> Team:
    capacity = capacity_steps * CAPACITY_STEP
    return Team(env, lane, capacity, env * capacity, env * (capacity // WIDTH))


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
def vertex_row(team: Team, block: int) -> int:
    return (team.base_block + block) * Vertex.SIZE


@qd.func
def read3(values: qd.template(), first: int) -> Vec3:
    return Vec3(values[first], values[first + 1], values[first + 2])


@qd.func
def write3(values: qd.template(), first: int, value: Vec3) -> None:
    for axis in qd.static(range(3)):
        values[first + axis] = value[axis]
