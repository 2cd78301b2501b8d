"""Count the places where cloth passes through itself or is pierced by a rod.

This is the referee for the solver, so it works in float64 and shares no code with it.
"""

from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.spatial import KDTree

from assets.errors import InputError

TOUCH_TOLERANCE = 1e-9
"""An end point this close to a triangle's plane rests on it and does not pierce it [m]."""

_SEGMENTS_PER_QUERY = 4096  # Bounds the memory that a tangled mesh's candidate pairs take.


def count_crossings(vertices: ArrayLike, faces: ArrayLike) -> int:
    """Number of edge-triangle pairs that share no vertex and intersect.

    Args:
        vertices: Positions [m], shape (V, 3).
        faces: Vertex indices of the triangles, shape (F, 3).
    """
    points = _finite(vertices, "vertices")
    corners = np.asarray(faces, dtype=np.int64).reshape(-1, 3)
    sides = np.sort(corners[:, [0, 1, 1, 2, 2, 0]].reshape(-1, 2), axis=1)
    edges = np.stack(np.divmod(np.unique(sides @ [len(points), 1]), len(points)), axis=1)
    segments, triangles = points[edges], points[corners]
    count = 0
    for edge, face in _nearby_pairs(segments, triangles):
        apart = (edges[edge, :, None] != corners[face, None, :]).all(axis=(1, 2))
        count += int(_pierces(segments[edge[apart]], triangles[face[apart]]).sum())
    return count


def count_segment_crossings(vertices: ArrayLike, faces: ArrayLike, segments: ArrayLike) -> int:
    """Number of segment-triangle pairs that intersect, such as a hanger's centre lines and cloth.

    Args:
        vertices: Positions [m], shape (V, 3).
        faces: Vertex indices of the triangles, shape (F, 3).
        segments: End points [m], shape (K, 2, 3).
    """
    triangles = _finite(vertices, "vertices")[np.asarray(faces, dtype=np.int64).reshape(-1, 3)]
    lines = _finite(segments, "segments").reshape(-1, 2, 3)
    return sum(
        int(_pierces(lines[line], triangles[face]).sum())
        for line, face in _nearby_pairs(lines, triangles)
    )


def _finite(points: ArrayLike, name: str) -> NDArray:
    array = np.asarray(points, dtype=np.float64)
    if not np.isfinite(array).all():
        raise InputError(f"Cannot count crossings: the {name} hold NaN or infinity.")
    return array


def _nearby_pairs(segments: NDArray, triangles: NDArray) -> Iterator[tuple[NDArray, NDArray]]:
    """Indices of all segment-triangle pairs whose bounding spheres overlap, in chunks."""
    segment_centres, segment_radii = _bounding_spheres(segments)
    triangle_centres, triangle_radii = _bounding_spheres(triangles)
    for faces in _size_classes(triangle_radii):
        tree = KDTree(triangle_centres[faces])
        for similar in _size_classes(segment_radii):
            reach = segment_radii[similar].max() + triangle_radii[faces].max() + TOUCH_TOLERANCE
            for start in range(0, len(similar), _SEGMENTS_PER_QUERY):
                lines = similar[start : start + _SEGMENTS_PER_QUERY]
                pairs = KDTree(segment_centres[lines]).sparse_distance_matrix(
                    tree, reach, output_type="ndarray"
                )
                line, face = lines[pairs["i"]], faces[pairs["j"]]
                near = pairs["v"] <= segment_radii[line] + triangle_radii[face] + TOUCH_TOLERANCE
                yield line[near], face[near]


def _bounding_spheres(shapes: NDArray) -> tuple[NDArray, NDArray]:
    centres = shapes.mean(axis=1)
    return centres, np.linalg.norm(shapes - centres[:, None], axis=2).max(axis=1)


def _size_classes(radii: NDArray) -> list[NDArray]:
    """Group indices by octave of size, so that one long edge does not widen every search."""
    if len(radii) == 0:
        return []
    smallest = max(1.5 * float(np.median(radii)), TOUCH_TOLERANCE)
    octaves = np.ceil(np.log2(np.maximum(radii / smallest, 1.0)))
    return [np.flatnonzero(octaves == octave) for octave in np.unique(octaves)]


def _pierces(segments: NDArray, triangles: NDArray) -> NDArray:
    """Whether each segment (N, 2, 3) passes from one side of its triangle (N, 3, 3) to the other.

    The triangle's border counts, so a segment through a seam counts for both neighbours.
    """
    normals = np.cross(triangles[:, 1] - triangles[:, 0], triangles[:, 2] - triangles[:, 0])
    heights = np.einsum("nek,nk->en", segments - triangles[:, :1], normals)
    margin = TOUCH_TOLERANCE * np.linalg.norm(normals, axis=1)
    result = (heights.min(axis=0) < -margin) & (heights.max(axis=0) > margin)

    # Neighbours get exactly opposite volumes for their common side: no gap to slip through.
    start, end = segments[result, 0], segments[result, 1]
    corners = triangles[result] - start[:, None]
    volumes = np.einsum("nck,nk->nc", np.cross(corners, np.roll(corners, -1, axis=1)), end - start)
    result[result] = (volumes >= 0.0).all(axis=1) | (volumes <= 0.0).all(axis=1)
    return result
