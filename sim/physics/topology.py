"""A triangle mesh's elements, ordered so that consecutive ones lie close together."""

from dataclasses import dataclass

import numpy as np

from assets.errors import InputError
from sim.physics.columns import GROUP


@dataclass(frozen=True, kw_only=True, eq=False)
class Topology:
    points: np.ndarray
    """Vertex ids (V,)."""
    edges: np.ndarray
    """(E, 2)."""
    triangles: np.ndarray
    """(F, 3)."""
    sides: np.ndarray
    """Start, end and opposite vertex of each triangle's three sides (3 F, 3)."""
    twins: np.ndarray
    """The same edge as a side of the neighbouring triangle, or -1 on the boundary (3 F,)."""


def build_topology(vertices: np.ndarray, faces: np.ndarray) -> Topology:
    """The elements of a consistently oriented manifold mesh."""
    face_order = _compact_order(vertices[faces].mean(axis=1))
    triangles = faces[face_order].astype(np.int64)
    sides = triangles[:, [0, 1, 2, 1, 2, 0, 2, 0, 1]].reshape(-1, 3)
    start, end = sides[:, 0], sides[:, 1]
    keys, reverse = start * len(vertices) + end, end * len(vertices) + start
    order = np.argsort(keys)
    twins = order[np.searchsorted(keys[order], reverse).clip(max=len(keys) - 1)]
    twins[keys[twins] != reverse] = -1
    repeated = order[1:][np.diff(keys[order]) == 0] // 3
    alone = np.flatnonzero((twins.reshape(-1, 3) < 0).all(axis=1))
    for faulty, cause in (
        (repeated, "is flipped or is the third on an edge"),
        (alone, "has no neighbour"),
    ):
        if len(faulty):
            raise InputError(
                f"Face {face_order[faulty[0]]} {cause}. "
                "Load the mesh with assets.importing, which repairs it."
            )
    edges = sides[(twins < 0) | (start < end), :2]
    return Topology(
        points=_compact_order(vertices),
        edges=edges[_compact_order(vertices[edges].mean(axis=1))],
        triangles=triangles,
        sides=sides,
        twins=twins,
    )


def _compact_order(centres: np.ndarray) -> np.ndarray:
    """An order in which each run of `GROUP` is a compact patch: halve along the longest axis."""
    order = np.arange(len(centres))
    starts = np.array([0])
    while True:
        sizes = np.diff(starts, append=len(centres))
        if sizes.max() <= GROUP:
            return order
        ordered = centres[order]
        extents = np.maximum.reduceat(ordered, starts) - np.minimum.reduceat(ordered, starts)
        part = np.repeat(np.arange(len(starts)), sizes)
        along = ordered[np.arange(len(order)), extents.argmax(axis=1)[part]]
        order = order[np.argsort(along + part * (np.ptp(along) + 1.0), kind="stable")]
        halves = -(-sizes // GROUP) // 2 * GROUP
        starts = np.unique(np.concatenate([starts, starts + halves]))
