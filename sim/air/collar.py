"""Where a collar opens and what has gone through it. A collar is a loop of points (n, k, 3) [m]."""

import numpy as np

from assets.garment import Garment

POINTS = 24


def trace(garment: Garment, positions: np.ndarray) -> np.ndarray:
    """`POINTS` points round the neck, whatever the mesh, (POINTS, 3)."""
    loop = positions[garment.neck]
    whole, share = np.divmod(np.arange(POINTS) * len(loop) / POINTS, 1.0)
    here = whole.astype(int)
    return loop[here] + share[:, None] * (loop[(here + 1) % len(loop)] - loop[here])


def mouths(collars: np.ndarray) -> np.ndarray:
    """The middle of each hanging collar's lower part, through which a leg goes down, (n, 3)."""
    heights = collars[..., 2] - collars[..., 2].min(axis=1, keepdims=True)
    weights = (1.0 - heights / (0.7 * heights.max(axis=1, keepdims=True) + 1e-9)).clip(0.0, 0.6)
    return np.einsum("nk,nki->ni", weights, collars) / weights.sum(axis=1, keepdims=True)


def open_areas(collars: np.ndarray) -> np.ndarray:
    """Of the collars as seen from above [m^2], (n,)."""
    return abs(np.cross(collars, np.roll(collars, -1, axis=1))[..., 2].sum(axis=1)) / 2


def gone_through(collars: np.ndarray, paths: np.ndarray) -> np.ndarray:
    """Whether each later corner of `paths` (n, m, 3) is inside the shirt, (n, m - 1).

    A path starts outside and does not pierce cloth, so it changes sides only where it crosses the
    fan of triangles that closes the collar.
    """
    start, step = paths[:, :-1, None], np.diff(paths, axis=1)[:, :, None]
    rim, centre = collars[:, None] - start, collars.mean(axis=1)[:, None, None] - start
    onward, spokes = np.roll(rim, -1, axis=2), np.cross(centre, rim)
    edges = np.stack([spokes, np.cross(rim, onward), -np.roll(spokes, -1, axis=2)])
    sides, volumes = np.vecdot(edges, step), np.vecdot(spokes, onward)
    pierced = (sides * volumes > 0).all(axis=0) & (abs(sides.sum(axis=0)) > abs(volumes))
    return pierced.sum(axis=2).cumsum(axis=1) % 2 == 1
