"""A garment's measurements and the flat sewing pattern drawn from them.

Points of the pattern are complex numbers x + iy [m]: x from the centre line outwards, y upwards
from the sides of the neck. Only the right half is drawn.
"""

import cmath
from dataclasses import dataclass
from typing import Literal

import numpy as np

from assets.errors import InputError
from assets.procedural.limits import check_limits

Neckline = Literal["crew", "v", "scoop", "placket"]

# 0 draws a straight line from the centre to the shoulder and 0.55 a quarter ellipse.
_FULLNESS: dict[Neckline, float] = {"crew": 0.55, "v": 0.08, "scoop": 0.65, "placket": 0.5}
_BACK_FULLNESS = 0.35
_OPENING_DEPTHS: dict[Neckline, tuple[float, float]] = {
    "crew": (0.05, 0.075),
    "v": (0.07, 0.10),
    "scoop": (0.08, 0.115),
    "placket": (0.085, 0.10),
}
_SLIT_DEPTH = 0.042
_SLIT_HALF_WIDTH = 0.015  # Keeps the slit's two sides out of contact at rest.
_CORNER_ROUNDING = 0.055
_SLEEVELESS_SHARE = 0.1
_SHORTEST_SLEEVE = 0.06

LIMITS = {
    "neck_width": (0.11, 0.22),
    "opening_depth": (0.03, 0.13),
    "back_neck_depth": (0.01, 0.04),
    "shoulder_width": (0.36, 0.54),
    "shoulder_slope": (0.1, 0.4),
    "chest_ease": (0.0, 0.08),
    "hem_flare": (-0.04, 0.1),
    "length": (0.45, 0.9),
    "armhole_height": (0.17, 0.25),
    "sleeve_length": (0.0, 0.5),
    "sleeve_droop": (0.2, 0.65),
    "cuff_taper": (0.55, 1.0),
    "depth": (0.06, 0.13),
}
"""The measurements that can be meshed well, which reach further than `sample_shape` does."""


@dataclass(frozen=True, kw_only=True)
class GarmentShape:
    """Measurements of a top, taken as it lies flat."""

    neckline: Neckline = "crew"
    neck_width: float = 0.15
    """Between the sides of the neck opening [m]."""
    opening_depth: float = 0.065
    """How far the front neckline lies below the back one, a placket's slit included [m]."""
    back_neck_depth: float = 0.02
    """How far the back neckline lies below the sides of the neck [m]."""
    shoulder_width: float = 0.44
    """Between the outer ends of the shoulder seams [m]."""
    shoulder_slope: float = 0.3
    """Of the shoulder seams, below the horizontal [rad]."""
    chest_ease: float = 0.02
    """Width at the armpits less `shoulder_width` [m]."""
    hem_flare: float = 0.0
    """Width at the hem less the width at the armpits [m]."""
    length: float = 0.65
    """From the sides of the neck to the hem [m]."""
    armhole_height: float = 0.2
    """From the end of the shoulder seam down to the armpit [m]."""
    sleeve_length: float = 0.09
    """From the armpit to the cuff [m]; 0 is sleeveless."""
    sleeve_droop: float = 0.45
    """Of the sleeves' upper edges, below the horizontal [rad]."""
    cuff_taper: float = 0.9
    """A sleeve's width at the cuff over its width at the armpit."""
    depth: float = 0.1
    """From back to front once inflated to the rest shape [m]."""

    def __post_init__(self) -> None:
        if self.neckline not in _FULLNESS:
            raise InputError(f"No neckline {self.neckline!r}. Use one of: {', '.join(_FULLNESS)}.")
        check_limits(self, LIMITS)
        if 0.0 < self.sleeve_length < _SHORTEST_SLEEVE:
            raise InputError(
                f"GarmentShape.sleeve_length is {self.sleeve_length} m, too short to mesh. "
                f"Use 0 for no sleeves, or at least {_SHORTEST_SLEEVE}."
            )
        if self.neckline == "placket" and self.opening_depth < 0.07:
            raise InputError(
                f"GarmentShape.opening_depth is {self.opening_depth} m, which leaves no room for "
                "a placket's slit. Use at least 0.07."
            )


def sample_shape(rng: np.random.Generator) -> GarmentShape:
    """Draw the measurements of an adult's top."""
    neckline = list(_FULLNESS)[rng.integers(len(_FULLNESS))]
    # Squared, because short sleeves are the commonest.
    reach = rng.uniform() ** 2
    sleeveless = rng.uniform() < _SLEEVELESS_SHARE
    return GarmentShape(
        neckline=neckline,
        neck_width=rng.uniform(0.135, 0.185),
        opening_depth=rng.uniform(*_OPENING_DEPTHS[neckline]),
        back_neck_depth=rng.uniform(0.015, 0.03),
        shoulder_width=rng.uniform(0.41, 0.48),
        shoulder_slope=rng.uniform(0.2, 0.38),
        chest_ease=rng.uniform(0.01, 0.04),
        hem_flare=rng.uniform(-0.01, 0.03),
        length=rng.uniform(0.58, 0.72),
        armhole_height=rng.uniform(0.19, 0.22),
        sleeve_length=0.0 if sleeveless else 0.06 + 0.36 * reach,
        sleeve_droop=rng.uniform(0.38, 0.55),
        cuff_taper=rng.uniform(0.92, 1.0) - 0.33 * reach,
        depth=rng.uniform(0.085, 0.115),
    )


@dataclass(frozen=True, kw_only=True, eq=False)
class Pattern:
    """The curves round the right half of both panels, anticlockwise, as dense polylines."""

    hem: np.ndarray
    side_seam: np.ndarray
    """From the hem, past the armpit, to the cuff."""
    cuff: np.ndarray
    shoulder_seam: np.ndarray
    """From the cuff to the neck."""
    front_neck: list[np.ndarray]
    """From the shoulder to the centre line, cut at its corners."""
    back_neck: list[np.ndarray]

    def outline(self, neck: list[np.ndarray]) -> list[np.ndarray]:
        """The curves round the half panel with this neckline; the last is the centre line."""
        centre_line = np.array([neck[-1][-1], self.hem[0]])
        return [self.hem, self.side_seam, self.cuff, self.shoulder_seam, *neck, centre_line]


def draw_pattern(shape: GarmentShape) -> Pattern:
    """Draw the two panels, which differ only in their necklines."""
    neck = complex(shape.neck_width / 2)
    run = (shape.shoulder_width - shape.neck_width) / 2
    shoulder = neck + run * complex(1, -np.tan(shape.shoulder_slope))
    armpit = shoulder + complex(shape.chest_ease / 2, -shape.armhole_height)
    hem_corner = complex(armpit.real + shape.hem_flare / 2, -shape.length)

    if shape.sleeve_length == 0.0:
        side_seam, shoulder_seam = np.array([hem_corner, armpit]), np.array([shoulder, neck])
        cuff = _bezier(armpit, shoulder - complex(0.015, 0.7 * shape.armhole_height), shoulder)
    else:
        along = cmath.rect(1.0, -shape.sleeve_droop)
        root = (armpit - shoulder) / along  # The armpit in the sleeve's frame.
        cuff_top = shoulder + (root.real + shape.sleeve_length) * along
        cuff_bottom = cuff_top + 1j * shape.cuff_taper * root.imag * along
        side_seam = _round_corner(hem_corner, armpit, cuff_bottom)
        shoulder_seam = _round_corner(cuff_top, shoulder, neck)
        cuff = np.array([cuff_bottom, cuff_top])

    front = -1j * (shape.back_neck_depth + shape.opening_depth)
    fullness = _FULLNESS[shape.neckline]
    if shape.neckline == "placket":
        slit_top = front + complex(_SLIT_HALF_WIDTH, _SLIT_DEPTH)
        front_neck = [_neck_curve(neck, slit_top, fullness), np.array([slit_top, front])]
    else:
        front_neck = [_neck_curve(neck, front, fullness)]
    return Pattern(
        hem=np.array([-1j * shape.length, hem_corner]),
        side_seam=side_seam,
        cuff=cuff,
        shoulder_seam=shoulder_seam,
        front_neck=front_neck,
        back_neck=[_neck_curve(neck, -1j * shape.back_neck_depth, _BACK_FULLNESS)],
    )


def _neck_curve(side: complex, bottom: complex, fullness: float) -> np.ndarray:
    corner = complex(side.real, bottom.imag)
    return _bezier(
        side, side + fullness * (corner - side), bottom + fullness * (corner - bottom), bottom
    )


def _round_corner(start: complex, corner: complex, end: complex) -> np.ndarray:
    before, after = (corner + _CORNER_ROUNDING * np.sign(p - corner) for p in (start, end))
    return np.concatenate([[start], _bezier(before, corner, after), [end]])


def _bezier(*controls: complex) -> np.ndarray:
    t = np.linspace(0.0, 1.0, 33)
    points = np.array(controls)[:, None]
    while len(points) > 1:
        points = (1 - t) * points[:-1] + t * points[1:]
    return points[0]
