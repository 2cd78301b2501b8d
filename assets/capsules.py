"""The visible surface of a set of capsules."""

import numpy as np

_SEGMENTS = 8
_LATITUDES = np.radians([-45.0, 0.0, 0.0, 45.0])
"""Of the rings between the two poles; the first two are on the start's cap."""


def capsule_mesh(capsules: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """One closed shell of 64 triangles per capsule, its vertices on the capsule's surface.

    Args:
        capsules: Both ends and the radius [m] (K, 7). Equal ends give a sphere.

    Returns:
        Vertices [m], float32 (V, 3), and faces anticlockwise seen from outside, int32 (F, 3).
    """
    capsules = np.asarray(capsules, float)
    start, end, radius = capsules[:, :3], capsules[:, 3:6], capsules[:, 6]
    axis = np.where((start == end).all(axis=1, keepdims=True), [1.0, 0.0, 0.0], end - start)
    axis /= np.linalg.norm(axis, axis=1, keepdims=True)
    across = np.cross(axis, np.eye(3)[np.abs(axis).argmin(axis=1)])
    across /= np.linalg.norm(across, axis=1, keepdims=True)
    frames = np.stack([across, np.cross(axis, across), axis], axis=1)

    sphere, faces = _unit_sphere()
    centres = np.repeat(np.stack([start, end], axis=1), len(sphere) // 2, axis=1)
    vertices = centres + radius[:, None, None] * (sphere @ frames)
    faces = faces + len(sphere) * np.arange(len(capsules))[:, None, None]
    return vertices.reshape(-1, 3).astype(np.float32), faces.reshape(-1, 3).astype(np.int32)


def _unit_sphere() -> tuple[np.ndarray, np.ndarray]:
    """Vertices from the south pole to the north, with the equator doubled, and their faces."""
    turn = np.exp(2j * np.pi * np.arange(_SEGMENTS) / _SEGMENTS)
    xy = np.outer(np.cos(_LATITUDES), turn).ravel()
    rings = np.column_stack([xy.real, xy.imag, np.repeat(np.sin(_LATITUDES), _SEGMENTS)])
    vertices = np.concatenate([[[0.0, 0.0, -1.0]], rings, [[0.0, 0.0, 1.0]]])

    # Each pole stands in for a whole ring, and the triangles that this collapses are left out.
    ids = np.arange(1 - _SEGMENTS, len(rings) + _SEGMENTS + 1).clip(0, len(vertices) - 1)
    here = ids.reshape(-1, _SEGMENTS)
    ahead = np.roll(here, -1, axis=1)
    pointing_up = np.stack([here[1:-1], ahead[1:-1], ahead[2:]], axis=-1)
    pointing_down = np.stack([here[:-2], ahead[1:-1], here[1:-1]], axis=-1)
    return vertices, np.concatenate([pointing_up, pointing_down]).reshape(-1, 3)
