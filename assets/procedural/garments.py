"""Seeded garments: two flat panels, meshed, sewn together, inflated and mirrored."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from assets.errors import InputError
from assets.garment import Garment
from assets.procedural.inflation import inflate
from assets.procedural.limits import check_not_negative
from assets.procedural.pattern import GarmentShape, Pattern, draw_pattern, sample_shape
from assets.procedural.triangulation import divide_curve, triangulate

__all__ = ["GarmentShape", "build_garment", "garment_split", "make_garment", "sample_shape"]

DEFAULT_EDGE_LENGTH = 0.02
EDGE_LENGTH_LIMITS = (0.006, 0.045)

# Cloth areas [m^2] that give 2,000 to 2,800 vertices at the default edge length, with a margin.
_NOMINAL_AREAS = (0.72, 0.93)
_FEWEST_CUFF_EDGES = 1.6  # Rounds to two; with one, front and back would be the same edge.


def make_garment(index: int, *, seed: int = 0, edge_length: float = DEFAULT_EDGE_LENGTH) -> Garment:
    """Garment number `index` of the endless series `seed`; `edge_length` [m] sets only its mesh."""
    check_not_negative(index=index, seed=seed)
    shape = sample_shape(np.random.default_rng([seed, index]))
    return build_garment(shape, f"shirt-{index:04d}", edge_length)


def garment_split(index: int) -> Literal["train", "test"]:
    """Every sixth garment is kept out of training: 24 of the first 144."""
    check_not_negative(index=index)
    return "test" if index % 6 == 5 else "train"


def build_garment(
    shape: GarmentShape, name: str, edge_length: float = DEFAULT_EDGE_LENGTH
) -> Garment:
    """Mesh `shape` with edges of about `edge_length` [m].

    Small garments get somewhat shorter edges and large ones longer, so that the members of a batch
    cost about the same.
    """
    low, high = EDGE_LENGTH_LIMITS
    if not low <= edge_length <= high:
        raise InputError(f"The edge length is {edge_length}. Use a value from {low} to {high} m.")
    pattern = draw_pattern(shape)
    area = _cloth_area(pattern)
    edge_length *= np.sqrt(area / np.clip(area, *_NOMINAL_AREAS))
    cuff_width = abs(pattern.cuff[-1] - pattern.cuff[0])
    if cuff_width < _FEWEST_CUFF_EDGES * edge_length:
        raise InputError(
            f"The cuffs of {name} are {cuff_width:.3f} m wide, too narrow to stay open with edges "
            f"of {edge_length:.3f} m. Use shorter edges or a larger cuff_taper."
        )

    half = _sew_half(pattern, edge_length)
    right = inflate(half.flat, half.faces, half.side, shape.depth, edge_length)
    neck_side = half.front_neck[0]
    right -= [0.0, right[neck_side, 1], (right[:, 2].min() + right[:, 2].max()) / 2]

    off_centre = half.flat.real != 0.0
    right[~off_centre, 0] = 0.0
    mirror = np.where(off_centre, len(right) + np.cumsum(off_centre) - 1, np.arange(len(right)))

    def close_loop(front: np.ndarray, back: np.ndarray) -> np.ndarray:
        """Join two paths from one seam vertex to the centre line with their mirror images."""
        path = np.concatenate([front[::-1], back[1:]])
        return np.concatenate([path, mirror[path[-2:0:-1]]]).astype(np.int32)

    return Garment(
        name=name,
        vertices=np.concatenate([right, right[off_centre] * [-1, 1, 1]]).astype(np.float32),
        faces=np.concatenate([half.faces, mirror[half.faces[:, ::-1]]]).astype(np.int32),
        neck=close_loop(half.front_neck, half.back_neck),
        hem=close_loop(half.front_hem, half.back_hem),
        cuffs=(mirror[half.cuff].astype(np.int32), half.cuff.astype(np.int32)),
        neck_sides=(int(mirror[neck_side]), int(neck_side)),
    )


@dataclass(frozen=True, kw_only=True, eq=False)
class _SewnHalf:
    """The right half of a garment, still flat. Paths run from a seam to the centre line."""

    flat: np.ndarray
    faces: np.ndarray
    side: np.ndarray
    """1 on the front panel, -1 on the back and 0 on the seams."""
    front_neck: np.ndarray
    back_neck: np.ndarray
    front_hem: np.ndarray
    back_hem: np.ndarray
    cuff: np.ndarray


def _sew_half(pattern: Pattern, edge_length: float) -> _SewnHalf:
    front_rim, back_rim = (
        [divide_curve(curve, edge_length) for curve in pattern.outline(neck)]
        for neck in (pattern.front_neck, pattern.back_neck)
    )
    front, front_faces = triangulate(np.concatenate(front_rim), edge_length)
    back, back_faces = triangulate(np.concatenate(back_rim), edge_length)

    # Both outlines are the same from the middle of the hem to the neck, and so are their ids.
    hem_corner, cuff_bottom, cuff_top, neck_side = np.cumsum([len(c) for c in front_rim[:4]])
    front_centre, back_centre = (sum(map(len, rim[:-1])) for rim in (front_rim, back_rim))
    seam = np.r_[hem_corner : cuff_bottom + 1, cuff_top : neck_side + 1]
    unshared = np.ones(len(back), bool)
    unshared[seam] = False
    back_ids = np.where(unshared, len(front) + np.cumsum(unshared) - 1, np.arange(len(back)))
    side = np.repeat([1, -1], [len(front), len(back) - len(seam)])
    side[seam] = 0

    hem, cuff = np.arange(hem_corner, -1, -1), np.arange(cuff_bottom, cuff_top + 1)
    return _SewnHalf(
        flat=np.concatenate([front, back[unshared]]),
        faces=np.concatenate([front_faces, back_ids[back_faces[:, ::-1]]]),
        side=side,
        front_neck=np.arange(neck_side, front_centre + 1),
        back_neck=back_ids[neck_side : back_centre + 1],
        front_hem=hem,
        back_hem=back_ids[hem],
        cuff=np.concatenate([cuff, back_ids[cuff[-2:0:-1]]]),
    )


def _cloth_area(pattern: Pattern) -> float:
    """Of the whole garment [m^2]: the shoelace formula's half cancels the mirror image."""
    rims = (np.concatenate(pattern.outline(n)) for n in (pattern.front_neck, pattern.back_neck))
    return float(sum((rim.conj() * np.roll(rim, -1)).imag.sum() for rim in rims))
