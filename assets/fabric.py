"""Fabrics, in the units that textile tests report."""

import math
from dataclasses import asdict, dataclass

import numpy as np

from assets.errors import InputError


@dataclass(frozen=True, kw_only=True)
class Fabric:
    """An isotropic material, independent of the mesh that it is put on."""

    density: float = 0.2
    """Mass per unit area [kg/m^2]."""
    stretch_stiffness: float = 200.0
    """Tension per unit strain of a strip that is free to narrow [N/m]."""
    bending_stiffness: float = 2e-5
    """Flexural rigidity: moment per unit width and curvature [N m]."""

    def __post_init__(self) -> None:
        for name, value in asdict(self).items():
            if not 0.0 < value < math.inf:
                raise InputError(f"Fabric.{name} must be positive and finite, got {value}.")


LIGHT_JERSEY = Fabric(density=0.12, stretch_stiffness=60.0, bending_stiffness=4e-6)
DENIM = Fabric(density=0.45, stretch_stiffness=900.0, bending_stiffness=1.2e-4)


def sample_fabric(rng: np.random.Generator) -> Fabric:
    """Draw a fabric between light jersey and denim; heavier ones tend to be stiffer."""
    light, heavy = asdict(LIGHT_JERSEY), asdict(DENIM)
    shares = 0.8 * rng.uniform() + 0.2 * rng.uniform(size=len(light))
    return Fabric(
        **{
            name: float(light[name] * (heavy[name] / light[name]) ** share)
            for name, share in zip(light, shares, strict=True)
        }
    )
