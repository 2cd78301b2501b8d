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
    """Start, end, left wing and right wing (E, 4). A boundary edge has its one wing twice."""
    triangles: np.ndarray
    """(F, 3)."""


def build_topology(vertices: np.ndarray, faces: np.ndarray) -> Topology:
    """The elements of a consistently oriented manifold mesh."""
    start, end, wing = (np.roll(faces, -shift, axis=1).ravel().astype(np.int64) for shift in range(3))
    keys = start * len(vertices) + end
    order = np.argsort(keys)
    repeated = np.flatnonzero(np.diff(keys[order]) == 0)
    if len(repeated):
        raise InputError(
            f"Face {order[repeated[0]] // 3} is flipped or shares an edge with two others. "
            "Load the mesh with assets.importing, which repairs it."
        )
    reverse = end * len(vertices) + start
    twin = order[np.searchsorted(keys[order], reverse).clip(max=len(keys) - 1)]
    inner = keys[twin] == reverse
    edges = np.stack([start, end, wing, np.where(inner, wing[twin], wing)], axis=1)
    edges = edges[~inner | (start < end)]
    return Topology(
        points=_compact_order(vertices),
        edges=edges[_compact_order(vertices[edges[:, :2]].mean(axis=1))],
        triangles=faces[_compact_order(vertices[faces].mean(axis=1))],
    )


def _compact_order(centres: np.ndarray) -> np.ndarray:
    """An order in which each run of `GROUP` is a compact patch: halve along the longest axis."""
    order = np.arange(len(centres))
    starts = np.array([0])
    while True:
        sizes = np.diff(starts, append=len(centres))
        if sizes.max() <= GROUP:
            return order
        sorted_centres = centres[order]
        extents = np.maximum.reduceat(sorted_centres, starts) - np.minimum.reduceat(sorted_centres, starts)
        part = np.repeat(np.arange(len(starts)), sizes)
        along = sorted_centres[np.arange(len(order)), extents.argmax(axis=1)[part]]
        order = order[np.argsort(along + part * (np.ptp(along) + 1.0))]
        halves = -(-sizes // GROUP) // 2 * GROUP
        starts = np.unique(np.concatenate([starts, starts + halves]))
