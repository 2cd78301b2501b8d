"""Rays against the garment: the nearest hit, and how much of the view from a point it covers.

For coverage, a set of rays is 32 words of 32 bits. The rays are sorted by z, so a range of z is a
range of words, and tables give the sets within a range of x and of y. A triangle tests only the
rays in the box round its cone of directions that nothing has hit yet.
"""

from functools import cache

import numpy as np
import quadrants as qd

from assets.errors import InputError
from sim.sensors.arrays import (
    Floats2,
    Floats3,
    Floats4,
    Ints1,
    Ints3,
    configure_atomic_loop,
    in_range,
    read_triangle,
    read_vector,
    vec3,
)
from sim.sensors.scene import Scene

RAY_COUNT = 1024

_BINS = 128
_FACES_AT_ONCE = 256
"""For one thread. Each keeps its own nearest hits, so no atomics are needed."""
_MISS = 1e30


@cache
def ray_directions() -> np.ndarray:
    """The fixed unit vectors, a Fibonacci spiral from -z to +z, float32 (RAY_COUNT, 3)."""
    index = np.arange(RAY_COUNT)
    z = (2 * index + 1) / RAY_COUNT - 1
    azimuth = index * np.pi * (3 - np.sqrt(5))
    radius = np.sqrt(1 - z**2)
    return np.stack([radius * np.cos(azimuth), radius * np.sin(azimuth), z], 1).astype(np.float32)


@cache
def _rays_below() -> np.ndarray:
    """The set of rays whose x or y is below each bin's edge, int32 (2, bins + 1, words)."""
    edges = np.linspace(-1.0, 1.0, _BINS + 1)
    below = ray_directions().T[:2, None, :] < edges[:, None]
    return np.ascontiguousarray(np.packbits(below, axis=2, bitorder="little")).view("<i4")


def coverage(scene: Scene, envs: np.ndarray, points: np.ndarray) -> np.ndarray:
    """The share of the rays from world `points` (n, k, 3) that hit the garment, float32 (n, k).

    Either side of the cloth counts; the table and the hanger do not. A NaN point scores 0.
    """
    envs = scene.check_envs(envs)
    if points.ndim != 3 or points.shape[::2] != (len(envs), 3):
        raise InputError(f"points must have shape ({len(envs)}, k, 3), got {points.shape}.")
    hits = np.zeros((*points.shape[:2], RAY_COUNT // 32), np.int32)
    if hits.size:
        origins = np.ascontiguousarray(points, np.float32)
        _cast_rays(*scene.garments, envs, origins, ray_directions(), _rays_below(), hits)
    return np.bitwise_count(hits.view(np.uint32)).sum(axis=2, dtype=np.float32) / RAY_COUNT


def nearest_hits(
    scene: Scene, envs: np.ndarray, origins: np.ndarray, directions: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Where rays from world `origins` along `directions`, both (n, k, 3), first meet the garment.

    Returns distances [m], float32 (n, k), and unit normals that face the rays (n, k, 3). A ray that
    misses, or is NaN or of no length, gets inf and zeros. Only cloth counts, on either side.
    """
    envs = scene.check_envs(envs)
    if origins.ndim != 3 or origins.shape[::2] != (len(envs), 3):
        raise InputError(f"origins must have shape ({len(envs)}, k, 3), got {origins.shape}.")
    if directions.shape != origins.shape:
        raise InputError(f"directions must have shape {origins.shape}, got {directions.shape}.")
    with np.errstate(invalid="ignore", divide="ignore"):
        units = directions / np.linalg.norm(directions, axis=2, keepdims=True)
    rays = np.concatenate([origins, units], axis=2, dtype=np.float32)
    rays[~(np.abs(rays) < 8.0).all(axis=2)] = 0.0
    parts = -(-scene.faces.shape[1] // _FACES_AT_ONCE)
    hits = np.full((len(envs), parts, origins.shape[1], 4), (0, 0, 0, _MISS), np.float32)
    if hits.size:
        _find_nearest(*scene.garments, envs, rays, _FACES_AT_ONCE, hits)
    nearest = np.take_along_axis(hits, hits[..., 3:].argmin(axis=1, keepdims=True), 1)[:, 0]
    return np.where(nearest[..., 3] < _MISS, nearest[..., 3], np.inf), nearest[..., :3]


@qd.func
def _edge_planes(a: vec3, b: vec3, c: vec3, offset: float) -> tuple[vec3, vec3, vec3]:
    """Inward normals of the planes through the origin and each edge."""
    side = 1.0 if offset > 0.0 else -1.0
    return side * a.cross(b - a), side * b.cross(c - b), side * c.cross(a - c)


@qd.kernel(fastcache=True)
def _find_nearest(
    positions: Floats3,
    faces: Ints3,
    face_counts: Ints1,
    envs: Ints1,
    rays: Floats3,
    faces_at_once: int,
    hits: Floats4,
) -> None:
    for i, part in qd.ndrange(hits.shape[0], hits.shape[1]):
        first = part * faces_at_once
        for face in range(first, qd.min(first + faces_at_once, face_counts[envs[i]])):
            a, b, c = read_triangle(positions, faces, envs[i], face)
            if not (in_range(a) and in_range(b) and in_range(c)):
                continue
            reach = qd.max((b - a).norm_sqr(), (c - a).norm_sqr())
            for ray in range(rays.shape[1]):
                origin = read_vector(rays, i, ray)
                direction = vec3(rays[i, ray, 3], rays[i, ray, 4], rays[i, ray, 5])
                if (a - origin).cross(direction).norm_sqr() > 1.01 * reach:
                    continue
                normal = (b - a).cross(c - a)
                offset, slope = normal.dot(a - origin), normal.dot(direction)
                ab, bc, ca = _edge_planes(a - origin, b - origin, c - origin, offset)
                slack = -1e-6 * qd.sqrt(((a - origin).norm_sqr() + reach) * reach)
                inside = qd.min(ab.dot(direction), bc.dot(direction), ca.dot(direction)) >= slack
                if inside and offset * slope > 0.0 and offset / slope < hits[i, part, ray, 3]:
                    facing = normal.normalized() * (-1.0 if slope > 0.0 else 1.0)
                    for axis in qd.static(range(3)):
                        hits[i, part, ray, axis] = facing[axis]
                    hits[i, part, ray, 3] = offset / slope


@qd.kernel(fastcache=True)
def _cast_rays(
    positions: Floats3,
    faces: Ints3,
    face_counts: Ints1,
    envs: Ints1,
    origins: Floats3,
    directions: Floats2,
    rays_below: Ints3,
    hits: Ints3,
) -> None:
    configure_atomic_loop()
    for i, point, face in qd.ndrange(origins.shape[0], origins.shape[1], faces.shape[1]):
        if face >= face_counts[envs[i]]:
            continue
        a, b, c = read_triangle(positions, faces, envs[i], face)
        origin = read_vector(origins, i, point)
        if not (in_range(a) and in_range(b) and in_range(c) and in_range(origin)):
            continue
        a, b, c = a - origin, b - origin, c - origin
        offset = (b - a).cross(c - a).dot(a)
        if offset == 0.0:
            continue

        # Directions that meet the triangle's bounding sphere lie within a chord of its centre's.
        centre = (a + b + c) / 3.0
        distance = centre.norm()
        radius = qd.sqrt(
            qd.max((a - centre).norm_sqr(), (b - centre).norm_sqr(), (c - centre).norm_sqr())
        )
        low, high = vec3(-1.0), vec3(1.0)
        if radius < 0.99 * distance:
            sine = radius / distance
            chord = sine * qd.sqrt(2.0 / (1.0 + qd.sqrt(1.0 - sine * sine))) + 1e-4
            low, high = centre / distance - chord, centre / distance + chord
        counts = vec3(rays_below.shape[1] - 1, rays_below.shape[1] - 1, hits.shape[2])
        first = qd.cast(qd.max(0.5 * (low + 1.0) * counts, 0.0), qd.i32)
        stop = qd.cast(qd.min(0.5 * (high + 1.0) * counts + 1.0, counts), qd.i32)

        # The slack is a few rounding errors wide, so no ray slips between two triangles.
        ab, bc, ca = _edge_planes(a, b, c, offset)
        slack = -1e-6 * (distance + radius) * radius
        for word in range(first.z, stop.z):
            within_x = rays_below[0, stop.x, word] & ~rays_below[0, first.x, word]
            within_y = rays_below[1, stop.y, word] & ~rays_below[1, first.y, word]
            untested, found = within_x & within_y & ~hits[i, point, word], 0
            while untested != 0:
                bit = untested & -untested
                untested ^= bit
                ray = 32 * word + qd.math.popcnt(bit - 1)
                direction = vec3(directions[ray, 0], directions[ray, 1], directions[ray, 2])
                if qd.min(ab.dot(direction), bc.dot(direction), ca.dot(direction)) >= slack:
                    found |= bit
            if found != 0:
                qd.atomic_or(hits[i, point, word], found)
