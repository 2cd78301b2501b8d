"""The time steps at which a mesh and fabric are stable. docs/solver.md has the formulas."""

import math
from dataclasses import dataclass

import numpy as np

from assets.errors import InputError
from assets.fabric import Fabric
from sim.physics.mesh import ClothMesh

TICK = 0.025
"""Every duration is a whole number of these [s], whatever an environment's own time step."""
COMPRESSION_SHARE = 0.1
"""Stiffness under compression, as a share of that under tension."""
STRETCH_DAMPING = 0.1
"""Relaxation time of the membrane, in substeps."""

_THICKNESS = 0.004
_LONGEST_STEP = 0.0025
_BENDING_DAMPING = 0.0075
"""Relaxation time of bending [s], where the step allows one so long."""
_SHEAR_RELIEF = 0.9
"""A membrane's stiffest mode over the Laplacian's, which it nears only at endless stretch."""
_MOVED_MASS = 0.05
"""Share of the mass that may move to small elements, so that they do not set the time step."""
_MAX_SUBSTEPS_PER_SECOND = 200_000


@dataclass(frozen=True, kw_only=True, eq=False)
class Timing:
    """The time steps and masses with which a mesh of one fabric is stable."""

    thickness: float
    """Gap at which two layers start to push each other away [m]."""
    steps_per_tick: int
    substeps: int
    bending_damping: float
    """How far ahead [s] bending is taken."""
    masses: np.ndarray
    """[kg], (V,)."""


def choose_timing(mesh: ClothMesh, fabric: Fabric, time_step_scale: float = 1.0) -> Timing:
    """The longest stable step and substep, shortened by `time_step_scale`."""
    if not 0.01 <= time_step_scale <= 1.0:
        raise InputError(f"time_step_scale must be from 0.01 to 1, got {time_step_scale}.")
    thickness = min(_THICKNESS, 0.4 * mesh.edge_length)
    masses = fabric.density * mesh.vertex_areas
    # Each is the mass that a vertex needs, per squared time step.
    bending = fabric.bending_stiffness * mesh.bending_bound / 2
    stretch = (
        fabric.stretch_stiffness
        * mesh.stretch_bound
        * (1 + 2 * STRETCH_DAMPING)
        * _SHEAR_RELIEF
        / 4
    )
    bending_step = _longest_step(masses, bending)
    step = min(_LONGEST_STEP * math.sqrt(thickness / _THICKNESS), bending_step)
    steps_per_tick = math.ceil(TICK / step - 1e-9)
    step = TICK / steps_per_tick
    substeps = math.ceil(step / _longest_step(masses, stretch))
    if substeps / step > _MAX_SUBSTEPS_PER_SECOND:
        raise InputError(
            f"This mesh and {fabric} need {substeps / step:,.0f} substeps a second, and the limit "
            f"is {_MAX_SUBSTEPS_PER_SECOND:,}. Check the fabric's units, or use longer edges."
        )
    damping = min(_BENDING_DAMPING, max(step / 2, 0.7 * bending_step**2 / step - step / 2))
    needed = np.maximum(bending * step * (damping + step / 2), stretch * (step / substeps) ** 2)
    total = masses.sum()
    for _ in range(8):
        masses = masses * total / np.maximum(masses, needed).sum()
    return Timing(
        thickness=thickness,
        steps_per_tick=math.ceil(steps_per_tick / time_step_scale - 1e-9),
        substeps=substeps,
        bending_damping=damping,
        masses=np.maximum(masses, needed),
    )


def _longest_step(masses: np.ndarray, needs: np.ndarray) -> float:
    """The step at which the vertices that are too light lack `_MOVED_MASS` of the total."""
    order = np.argsort(-needs / masses)
    squared = (_MOVED_MASS * masses.sum() + masses[order].cumsum()) / (
        needs[order].cumsum() + 1e-30
    )
    return math.sqrt(squared.min())
