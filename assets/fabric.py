"""Fabrics, in the units that textile tests report."""

from dataclasses import asdict, dataclass

import numpy as np

from assets.errors import InputError

_LIMITS = {
    "density": (0.02, 2.5, "kg/m^2 (200 g/m^2 is 0.2)"),
    "stretch_stiffness": (10.0, 2e4, "N/m (Young's modulus times thickness)"),
    "bending_stiffness": (1e-7, 2e-3, "N m (0.1 gf cm^2/cm is about 1e-5)"),
}
"""From voile to heavy canvas, and so narrow that a value in another usual unit lies outside."""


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
        for name, (low, high, unit) in _LIMITS.items():
            if not low <= (value := getattr(self, name)) <= high:
                raise InputError(f"{name} must be from {low:g} to {high:g} {unit}; got {value}.")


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
