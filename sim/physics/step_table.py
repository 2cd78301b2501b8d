"""The rows of a mesh's walks. Measuring them takes longer than a load, so it is done once."""

from weakref import WeakKeyDictionary

import numpy as np

from assets.fabric import Fabric
from sim.physics.columns import BODY_POINTS, Hinge, Step, Triangle
from sim.physics.mesh import ClothMesh, measure_hinges, measure_triangles

_INVERSE_REST = slice(Triangle.INVERSE_REST, Triangle.INVERSE_REST + 3)


class StepTable:
    """The steps of the walks for stretch, then those for bending."""

    def __init__(self, mesh: ClothMesh, walkers: int) -> None:
        stretch, bending = walks = mesh.walks(walkers)
        self.turns = [len(walk.works) // walkers for walk in walks]
        """How many steps each walker takes for stretch, and for bending."""
        # A walker that holds nothing reads and writes the body's last point, with no force.
        ids = BODY_POINTS + np.concatenate([walk.vertices[:, [3, 2]] for walk in walks])
        self.ids = ids.astype(np.int32)
        """The vertex that comes in and the one that retires, (S, 2)."""
        self._corners = stretch.vertices[:, [0, 1, 3]].T.astype(np.int32)
        self._rows = np.zeros((len(ids), Step.SIZE), np.float32)
        self._rows[:, Step.KEEPS_START] = np.concatenate([walk.keeps_start for walk in walks])
        triangle_rows, hinge_rows = np.split(self._rows, [len(stretch.works)])

        triangles = measure_triangles(mesh.vertices[self._corners[:, stretch.works]])
        triangle_rows[stretch.works, Triangle.STIFFNESS] = triangles.areas
        triangle_rows[stretch.works, _INVERSE_REST] = triangles.inverse_rest
        hinges = measure_hinges(mesh.vertices[bending.vertices[bending.works].T])
        hinge_rows[bending.works, Hinge.STIFFNESS] = hinges.ratios
        hinge_rows[bending.works, Hinge.REST_BEND] = hinges.rest_bends
        hinge_rows[bending.works, Hinge.SMALLER_AREA] = hinges.smaller_areas

    def fill(self, positions: np.ndarray, fabric: Fabric, unit_mass: float) -> np.ndarray:
        """The rows (S, `Step.SIZE`) for a fabric that starts at `positions` [m], (V, 3)."""
        rows = self._rows.copy()
        triangle_rows, hinge_rows = np.split(rows, [self._corners.shape[1]])
        triangle_rows[:, Triangle.STIFFNESS] *= fabric.stretch_stiffness / unit_mass
        hinge_rows[:, Hinge.STIFFNESS] *= fabric.bending_stiffness / unit_mass
        axes = np.asarray(positions, float).T
        origin, first, second = (axes.take(corner, axis=1) for corner in self._corners)
        a, b, c = triangle_rows[:, _INVERSE_REST].T.astype(float)
        u, v = a * (first - origin), b * (first - origin) + c * (second - origin)
        for entry, product in enumerate((u * u, v * v, u * v)):
            triangle_rows[:, Triangle.METRIC + entry] = product.sum(axis=0)
        return rows


_tables: WeakKeyDictionary[ClothMesh, dict[int, StepTable]] = WeakKeyDictionary()


def step_table(mesh: ClothMesh, walkers: int) -> StepTable:
    """The mesh's table, which is kept as long as the mesh is."""
    tables = _tables.setdefault(mesh, {})
    if walkers not in tables:
        tables[walkers] = StepTable(mesh, walkers)
    return tables[walkers]
