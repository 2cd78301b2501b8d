"""Near-equilateral triangles of one size inside a polygon. Points are complex numbers x + iy.

The worst triangle sets an explicit solver's time step, so it is the worst that is optimised.
"""

import numpy as np
from scipy.spatial import Delaunay, KDTree

from assets.errors import InputError

_ROW_HEIGHT = np.sqrt(3) / 2
_GOLDEN = (np.sqrt(5) - 1) / 2
_ATTEMPTS = 8
_LEAST_QUALITY = 0.7


def divide_curve(curve: np.ndarray, edge_length: float) -> np.ndarray:
    """Points evenly spaced along a polyline, about `edge_length` apart, without its last."""
    arc = np.concatenate([[0.0], np.cumsum(np.abs(np.diff(curve)))])
    # Rounds at the geometric mean of two counts, where too long and too short are equally bad.
    count = max(1, round(np.hypot(arc[-1] / edge_length, 0.5)))
    return np.interp(np.arange(count) * arc[-1] / count, arc, curve)


def triangulate(outline: np.ndarray, edge_length: float) -> tuple[np.ndarray, np.ndarray]:
    """Fill an anticlockwise polygon whose sides are about `edge_length` long.

    Returns the points (N,), which start with `outline`, and anticlockwise faces (F, 3).
    """
    rim = outline / edge_length
    seeded = np.concatenate([rim, _corner_points(rim)])
    attempts = []
    for attempt in range(_ATTEMPTS):
        lattice = _lattice_inside(rim, attempt)
        clear = (np.abs(lattice[:, None] - seeded[len(rim) :]) > 0.8).all(axis=1)
        points = _spread(np.concatenate([seeded, lattice[clear]]), len(rim))
        faces = _delaunay_inside(points, len(rim))
        if len(faces) != 2 * len(points) - len(rim) - 2:  # Euler: a side of the polygon was lost.
            continue
        points = _even_out(points, faces, len(rim))
        attempts.append((_worst_quality(points, faces), points, faces))
        if attempts[-1][0] >= 1.0:
            break
    if not any(quality >= _LEAST_QUALITY for quality, _, _ in attempts):
        raise InputError(
            f"Part of the pattern is too narrow for {edge_length:.3f} m edges. Use shorter ones."
        )
    _, points, faces = max(attempts, key=lambda scored: scored[0])
    return np.concatenate([outline, edge_length * points[len(rim) :]]), faces


def _corner_points(rim: np.ndarray) -> np.ndarray:
    """A point inside each roughly square corner, where a lone triangle would have a long side."""
    ahead, behind = np.roll(rim, -1) - rim, np.roll(rim, 1) - rim
    angle = np.angle(behind / ahead)
    square = (angle > np.radians(60)) & (angle < np.radians(130)) & (np.abs(ahead - behind) > 1.3)
    return (rim + 0.9 * np.sign(ahead) * np.exp(0.5j * angle))[square]


def _lattice_inside(rim: np.ndarray, attempt: int) -> np.ndarray:
    """A unit triangular lattice in columns, clear of the rim, shifted anew for each attempt."""
    columns = np.arange(1 - 0.13 * (attempt % 3), np.ptp(rim.real) / _ROW_HEIGHT)
    x = rim.real.min() + _ROW_HEIGHT * columns[:, None]
    rows = np.arange(rim.imag.min() - 1, rim.imag.max()) + attempt * _GOLDEN % 1
    y = rows + 0.5 * (np.arange(len(x))[:, None] % 2)

    # Even-odd rule: count the sides that cross each column below each point.
    start, end = rim, np.roll(rim, -1)
    column, side = np.nonzero((start.real < x) != (end.real < x))
    step = (end - start)[side]
    crossing = start.imag[side] + (x[column, 0] - start.real[side]) * step.imag / step.real
    inside = np.zeros(y.shape, bool)
    np.logical_xor.at(inside, column, y[column] > crossing[:, None])

    lattice = (x + 1j * y)[inside]
    fence = KDTree(_as_xy(np.concatenate([rim, (start + end) / 2])))
    return lattice[np.isinf(fence.query(_as_xy(lattice), distance_upper_bound=0.58)[0])]


def _spread(points: np.ndarray, fixed: int) -> np.ndarray:
    """Let close points repel each other, which fits the lattice to the rim."""
    first, second = KDTree(_as_xy(points)).query_pairs(1.6, output_type="ndarray").T
    for _ in range(12):
        gap = points[second] - points[first]
        push = 0.45 * np.maximum(1.12 / np.abs(gap) - 1, 0.0) * gap
        move = np.zeros_like(points)
        np.add.at(move, second, push)
        np.subtract.at(move, first, push)
        points[fixed:] += move[fixed:]
    return points


def _delaunay_inside(points: np.ndarray, rim_count: int) -> np.ndarray:
    faces = Delaunay(_as_xy(points)).simplices  # Anticlockwise, as scipy documents for 2-D.
    # Three rim points span a triangle inside the polygon only if the rim meets them anticlockwise.
    a, b, c = points[np.sort(faces, axis=1).T]
    return faces[(faces.max(axis=1) >= rim_count) | (((b - a).conj() * (c - a)).imag > 1e-6)]


def _even_out(points: np.ndarray, faces: np.ndarray, fixed: int) -> np.ndarray:
    """Move points to mend short and long edges and low triangles, and leave the rest alone."""
    corners = np.ascontiguousarray(faces.T)
    for _ in range(12):
        along, length, altitude = _measure(points, corners)
        lift = 1j * along * np.maximum(0.7 - altitude, 0.0)
        stretch = 0.5 * along * (np.clip(length, 0.8, 1.24) - length)
        push = lift - 0.5 * (lift[[1, 2, 0]] + lift[[2, 0, 1]])
        push += stretch[[1, 2, 0]] - stretch[[2, 0, 1]]
        move = np.zeros_like(points)
        np.add.at(move, corners.ravel(), push.ravel())
        points[fixed:] += 0.4 * move[fixed:]
    return points


def _worst_quality(points: np.ndarray, faces: np.ndarray) -> float:
    """At least 1 if every altitude and edge is good enough to stop trying."""
    _, length, altitude = _measure(points, faces.T)
    return min(altitude.min() / 0.59, length.min() / 0.73, 1.36 / length.max())


def _measure(points: np.ndarray, corners: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Direction and length of the side opposite each corner, and the corner's altitude: (3, F)."""
    sides = points[corners[[2, 0, 1]]] - points[corners[[1, 2, 0]]]
    length = np.abs(sides)
    inverse = 1 / length
    return sides * inverse, length, (sides[0].conj() * sides[1]).imag * inverse


def _as_xy(points: np.ndarray) -> np.ndarray:
    return np.column_stack([points.real, points.imag])
