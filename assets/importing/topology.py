"""Connectivity and measures of triangle meshes, as whole-array operations.

Half-edge `3 * f + k` runs from corner `k` of face `f` to its next corner.
"""

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components


class HalfEdges:
    """The sides of `faces` (F, 3), each attribute with one entry per half-edge."""

    def __init__(self, faces: np.ndarray) -> None:
        self.tail = faces.ravel()
        self.head = faces[:, [1, 2, 0]].ravel()
        self.apex = faces[:, [2, 0, 1]].ravel()
        keys = edge_keys(self.tail, self.head)
        order = np.argsort(keys)
        self._sorted_keys = keys[order]
        starts = np.flatnonzero(np.diff(self._sorted_keys, prepend=-1))
        counts = np.diff(starts, append=len(keys))

        self.face_count = np.empty(len(keys), np.int64)
        """How many faces share the edge."""
        self.face_count[order] = np.repeat(counts, counts)

        self.twin = np.full(len(keys), -1)
        """The other half of an edge that has two faces, else -1."""
        one, other = order[starts[counts == 2]], order[starts[counts == 2] + 1]
        self.twin[one], self.twin[other] = other, one

    def contains(self, keys: np.ndarray) -> np.ndarray:
        """Whether each of these `edge_keys` is an edge of the mesh."""
        places = np.searchsorted(self._sorted_keys, keys).clip(max=len(self.tail) - 1)
        return self._sorted_keys[places] == keys


def edge_keys(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    """One integer per pair of vertex ids, the same for both orders."""
    return np.minimum(one, other).astype(np.int64) << 32 | np.maximum(one, other)


def components(count: int, one: np.ndarray, other: np.ndarray) -> np.ndarray:
    """A label for each of `count` nodes, shared by those that the links `one`-`other` connect."""
    links = coo_array((np.ones(len(one), bool), (one, other)), shape=(count, count))
    return connected_components(links, directed=False)[1]


def boundary_loops(faces: np.ndarray) -> list[np.ndarray]:
    """Vertex ids round each opening of an oriented manifold, in the direction of its faces."""
    edges = HalfEdges(faces)
    rim = edges.face_count == 1
    following = dict(zip(edges.tail[rim].tolist(), edges.head[rim].tolist(), strict=True))
    loops = []
    for start in sorted(following):
        loop, vertex = [], start
        while vertex in following:
            loop.append(vertex)
            vertex = following.pop(vertex)
        if loop:
            loops.append(np.array(loop))
    return loops


def without_unused(vertices: np.ndarray, faces: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Drop the vertices that no face uses; the others keep their order."""
    used = np.bincount(faces.ravel(), minlength=len(vertices)) > 0
    return vertices[used], (np.cumsum(used) - 1)[faces]


def area_vectors(vertices: np.ndarray, faces: np.ndarray) -> np.ndarray:
    """Each face's normal times its area, (F, 3)."""
    first, second, third = vertices.take(faces.T, axis=0)
    return 0.5 * np.cross(second - first, third - first)


def face_areas(vertices: np.ndarray, faces: np.ndarray) -> np.ndarray:
    return lengths(area_vectors(vertices, faces))


def side_lengths(vertices: np.ndarray, faces: np.ndarray) -> np.ndarray:
    """The length of each half-edge, (F, 3)."""
    return distances(vertices, faces, faces[:, [1, 2, 0]])


def distances(vertices: np.ndarray, one: np.ndarray, other: np.ndarray) -> np.ndarray:
    """Between the vertices with these ids. `take` is several times as quick as indexing."""
    return lengths(vertices.take(other, axis=0) - vertices.take(one, axis=0))


def altitudes(vertices: np.ndarray, faces: np.ndarray) -> np.ndarray:
    """Each face's smallest height, (F,)."""
    longest = side_lengths(vertices, faces).max(axis=1)
    return 2 * face_areas(vertices, faces) / np.maximum(longest, 1e-300)


def enclosed_volume(vertices: np.ndarray, faces: np.ndarray, loops: list[np.ndarray]) -> float:
    """The volume inside once `loops` are capped; negative if the faces point inwards."""
    centred = vertices - vertices.mean(axis=0)
    volume = dots(area_vectors(centred, faces), centred[faces[:, 0]]).sum() / 3
    for loop in loops:
        rim = centred[loop]
        volume -= np.cross(rim, np.roll(rim, -1, axis=0)).sum(axis=0) @ rim.mean(axis=0) / 6
    return float(volume)


def sum_by(index: np.ndarray, vectors: np.ndarray, count: int) -> np.ndarray:
    """For each of `count` indices, the sum of the `vectors` (N, 3) that have it."""
    return np.stack([np.bincount(index, column, count) for column in vectors.T], axis=1)


def dots(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    return np.einsum("...k,...k->...", one, other)


def lengths(vectors: np.ndarray) -> np.ndarray:
    return np.sqrt(dots(vectors, vectors))


def directions(vectors: np.ndarray) -> np.ndarray:
    """`vectors` scaled to unit length; zero stays zero."""
    return vectors / np.maximum(lengths(vectors), 1e-300)[..., None]
