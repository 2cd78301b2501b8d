"""Flat-lying garments: tell the front panel from the back, and move them apart."""

import numpy as np

from assets.importing.topology import (
    HalfEdges,
    area_vectors,
    boundary_loops,
    components,
    enclosed_volume,
    face_areas,
    lengths,
)

_LEAST_FACING = 0.8  # Share of the area that a flat garment shows from the front and the back.
_MOST_CREASED = 0.02  # Share of the area that may face the other way than its panel.


def mean_gap(vertices: np.ndarray, faces: np.ndarray) -> float:
    """The average distance from front to back [m]."""
    volume = enclosed_volume(vertices, faces, boundary_loops(faces))
    return 2 * volume / float(face_areas(vertices, faces).sum())


def find_front(vertices: np.ndarray, faces: np.ndarray) -> np.ndarray | None:
    """Which faces (F,) form the panel that faces +z, or None unless there are two flat panels."""
    vectors = area_vectors(vertices, faces)
    areas = lengths(vectors)
    if np.abs(vectors[:, 2]).sum() < _LEAST_FACING * areas.sum():
        return None
    # The margin gives an upright strip along the seams to one panel instead of to chance.
    facing = vectors[:, 2] > 0.1 * areas
    twin = HalfEdges(faces).twin
    one, other = np.flatnonzero(twin >= 0) // 3, twin[twin >= 0] // 3
    front = facing
    for _ in range(2):  # Each side in turn gives its islands to the other.
        alike = front[one] & front[other]
        patches = components(len(faces), one[alike], other[alike])
        front = patches != np.bincount(patches, areas * front).argmax()
    if areas[front != facing].sum() > _MOST_CREASED * areas.sum():
        return None
    return front


def open_panels(
    vertices: np.ndarray, faces: np.ndarray, front: np.ndarray, gap: float
) -> np.ndarray:
    """Vertices with `gap` [m] more between the panels. The seams stay where they are."""
    opened = vertices.copy()
    opened[np.unique(faces[front]), 2] += gap / 2
    opened[np.unique(faces[~front]), 2] -= gap / 2
    return opened
