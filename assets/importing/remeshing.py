"""Isotropic remeshing after Botsch and Kobbelt (2004): split, collapse, flip, relax, project."""

import numpy as np
from scipy.spatial import KDTree

from assets.importing.editing import EditableMesh
from assets.importing.topology import (
    HalfEdges,
    area_vectors,
    directions,
    dots,
    lengths,
    side_lengths,
    sum_by,
)

_CORNER_TURN = np.radians(40.0)
_ROUNDS = 8
_POLISHING_ROUNDS = 4
_CURVE_SAMPLES = 16  # Per edge of the reference.

# Shares of the edge length.
_SHORTEST, _LONGEST = 0.74, 1.42
_REFERENCE_EDGE = 0.35
_CORNER_SPACING = 0.5


def remesh(
    vertices: np.ndarray,
    faces: np.ndarray,
    panels: np.ndarray,
    edge_length: float,
    pinned: tuple[int, ...] = (),
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Cover an oriented manifold with near-equilateral triangles of `edge_length` [m].

    Rims, the seams between `panels` (a label per face) and the corners of both are kept,
    and so are the `pinned` vertices of a rim.

    Returns:
        The new vertices, faces and panel labels.
    """
    mesh = EditableMesh(vertices, faces, panels)
    mesh.is_corner = _find_corners(mesh, pinned, _CORNER_SPACING * edge_length)
    _thin_out(mesh, _REFERENCE_EDGE * edge_length)
    reference = _Reference(mesh, edge_length)
    shortest, longest = _SHORTEST * edge_length, _LONGEST * edge_length
    for round_ in range(_ROUNDS + _POLISHING_ROUNDS):
        if round_ < _ROUNDS:
            mesh.split(longest)
            while mesh.collapse(shortest, longest) > len(mesh.vertices) / 100:
                mesh.flip()
        while mesh.flip() > len(mesh.faces) / 100:
            pass
        _relax(mesh, reference)
    return mesh.vertices, mesh.faces, mesh.panels


def _thin_out(mesh: EditableMesh, length: float) -> None:
    """Remove detail far below `length` [m]; every pass is a fixed share cheaper than the last."""
    while (side_lengths(mesh.vertices, mesh.faces) < 0.7 * length).mean() > 0.2:
        if mesh.collapse(0.7 * length, 2 * length) < len(mesh.vertices) / 20:
            break


def _curve_edges(mesh: EditableMesh) -> tuple[np.ndarray, np.ndarray]:
    """Both ends of each edge on a rim or seam, listed once in each direction."""
    edges = HalfEdges(mesh.faces)
    once = mesh.on_curve(edges) & (edges.twin < np.arange(len(edges.twin)))
    tail, head = edges.tail[once], edges.head[once]
    return np.concatenate([tail, head]), np.concatenate([head, tail])


def _find_corners(mesh: EditableMesh, pinned: tuple[int, ...], spacing: float) -> np.ndarray:
    """Where curves meet or turn sharply. Of turns within `spacing` [m], only the sharpest."""
    tail, head = _curve_edges(mesh)
    count = len(mesh.vertices)
    is_corner = np.bincount(tail, minlength=count) > 2
    bend = lengths(sum_by(tail, directions(mesh.vertices[head] - mesh.vertices[tail]), count))
    bend[list(pinned)] = np.inf
    sharp = np.flatnonzero(is_corner | (bend > 2 * np.sin(_CORNER_TURN / 2)))
    sharp = sharp[np.lexsort((-bend[sharp], ~is_corner[sharp]))]
    tree, crowded = KDTree(mesh.vertices[sharp]), np.zeros(count, bool)
    for vertex in sharp:
        if not crowded[vertex]:
            is_corner[vertex] = True
            crowded[sharp[tree.query_ball_point(mesh.vertices[vertex], spacing)]] = True
    return is_corner


class _Reference:
    """The shape that relaxed vertices are put back on."""

    def __init__(self, mesh: EditableMesh, edge_length: float) -> None:
        fine = EditableMesh(mesh.vertices, mesh.faces, mesh.panels)
        fine.split(0.75 * edge_length)
        self._centres = fine.vertices[fine.faces].mean(axis=1)
        self._normals = directions(area_vectors(fine.vertices, fine.faces))
        # With normals in the search, a vertex keeps to its own layer where two lie close.
        self._normal_weight = 0.4 * edge_length
        self._surface = KDTree(np.c_[self._centres, self._normal_weight * self._normals])
        tail, head = _curve_edges(fine)
        starts, ends = fine.vertices[tail[tail < head]], fine.vertices[head[tail < head]]
        self._curves = KDTree(np.linspace(starts, ends, _CURVE_SAMPLES).reshape(-1, 3))

    def onto_surface(self, points: np.ndarray, normals: np.ndarray) -> np.ndarray:
        face = self._surface.query(np.c_[points, self._normal_weight * normals])[1]
        heights = dots(points - self._centres[face], self._normals[face])
        return points - heights[:, None] * self._normals[face]

    def onto_curves(self, points: np.ndarray) -> np.ndarray:
        return self._curves.data[self._curves.query(points)[1]]


def _relax(mesh: EditableMesh, reference: _Reference) -> None:
    """Move each vertex to the middle of its faces, or of its two neighbours along a curve."""
    points, corners, count = mesh.vertices, mesh.faces.ravel(), len(mesh.vertices)
    vectors = np.repeat(area_vectors(points, mesh.faces), 3, axis=0)
    areas = lengths(vectors) + 1e-30
    centres = np.repeat(points[mesh.faces].mean(axis=1), 3, axis=0)
    middles = sum_by(corners, areas[:, None] * centres, count)
    steps = middles / np.bincount(corners, areas)[:, None] - points
    normals = directions(sum_by(corners, vectors, count))
    steps -= dots(steps, normals)[:, None] * normals
    moved = reference.onto_surface(points + steps, normals)

    tail, head = _curve_edges(mesh)
    ids, along = np.unique(tail), points[head] - points[tail]
    # Each neighbour pulls along its own edge by how much longer than the mean that edge is.
    mean = np.bincount(tail, lengths(along))[tail] / np.bincount(tail)[tail]
    pulls = sum_by(tail, along - mean[:, None] * directions(along), count)
    moved[ids] = reference.onto_curves(points[ids] + pulls[ids] / 3)
    mesh.vertices = np.where(mesh.is_corner[:, None], points, moved)
