"""The scene on which cloth solvers are compared: a shirt settles, is lifted, and is dragged."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from assets.crossings import count_crossings
from assets.errors import InputError

MAX_P99_STRETCH = 0.05
DRAG_RANGE = (0.06, 0.11)
"""What well-resolved solvers agree on [m]. Cloth that lacks friction slides about 0.17."""


@dataclass(frozen=True, kw_only=True, eq=False)
class DragRun:
    """What one solver made of the scene."""

    snapshots: NDArray
    """Vertex positions after settling, lifting and dragging [m], shape (3, V, 3)."""
    simulated_seconds: float
    cpu_seconds: float
    """User and system time of all threads, for stepping only."""

    @property
    def speed(self) -> float:
        """Simulated seconds per CPU second."""
        return self.simulated_seconds / self.cpu_seconds


@dataclass(frozen=True, kw_only=True)
class DragMetrics:
    """The quality of a run. One that diverged has NaN for stretch and drag, and no count."""

    p99_stretch: float
    """99th percentile of edge length / rest length - 1 at the end."""
    crossings: int | None
    """Intersecting edge-triangle pairs in the worst snapshot."""
    drag: float
    """Travel in x of the mean vertex from the end of settling to the end [m]."""

    @property
    def correct(self) -> bool:
        return (
            self.crossings == 0
            and self.p99_stretch <= MAX_P99_STRETCH
            and DRAG_RANGE[0] <= self.drag <= DRAG_RANGE[1]
        )


class DragScene:
    """A flat garment over a table at z = 0, with self-contact on, in three phases of equal length.

    `pins` are held throughout, at their place in `vertices` plus `pin_offset`, so the garment
    settles like a tent under them.
    """

    density = 0.2
    """Mass per unit area [kg/m^2]."""
    friction = 0.5
    """Coulomb coefficient of cloth on cloth and of cloth on the table."""
    gravity = 9.81
    """[m/s^2]"""
    clearance = 0.02
    """Height of the lowest vertex at the start [m]."""
    pin_radius = 0.02
    """[m]"""
    lift_height = 0.15
    """[m]"""
    drag_distance = 0.20
    """In +x [m]."""

    def __init__(self, vertices: ArrayLike, faces: ArrayLike, *, phase_seconds: float = 1.0):
        """Centre and raise a rest mesh [m] that lies flat with its collar towards +y."""
        rest = np.asarray(vertices, dtype=np.float64)
        self.faces = np.asarray(faces, dtype=np.int32)
        if not np.array_equal(np.unique(self.faces), np.arange(len(rest))):
            raise InputError("The faces must use every vertex and no other. Clean the mesh first.")
        low, high = rest.min(axis=0), rest.max(axis=0)
        self.vertices = rest - [*(low + high)[:2] / 2, low[2] - self.clearance]
        self.pins = self._choose_pins()
        self.phase_seconds = phase_seconds

    def _choose_pins(self) -> NDArray:
        """Top-layer vertices around the one nearest to 15 % of the length above the centre."""
        _, length, thickness = np.ptp(self.vertices, axis=0)
        top = np.flatnonzero(self.vertices[:, 2] >= self.clearance + thickness / 2 - 1e-9)
        points = self.vertices[top]
        centre = points[np.linalg.norm(points[:, :2] - [0.0, 0.15 * length], axis=1).argmin()]
        return top[np.linalg.norm(points - centre, axis=1) <= self.pin_radius]

    @property
    def mass(self) -> float:
        """[kg]"""
        a, b, c = self.vertices[self.faces].transpose(1, 0, 2)
        return self.density * float(np.linalg.norm(np.cross(b - a, c - a), axis=1).sum()) / 2

    def pin_offset(self, seconds: float) -> NDArray:
        """How far the pins are from where they started [m], shape (3,)."""
        lifted, dragged = np.clip(seconds / self.phase_seconds - np.array([1.0, 2.0]), 0.0, 1.0)
        return np.array([self.drag_distance * dragged, 0.0, self.lift_height * lifted])

    def play(
        self,
        *,
        timestep: float,
        step: Callable[[float], None],
        read_vertices: Callable[[], NDArray],
    ) -> DragRun:
        """Take a solver through the three phases, timing nothing but `step`.

        Args:
            timestep: How far one call of `step` advances [s].
            step: Advances to the time it is given [s], and returns when the work is done.
            read_vertices: Returns the current positions [m], shape (V, 3).
        """
        steps = round(self.phase_seconds / timestep)
        snapshots = np.empty((3, *self.vertices.shape))
        cpu_seconds = 0.0
        for phase in range(3):
            cpu_start = time.process_time()
            for index in range(phase * steps, (phase + 1) * steps):
                step((index + 1) * timestep)
            cpu_seconds += time.process_time() - cpu_start
            snapshots[phase] = read_vertices()
        return DragRun(
            snapshots=snapshots,
            simulated_seconds=3 * steps * timestep,
            cpu_seconds=cpu_seconds,
        )

    def measure(self, run: DragRun) -> DragMetrics:
        if not np.isfinite(run.snapshots).all():
            return DragMetrics(p99_stretch=math.nan, crossings=None, drag=math.nan)
        settled, _, dragged = run.snapshots
        sides = np.sort(self.faces[:, [0, 1, 1, 2, 2, 0]].reshape(-1, 2), axis=1)
        first, second = np.unique(sides, axis=0).T
        rest_lengths = np.linalg.norm(self.vertices[first] - self.vertices[second], axis=1)
        lengths = np.linalg.norm(dragged[first] - dragged[second], axis=1)
        return DragMetrics(
            p99_stretch=float(np.percentile(lengths / rest_lengths - 1.0, 99)),
            crossings=max(count_crossings(snapshot, self.faces) for snapshot in run.snapshots),
            drag=float((dragged - settled)[:, 0].mean()),
        )
