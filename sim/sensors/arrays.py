"""Device arrays as the sensor kernels declare, read and reuse them."""

from collections.abc import Iterator
from functools import lru_cache
from typing import Any

import quadrants as qd

from sim.device import start_device

type DeviceArray = Any
"""A `qd.ndarray`."""

Floats1: Any = qd.types.NDArray[qd.f32, 1]
Floats2: Any = qd.types.NDArray[qd.f32, 2]
Floats3: Any = qd.types.NDArray[qd.f32, 3]
Floats4: Any = qd.types.NDArray[qd.f32, 4]
Ints1: Any = qd.types.NDArray[qd.i32, 1]
Ints2: Any = qd.types.NDArray[qd.i32, 2]
Ints3: Any = qd.types.NDArray[qd.i32, 3]
Bytes3: Any = qd.types.NDArray[qd.u8, 3]
Bytes4: Any = qd.types.NDArray[qd.u8, 4]

vec2: Any = qd.math.vec2
vec3: Any = qd.math.vec3
ivec2: Any = qd.math.ivec2
ivec3: Any = qd.math.ivec3


@lru_cache(maxsize=32)
def scratch(purpose: str, dtype: Any, shape: tuple[int, ...]) -> DeviceArray:
    """A work array, kept between calls because fresh memory costs more than drawing into it."""
    return qd.ndarray(dtype, shape)


def chunk_capacity(size: tuple[int, int]) -> int:
    """How many images of `size` to work on at once: few for a CPU's cache, many to fill a GPU."""
    pixels = 2**20 if start_device() == "cpu" else 2**24
    return max(1, min(pixels // (size[0] * size[1]), 64))


def chunks(count: int, size: tuple[int, int]) -> Iterator[slice]:
    """Split `count` images of `size` into runs that fit the work arrays."""
    capacity = chunk_capacity(size)
    return (slice(first, first + capacity) for first in range(0, count, capacity))


def scratch_images(purpose: str, dtype: Any, size: tuple[int, int]) -> DeviceArray:
    """A work array (images, height, width) for one chunk."""
    return scratch(purpose, dtype, (chunk_capacity(size), size[1], size[0]))


@qd.func
def configure_atomic_loop() -> None:
    """Call before a parallel loop in which threads use different numbers of atomics.

    Mesa's software Vulkan (22.3) cuts such threads short once others in their block have finished,
    unless the block is a single SIMD vector.
    """
    if qd.static(start_device() == "vulkan"):
        qd.loop_config(block_dim=4)


@qd.func
def in_range(point: vec3) -> bool:
    """Whether every coordinate is within 8 m. It reads the bits, since fast math assumes no NaN."""
    magnitudes = qd.bit_cast(point, qd.i32) & 0x7FFFFFFF
    return magnitudes.max() < 0x41000000


@qd.func
def read_vector(array: Floats3, i: int, j: int) -> vec3:
    return vec3(array[i, j, 0], array[i, j, 1], array[i, j, 2])


@qd.func
def read_triangle(positions: Floats3, faces: Ints3, env: int, face: int) -> tuple[vec3, vec3, vec3]:
    a = read_vector(positions, env, faces[env, face, 0])
    b = read_vector(positions, env, faces[env, face, 1])
    c = read_vector(positions, env, faces[env, face, 2])
    return a, b, c


@qd.func
def read_pose(poses: Floats3, i: int) -> tuple[qd.math.mat3, vec3]:
    """The rotation and translation of one of the poses (n, 4, 4)."""
    rotation = qd.Matrix(
        [[poses[i, r, c] for c in qd.static(range(3))] for r in qd.static(range(3))]
    )
    return rotation, vec3(poses[i, 0, 3], poses[i, 1, 3], poses[i, 2, 3])


@qd.func
def read_box(box: Floats2) -> tuple[vec2, vec2]:
    """The lowest and highest (x, y) of a box (2, 2)."""
    return vec2(box[0, 0], box[0, 1]), vec2(box[1, 0], box[1, 1])


@qd.func
def read_intrinsics(intrinsics: Floats2, i: int) -> tuple[vec2, vec2]:
    """The focal lengths and principal point of one of the cameras (n, 4)."""
    return vec2(intrinsics[i, 0], intrinsics[i, 1]), vec2(intrinsics[i, 2], intrinsics[i, 3])


@qd.func
def pixel_ray(column: int, row: int, focal: vec2, centre: vec2) -> vec3:
    """The camera-frame point at depth 1 behind a pixel's centre."""
    return vec3((column + 0.5 - centre.x) / focal.x, (row + 0.5 - centre.y) / focal.y, 1.0)


@qd.func
def depth_key(depth: float, label: int) -> int:
    """What a z-buffer keeps the smallest of."""
    return (qd.bit_cast(depth, qd.i32) & ~7) | label


@qd.func
def key_depth(key: int) -> float:
    return qd.bit_cast(key & ~7, qd.f32)
