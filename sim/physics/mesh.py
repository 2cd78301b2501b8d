"""What the solver needs to know of a rest shape, whatever its fabric."""

from dataclasses import dataclass

import numpy as np

from assets.errors import InputError
from sim.physics.topology import build_topology
from sim.physics.walks import Walks, plan_walks

MAX_VERTICES = 50_000


@dataclass(frozen=True, kw_only=True, eq=False)
class TriangleShapes:
    areas: np.ndarray
    """[m^2], (F,)."""
    inverse_rest: np.ndarray
    """a, b, c such that a side1 and b side1 + c side2 are orthonormal at rest [1/m], (F, 3)."""
    bound: np.ndarray
    """Largest eigenvalue of the triangle's Laplacian, which bounds its stiffness at any stretch."""


@dataclass(frozen=True, kw_only=True, eq=False)
class HingeShapes:
    ratios: np.ndarray
    """Squared length of the edge over the area of its two triangles, (H,)."""
    rest_bends: np.ndarray
    """2 sin(angle / 2), (H,)."""
    smaller_areas: np.ndarray
    """Twice that of the smaller triangle [m^2], (H,)."""
    bound: np.ndarray
    """Largest eigenvalue of the hinge's stiffness, per unit of the fabric's [1/m^2]."""


def measure_triangles(corners: np.ndarray) -> TriangleShapes:
    """`corners` (3, F, 3) [m]."""
    first, second = corners[1:] - corners[0]
    areas = np.linalg.norm(np.cross(first, second), axis=1) / 2
    if areas.min() <= 1e-6 * areas.mean():
        place = corners[:, areas.argmin()].mean(axis=0).round(4).tolist()
        raise InputError(f"The face at {place} has no area. Clean the mesh.")
    base = np.linalg.norm(first, axis=1)
    lean, height = (first * second).sum(axis=1) / base, 2 * areas / base
    a, b, c = 1 / base, -lean / (base * height), 1 / height
    uu, vv, uv = 2 * a * a, (b + c) ** 2 + b * b + c * c, a * (2 * b + c)
    bound = areas * ((uu + vv) / 2 + np.hypot((uu - vv) / 2, uv))
    return TriangleShapes(areas=areas, inverse_rest=np.stack([a, b, c], axis=1), bound=bound)


def measure_hinges(corners: np.ndarray) -> HingeShapes:
    """`corners` (4, H, 3) [m]: the edge's start and end, and the vertices behind and ahead."""
    edge, behind, ahead = corners[1:] - corners[0]
    span = np.linalg.norm(edge, axis=1)
    normals = np.stack([np.cross(edge, behind), np.cross(ahead, edge)])
    areas = np.linalg.norm(normals, axis=2)
    normals /= areas[..., None]
    side = np.where((normals[0] * ahead).sum(axis=1) > 0, 1.0, -1.0)
    ratios = 2 * span**2 / areas.sum(axis=0)
    wings = span / areas
    on_end = (wings * (np.stack([behind, ahead]) * edge).sum(axis=2) / span**2).sum(axis=0)
    gradient = (wings**2).sum(axis=0) + on_end**2 + (wings.sum(axis=0) - on_end) ** 2
    return HingeShapes(
        ratios=ratios,
        rest_bends=side * np.linalg.norm(normals[0] - normals[1], axis=1),
        smaller_areas=areas.min(axis=0),
        bound=ratios * gradient,
    )


class ClothMesh:
    """A rest shape, measured once and shared by all worlds that use it."""

    def __init__(self, vertices: np.ndarray, faces: np.ndarray) -> None:
        """`vertices` (V, 3) [m]; `faces` (F, 3), a consistently oriented manifold."""
        if len(vertices) > MAX_VERTICES:
            raise InputError(
                f"The mesh has {len(vertices):,} vertices and the solver takes {MAX_VERTICES:,}. "
                "Use a longer edge length."
            )
        self.vertices, self.faces = np.asarray(vertices, float), np.asarray(faces)
        if (
            not np.array_equal(np.unique(faces), np.arange(len(vertices)))
            or not np.isfinite(vertices).all()
        ):
            raise InputError("Every vertex must be finite and part of a face. Clean the mesh.")
        self.topology = topology = build_topology(self.vertices, self.faces)
        start, end = self.vertices[topology.edges.T]
        lengths = np.linalg.norm(end - start, axis=1)
        self.edge_length, self.longest_edge = float(lengths.mean()), float(lengths.max())

        triangles = measure_triangles(self.vertices[topology.triangles.T])
        self.vertex_areas = self._at_vertices(topology.triangles, triangles.areas / 3)
        self.stretch_bound = self._at_vertices(topology.triangles, triangles.bound)
        inner = topology.twins > np.arange(len(topology.twins))
        hinges = np.column_stack([topology.sides[inner], topology.sides[topology.twins[inner], 2]])
        self.bending_bound = self._at_vertices(
            hinges, measure_hinges(self.vertices[hinges.T]).bound
        )

    def walks(self, walkers: int) -> tuple[Walks, Walks]:
        """Walks that enter every triangle, and walks that cross every hinge."""
        sides, twins = self.topology.sides, self.topology.twins
        return (
            plan_walks(sides, twins, twins // 3, walkers),
            plan_walks(sides, twins, np.minimum(twins, np.arange(len(twins))), walkers),
        )

    def _at_vertices(self, elements: np.ndarray, values: np.ndarray) -> np.ndarray:
        return np.bincount(elements.ravel(), values.repeat(elements.shape[1]), len(self.vertices))
