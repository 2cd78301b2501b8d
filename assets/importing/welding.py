"""Join vertices that a file keeps apart though they are one point of the cloth."""

import numpy as np
from scipy.spatial import KDTree

from assets.importing.topology import (
    HalfEdges,
    area_vectors,
    components,
    directions,
    dots,
    lengths,
    side_lengths,
    sum_by,
)

_MOST_COPIES = 8  # Of one vertex that are sought at once; more join up through each other.
_WIDEST_GAP = 0.3  # As a share of the open edges beside it, so that a rim is not welded to itself.


def weld_identical(vertices: np.ndarray, faces: np.ndarray) -> np.ndarray:
    """Faces that use only the first of the vertices at each position."""
    order = np.lexsort(vertices.T)
    is_first = np.concatenate([[True], np.diff(vertices[order], axis=0).any(axis=1)])
    first = np.empty_like(order)
    first[order] = order[is_first][np.cumsum(is_first) - 1]
    return first[faces]


def weld_gaps(vertices: np.ndarray, faces: np.ndarray, gap: float, *, folds: bool) -> np.ndarray:
    """Faces in which the vertices of open edges that are within `gap` of each other are joined.

    Args:
        folds: Whether to join edges whose cloth lies on the same side, as at a flat garment's
            seams, but also at its hem.
    """
    edges = HalfEdges(faces)
    rim = np.flatnonzero(edges.face_count == 1)
    if len(rim) == 0:
        return faces
    along = vertices[edges.head[rim]] - vertices[edges.tail[rim]]
    ids, ends = np.unique(np.concatenate([edges.tail[rim], edges.head[rim]]), return_inverse=True)
    reach = np.full(len(ids), gap)
    np.minimum.at(reach, ends, np.tile(_WIDEST_GAP * lengths(along), 2))

    points = vertices[ids]
    distances, nearest = KDTree(points).query(points, _MOST_COPIES, distance_upper_bound=gap)
    one, rank = np.nonzero(distances <= reach[:, None])
    other = nearest[one, rank]
    if not folds:
        inwards = directions(np.cross(area_vectors(vertices, faces[rim // 3]), along))
        inwards = directions(sum_by(ends, np.tile(inwards, (2, 1)), len(ids)))
        # Directions at right angles, as where a crack meets the hem, still face each other.
        facing = dots(inwards[one], inwards[other]) < 0.7
        one, other = one[facing], other[facing]
    return _merged(len(vertices), ids[one], ids[other])[faces]


def weld_short_edges(vertices: np.ndarray, faces: np.ndarray, length: float) -> np.ndarray:
    """Faces in which both ends of every edge shorter than `length` are one vertex."""
    tail, head = faces.ravel(), faces[:, [1, 2, 0]].ravel()
    short = side_lengths(vertices, faces).ravel() < length
    return _merged(len(vertices), tail[short], head[short])[faces]


def _merged(count: int, one: np.ndarray, other: np.ndarray) -> np.ndarray:
    """For each vertex, the lowest id among those that the pairs link it to."""
    groups = components(count, one, other)
    return np.unique(groups, return_index=True)[1][groups]
