"""Finds the collar in the masks, and converts points between its frame and the table's.

A collar is (x [m], y [m], yaw [rad]). Its frame has +y from the hem to the neck, and its origin
where (0, 0.5) is on a garment that lies as RoboHanger lays it out: just behind the neck opening.
"""

import numpy as np
from numpy.typing import ArrayLike

from sim.task.top_down import SIZE, pixel_to_world

NOMINAL = np.array([0.0, 0.5, 0.0])
"""Where RoboHanger's primitives take the collar to be."""

_PIXELS = pixel_to_world(np.stack(np.meshgrid(*2 * [np.arange(SIZE) + 0.5]), axis=-1))
_BEHIND_OPENING = 0.045
_OPENING_RADIUS = 0.09
_CHEST = (0.08, 0.2)
"""The ring round the opening [m] whose cloth tells which way the garment lies."""
_FEWEST_PIXELS = 6


def find_collars(masks: np.ndarray) -> np.ndarray:
    """The collar (n, 3) in each of the masks (n, 3, 128, 128); `NOMINAL` without a garment."""
    return np.array([_find_collar(*(each[:2] > 0)) for each in masks]).reshape(-1, 3)


def to_table(points: ArrayLike, collars: np.ndarray) -> np.ndarray:
    """Points (n, ..., 2) in the frames of collars (n, 3), on the table."""
    points = np.asarray(points, float)
    collars = collars.reshape(len(collars), *(points.ndim - 2) * [1], 3)
    return turned(points, collars[..., 2]) + collars[..., :2]


def from_table(points: ArrayLike, collars: np.ndarray) -> np.ndarray:
    """The inverse of `to_table`."""
    points = np.asarray(points, float)
    collars = collars.reshape(len(collars), *(points.ndim - 2) * [1], 3)
    return turned(points - collars[..., :2], -collars[..., 2])


def turned(vectors: ArrayLike, yaws: ArrayLike) -> np.ndarray:
    """Vectors (..., 2) turned anticlockwise by angles [rad] that broadcast against (...)."""
    x, y = np.moveaxis(np.asarray(vectors, float), -1, 0)
    cos, sin = np.cos(yaws), np.sin(yaws)
    return np.stack([cos * x - sin * y, sin * x + cos * y], axis=-1)


def _find_collar(garment: np.ndarray, neckline: np.ndarray) -> np.ndarray:
    cloth, inside = _PIXELS[garment], _PIXELS[neckline]
    if len(cloth) < _FEWEST_PIXELS:
        return NOMINAL
    if len(inside) < _FEWEST_PIXELS:  # A fold hides the opening: take the garment's far edge.
        inside = cloth[np.argsort(np.linalg.norm(cloth - (0.0, 0.8), axis=1))[:60]] - (0.0, 0.03)
    # From the median, so that a stray patch of mask does not pull the opening aside.
    distances = np.linalg.norm(inside - np.median(inside, axis=0), axis=1)
    opening = inside[distances <= max(_OPENING_RADIUS, distances.min())].mean(axis=0)
    distances = np.linalg.norm(cloth - opening, axis=1)
    chest = cloth[(distances > _CHEST[0]) & (distances < _CHEST[1])]
    down = chest.mean(axis=0) - opening if len(chest) else (0.0, -1.0)
    yaw = np.arctan2(down[0], -down[1])
    return np.array([*(opening + turned((0.0, _BEHIND_OPENING), yaw)), yaw])
