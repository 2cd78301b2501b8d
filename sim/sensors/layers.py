"""Counts the layers of cloth on vertical lines.

Coordinates are snapped to integers about a micrometre apart, where the side of an edge that a point
is on can be found exactly. A line through an edge or a vertex therefore meets a sheet just once.
The points are sorted into a grid, and each triangle visits the cells under it.
"""

import math

import numpy as np
import quadrants as qd

from assets.errors import InputError
from sim.sensors.arrays import (
    Floats3,
    Ints1,
    Ints2,
    Ints3,
    configure_atomic_loop,
    in_range,
    ivec2,
    read_triangle,
    scratch,
    vec2,
    vec3,
)
from sim.sensors.scene import Scene

_STEPS_PER_METRE = 2.0**20
_ENVS_AT_ONCE = 256


def layers(scene: Scene, envs: np.ndarray, xy: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The number of layers on the vertical through each of `xy` [m] (n, k, 2), and the top one.

    Returns counts, int32 (n, k), and heights [m], float32 (n, k), which are 0 where there is none.
    """
    envs = scene.check_envs(envs)
    if xy.ndim != 3 or xy.shape[::2] != (len(envs), 2):
        raise InputError(f"xy must have shape ({len(envs)}, k, 2), got {xy.shape}.")
    counts = np.zeros(xy.shape[:2], np.int32)
    tops = np.full(xy.shape[:2], np.iinfo(np.int32).min, np.int32)
    side = min(math.isqrt(xy.shape[1] // 2) + 1, 64)
    for first in range(0, len(envs) if counts.size else 0, _ENVS_AT_ONCE):
        rows = slice(first, first + _ENVS_AT_ONCE)
        points = np.ascontiguousarray(xy[rows], np.float32)
        # Rounding the sizes up lets calls of about the same size share their work arrays.
        batch, length = (1 << (size - 1).bit_length() for size in points.shape[:2])
        grid = (
            scratch("grid boxes", qd.i32, (batch, 4)),
            scratch("grid cells", qd.i32, (batch, side, side + 1)),
            scratch("grid points", qd.i32, (batch, length, 3)),
        )
        _sort_points(points, _STEPS_PER_METRE, *grid)
        _count(*scene.garments, envs[rows], _STEPS_PER_METRE, *grid, counts[rows], tops[rows])
    return counts, np.where(counts > 0, tops, 0).astype(np.float32) / _STEPS_PER_METRE


@qd.func
def _snap(xy: vec2, scale: float) -> ivec2:
    return qd.floor(xy * scale, qd.i32)


@qd.func
def _cell(point: ivec2, low: ivec2, high: ivec2, side: int) -> ivec2:
    return (point - low) * side // (high - low + 1)


@qd.kernel(fastcache=True)
def _sort_points(xy: Floats3, scale: float, boxes: Ints2, starts: Ints3, entries: Ints3) -> None:
    """Counting sort. Cell (row, column) owns `entries` from its start to the next column's."""
    qd.loop_config(block_dim=1)
    for i in range(xy.shape[0]):
        side = starts.shape[1]
        low, high = ivec2(2**24), ivec2(-(2**24))
        for index in range(xy.shape[1]):
            given = vec3(xy[i, index, 0], xy[i, index, 1], 0.0)
            if in_range(given):
                point = _snap(given.xy, scale)
                low, high = qd.min(low, point), qd.max(high, point)
        boxes[i, 0], boxes[i, 1], boxes[i, 2], boxes[i, 3] = low.x, low.y, high.x, high.y
        for row in range(side):
            for column in range(side + 1):
                starts[i, row, column] = 0

        # The first pass counts each cell's points; the second fills each cell from its end.
        for filling in range(2):
            for index in range(xy.shape[1]):
                given = vec3(xy[i, index, 0], xy[i, index, 1], 0.0)
                if in_range(given):
                    point = _snap(given.xy, scale)
                    cell = _cell(point, low, high, side)
                    slot = starts[i, cell.y, cell.x] + 1 - 2 * filling
                    starts[i, cell.y, cell.x] = slot
                    if filling:
                        entries[i, slot, 0], entries[i, slot, 1] = point.x, point.y
                        entries[i, slot, 2] = index
            if not filling:
                total = 0
                for row in range(side):
                    for column in range(side + 1):
                        total += starts[i, row, column]
                        starts[i, row, column] = total


@qd.func
def _cross(u: ivec2, v: ivec2) -> float:
    """u x v with an exact sign: small values survive integer wrap-round, large ones rounding."""
    rounded = float(u.x) * float(v.y) - float(u.y) * float(v.x)
    return rounded if qd.abs(rounded) > 1e9 else float(u.x * v.y - u.y * v.x)


@qd.func
def _threshold(edge: ivec2) -> float:
    """The least cross product that is inside. Of an edge's two directions, one owns the edge."""
    return 0.0 if edge.y > 0 or (edge.y == 0 and edge.x > 0) else 1.0


@qd.kernel(fastcache=True)
def _count(
    positions: Floats3,
    faces: Ints3,
    face_counts: Ints1,
    envs: Ints1,
    scale: float,
    boxes: Ints2,
    starts: Ints3,
    entries: Ints3,
    counts: Ints2,
    tops: Ints2,
) -> None:
    configure_atomic_loop()
    for i, face in qd.ndrange(envs.shape[0], faces.shape[1]):
        if face >= face_counts[envs[i]]:
            continue
        p, q, r = read_triangle(positions, faces, envs[i], face)
        if not (in_range(p) and in_range(q) and in_range(r)):
            continue
        a, b, c = _snap(p.xy, scale), _snap(q.xy, scale), _snap(r.xy, scale)
        box_low, box_high = ivec2(boxes[i, 0], boxes[i, 1]), ivec2(boxes[i, 2], boxes[i, 3])
        low, high = qd.max(qd.min(a, b, c), box_low), qd.min(qd.max(a, b, c), box_high)
        if (low > high).any():
            continue
        area = _cross(b - a, c - a)
        if area == 0.0:
            continue
        heights = vec3(p.z, q.z, r.z) * scale
        if area < 0.0:
            b, c, heights = c, b, heights.xzy

        thresholds = vec3(_threshold(c - b), _threshold(a - c), _threshold(b - a))
        first = _cell(low, box_low, box_high, starts.shape[1])
        last = _cell(high, box_low, box_high, starts.shape[1])
        for row in range(first.y, last.y + 1):
            for slot in range(starts[i, row, first.x], starts[i, row, last.x + 1]):
                point = ivec2(entries[i, slot, 0], entries[i, slot, 1])
                weights = vec3(
                    _cross(c - b, point - b), _cross(a - c, point - c), _cross(b - a, point - a)
                )
                if (weights - thresholds).min() >= 0.0:
                    index = entries[i, slot, 2]
                    height = weights.dot(heights) / weights.sum()
                    qd.atomic_add(counts[i, index], 1)
                    qd.atomic_max(tops[i, index], qd.floor(height + 0.5, qd.i32))
