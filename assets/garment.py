"""A garment's rest shape and landmarks."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, kw_only=True, eq=False)
class Garment:
    """One closed-front top as a manifold triangle mesh with four openings.

    Frame: x across (left is -x, seen from the front), y from hem to collar, z from back to front.
    The origin has the x and y of the midpoint of `neck_sides` and lies midway from back to front.
    """

    name: str
    vertices: np.ndarray
    """Rest positions [m], float32 (V, 3)."""
    faces: np.ndarray
    """Anticlockwise seen from outside, int32 (F, 3)."""
    neck: np.ndarray
    """Vertex ids in order round the neck opening."""
    hem: np.ndarray
    """Vertex ids in order round the hem."""
    cuffs: tuple[np.ndarray, np.ndarray]
    """Vertex ids in order round the left and the right cuff or armhole."""
    neck_sides: tuple[int, int]
    """The left and right vertex where the neck opening meets the shoulder."""
