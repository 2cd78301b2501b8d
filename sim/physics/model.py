"""A mesh and a fabric, turned into the solver's constants. docs/solver.md has the formulas."""

import math
from dataclasses import dataclass

import numpy as np

from assets.errors import InputError
from assets.fabric import Fabric
from sim.physics.topology import Topology, build_topology

TICK = 0.025
"""Every duration is a whole number of these [s], whatever an environment's own time step."""
COMPRESSION_SHARE = 0.1
"""Stiffness under compression, as a share of that under tension."""
STRETCH_DAMPING = 0.15
"""Relaxation time of the membrane, in substeps."""
MAX_VERTICES = 50_000

_THICKNESS = 0.004
_LONGEST_STEP = 0.0025
_MOVED_MASS = 0.02
"""Share of the mass that may move to small elements, so that they do not set the time step."""
_MAX_SUBSTEPS_PER_SECOND = 200_000


class ClothMesh:
    """What the solver needs of a rest shape, whatever its fabric."""

    def __init__(self, vertices: np.ndarray, faces: np.ndarray) -> None:
        """`vertices` (V, 3) [m]; `faces` (F, 3), a consistently oriented manifold."""
        if len(vertices) > MAX_VERTICES:
            raise InputError(
                f"The mesh has {len(vertices):,} vertices and the solver takes {MAX_VERTICES:,}. "
                "Use a longer edge length."
            )
        self.vertices, self.faces = np.asarray(vertices, float), np.asarray(faces)
        unused = np.setdiff1d(np.arange(len(vertices)), faces)
        if len(unused) or not np.isfinite(self.vertices).all():
            raise InputError("Every vertex must be finite and part of a face. Clean the mesh.")
        self.topology: Topology = build_topology(self.vertices, self.faces)
        self._measure_triangles()
        self._measure_hinges()

    def _at_vertices(self, elements: np.ndarray, values: np.ndarray) -> np.ndarray:
        return np.bincount(elements.ravel(), values.repeat(elements.shape[1]), len(self.vertices))

    def _measure_triangles(self) -> None:
        triangles = self.topology.triangles
        origin, first, second = self.vertices[triangles.T]
        first, second = first - origin, second - origin
        self.areas = np.linalg.norm(np.cross(first, second), axis=1) / 2
        if self.areas.min() < 1e-6 * self.areas.mean():
            corners = triangles[self.areas.argmin()].tolist()
            raise InputError(f"The face on vertices {corners} has no area. Clean the mesh.")
        base = np.linalg.norm(first, axis=1)
        lean, height = (first * second).sum(axis=1) / base, 2 * self.areas / base
        a, b, c = 1 / base, -lean / (base * height), 1 / height
        self.inverse_rest = np.stack([a, b, c], axis=1)
        self.vertex_areas = self._at_vertices(triangles, self.areas / 3)
        # The largest eigenvalue of each triangle's Laplacian bounds its stiffness at any stretch.
        uu, vv, uv = 2 * a * a, (b + c) ** 2 + b * b + c * c, a * (2 * b + c)
        largest = self.areas * ((uu + vv) / 2 + np.hypot((uu - vv) / 2, uv))
        self.stretch_bound = self._at_vertices(triangles, largest)

    def _measure_hinges(self) -> None:
        edges = self.topology.edges
        start, edge, left, right = self.vertices[edges.T]
        edge, left, right = edge - start, left - start, right - start
        span = np.linalg.norm(edge, axis=1)
        self.edge_length = float(span.mean())
        normals = np.stack([np.cross(edge, left), np.cross(right, edge)])
        areas = np.linalg.norm(normals, axis=2)
        normals /= areas[..., None]
        side = np.where((normals[0] * right).sum(axis=1) > 0, 1.0, -1.0)
        self.rest_bends = side * np.linalg.norm(normals[0] - normals[1], axis=1)
        self.hinge_shapes = np.where(edges[:, 2] != edges[:, 3], 2 * span**2 / areas.sum(axis=0), 0)
        self.least_areas = 0.7 * areas.min(axis=0)
        wings = span / areas
        on_end = (wings * (np.stack([left, right]) * edge).sum(axis=2) / span**2).sum(axis=0)
        gradient = (wings**2).sum(axis=0) + on_end**2 + (wings.sum(axis=0) - on_end) ** 2
        self.bending_bound = self._at_vertices(edges, self.hinge_shapes * gradient)


@dataclass(frozen=True, kw_only=True, eq=False)
class Timing:
    """The time steps and masses with which a mesh of one fabric is stable."""

    thickness: float
    """Gap at which two layers start to push each other away [m]."""
    steps_per_tick: int
    substeps: int
    masses: np.ndarray
    """[kg], (V,)."""


def choose_timing(mesh: ClothMesh, fabric: Fabric, time_step_scale: float = 1.0) -> Timing:
    """The longest stable step and substep, shortened by `time_step_scale`."""
    if not 0.0 < time_step_scale <= 1.0:
        raise InputError(f"time_step_scale must be above 0 and at most 1, got {time_step_scale}.")
    thickness = min(_THICKNESS, 0.4 * mesh.edge_length)
    masses = fabric.density * mesh.vertex_areas
    # Each is the mass that a vertex needs, per squared time step.
    bending = fabric.bending_stiffness * mesh.bending_bound / 2
    stretch = fabric.stretch_stiffness * mesh.stretch_bound * (1 + 2 * STRETCH_DAMPING) / 4
    step = min(_LONGEST_STEP * math.sqrt(thickness / _THICKNESS), _longest_step(masses, bending))
    steps_per_tick = math.ceil(TICK / step - 1e-9)
    step = TICK / steps_per_tick
    substeps = math.ceil(step / _longest_step(masses, stretch))
    if substeps / step > _MAX_SUBSTEPS_PER_SECOND:
        raise InputError(
            f"This mesh and {fabric} need {substeps / step:,.0f} substeps a second, and the limit "
            f"is {_MAX_SUBSTEPS_PER_SECOND:,}. Check the fabric's units, or use longer edges."
        )
    needed = np.maximum(bending * step**2, stretch * (step / substeps) ** 2)
    total = masses.sum()
    for _ in range(8):
        masses = masses * total / np.maximum(masses, needed).sum()
    return Timing(
        thickness=thickness,
        steps_per_tick=math.ceil(steps_per_tick / time_step_scale - 1e-9),
        substeps=substeps,
        masses=np.maximum(masses, needed),
    )


def _longest_step(masses: np.ndarray, needs: np.ndarray) -> float:
    """The step at which the vertices that are too light lack `_MOVED_MASS` of the total."""
    order = np.argsort(-needs / masses)
    squared = (_MOVED_MASS * masses.sum() + masses[order].cumsum()) / (needs[order].cumsum() + 1e-30)
    return math.sqrt(squared.min())
