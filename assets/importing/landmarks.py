"""Tell a garment's openings apart and find its frame, from its shape alone."""

from dataclasses import dataclass
from itertools import permutations

import numpy as np

from assets.errors import InputError
from assets.importing.topology import boundary_loops, directions, face_areas, lengths

_MOST_ASYMMETRY = 0.6
_SHOULDER_RISE = 0.8  # The neck's sides are its furthest points along (+-1, this, 0).


@dataclass(frozen=True, kw_only=True, eq=False)
class Landmarks:
    """A garment's vertices [m] (V, 3) in the frame of `Garment`, and ids as `Garment` has them."""

    vertices: np.ndarray
    neck: np.ndarray
    hem: np.ndarray
    cuffs: tuple[np.ndarray, np.ndarray]
    neck_sides: tuple[int, int]
    front_drop: float
    """How much lower the neckline is at the front than at the back, on average [m]."""


class _Opening:
    def __init__(self, vertices: np.ndarray, ids: np.ndarray) -> None:
        self.ids = ids
        self.girth, self.centre = _length_and_centre(vertices[np.append(ids, ids[0])])


def find_landmarks(vertices: np.ndarray, faces: np.ndarray) -> Landmarks:
    """Place an outward-facing surface [m] with four openings, given in any pose."""
    openings = [_Opening(vertices, loop) for loop in boundary_loops(faces)]
    left, right, neck, hem = min(permutations(openings), key=lambda order: _asymmetry(*order))
    across = directions(right.centre - left.centre)
    if np.ptp(vertices[neck.ids] @ across) > np.ptp(vertices[hem.ids] @ across):
        neck, hem = hem, neck
    if _asymmetry(left, right, neck, hem) > _MOST_ASYMMETRY:
        raise InputError(
            "Its four openings are not a neck and a hem between two like cuffs. "
            "Use a top with both sleeves posed alike."
        )

    up = _torso_axis(vertices, faces, across, neck, hem)
    placed = vertices @ np.stack([across, up, np.cross(across, up)], axis=1)
    rim = placed[neck.ids]
    start, end = (int((rim @ [side, _SHOULDER_RISE, 0]).argmax()) for side in (1, -1))
    if start == end or (neck.centre - hem.centre) @ up < np.ptp(rim[:, 0]):
        raise InputError("It has four openings but no torso between neck and hem. Use a top.")
    neck_sides = (int(neck.ids[end]), int(neck.ids[start]))

    # Seen from outside, a panel's top edge runs from right to left, so this arc faces +z.
    rim, end = np.roll(rim, -start, axis=0), (end - start) % len(rim)
    front, back = rim[: end + 1], np.vstack([rim[end:], rim[:1]])
    front_drop = _length_and_centre(back)[1][1] - _length_and_centre(front)[1][1]
    if front_drop < 0:
        placed *= [-1, 1, -1]
        left, right, neck_sides = right, left, neck_sides[::-1]

    origin = placed[list(neck_sides)].mean(axis=0)
    origin[2] = (placed[:, 2].min() + placed[:, 2].max()) / 2
    return Landmarks(
        vertices=placed - origin,
        neck=neck.ids,
        hem=hem.ids,
        cuffs=(left.ids, right.ids),
        neck_sides=neck_sides,
        front_drop=abs(float(front_drop)),
    )


def _length_and_centre(line: np.ndarray) -> tuple[float, np.ndarray]:
    steps = lengths(np.diff(line, axis=0))
    return float(steps.sum()), np.average((line[:-1] + line[1:]) / 2, axis=0, weights=steps)


def _asymmetry(left: _Opening, right: _Opening, *middle: _Opening) -> float:
    """Zero if the cuffs are alike and the other openings lie on the plane midway between them."""
    span = right.centre - left.centre
    midpoint = (right.centre + left.centre) / 2
    off_centre = sum(abs((opening.centre - midpoint) @ span) for opening in middle)
    mismatch = abs(np.log(left.girth / right.girth))
    return float(mismatch + 2 * off_centre / (span @ span)) if span.any() else np.inf


def _torso_axis(
    vertices: np.ndarray, faces: np.ndarray, across: np.ndarray, neck: _Opening, hem: _Opening
) -> np.ndarray:
    """The torso's long axis seen from the side. A low front tilts the line from hem to neck."""
    centres = vertices[faces].mean(axis=1) - hem.centre
    sideways = centres @ across
    torso = np.abs(sideways) <= np.ptp(vertices[hem.ids] @ across) / 2
    side_view = centres - sideways[:, None] * across
    spread = np.cov(side_view.T, aweights=face_areas(vertices, faces) * (torso + 1e-9))
    axis = np.linalg.eigh(spread)[1][:, -1]
    return axis if axis @ (neck.centre - hem.centre) > 0 else -axis
