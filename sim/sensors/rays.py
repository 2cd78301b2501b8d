"""How much of the view from a point is garment: the test for an inserted hanger tip.

A set of rays is 32 words of 32 bits. The rays are sorted by z, so a range of z is a range of words,
and tables give the sets within a range of x and of y. A triangle tests only the rays in the box
round its cone of directions that nothing has hit yet.
"""

from functools import cache

import numpy as np
import quadrants as qd

from assets.errors import InputError
from sim.sensors.arrays import (
    Floats2,
    Floats3,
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
        side = 1.0 if offset > 0.0 else -1.0
        ab, bc, ca = side * a.cross(b - a), side * b.cross(c - b), side * c.cross(a - c)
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
