"""A thin solid seen along z: its lowest and highest surface over each pixel.

This needs no winding, welding or watertightness, and merges parts that overlap.
"""

import numpy as np
from scipy import ndimage

PIXEL = 0.0005
"""[m]."""

_MARGIN = 4  # Empty pixels round the solid.
_ROWS_PER_CHUNK = 20_000  # Bounds the memory that long triangles take.


class Silhouette:
    """Images (rows along y, columns along x) of `triangles` [m] (F, 3, 3)."""

    def __init__(self, triangles: np.ndarray) -> None:
        low, high = triangles.min(axis=(0, 1)), triangles.max(axis=(0, 1))
        # Both margins are equal, so that a mirrored solid gives the mirrored image.
        counts = np.ceil((high - low)[:2] / PIXEL).astype(int) + 2 * _MARGIN
        self._origin = (low + high)[:2] / 2 - PIXEL * (counts - 1) / 2
        self.x, self.y = (self._origin[axis] + PIXEL * np.arange(counts[axis]) for axis in (0, 1))
        self.bottom = np.full(counts[::-1], np.inf)
        self.top = np.full(counts[::-1], -np.inf)

        in_pixels = (triangles - [*self._origin, 0]) / [PIXEL, PIXEL, 1]
        chunks = np.cumsum(np.ptp(in_pixels[..., 1], axis=1) + 1) // _ROWS_PER_CHUNK
        for chunk in np.split(in_pixels, np.flatnonzero(np.diff(chunks)) + 1):
            self._draw(chunk)
        # Closing paints over the cracks between triangles that do not quite meet.
        self.top = ndimage.grey_closing(self.top, 3)
        self.bottom = ndimage.grey_opening(self.bottom, 3)
        self.mask = self.top >= self.bottom

    def contains(self, points: np.ndarray) -> np.ndarray:
        """Whether each of `points` [m] (..., 3) is inside the solid."""
        pixels = self._pixels(points)
        return (self.bottom[pixels] <= points[..., 2]) & (points[..., 2] <= self.top[pixels])

    def buries(self, points: np.ndarray) -> np.ndarray:
        """Whether each of `points` [m] (N, 3) is inside by more than a pixel or so."""
        pixels = self._pixels(points)
        floor = ndimage.maximum_filter(self.bottom, 3)[pixels] + PIXEL
        ceiling = ndimage.minimum_filter(self.top, 3)[pixels] - PIXEL
        return (floor < points[:, 2]) & (points[:, 2] < ceiling)

    def thickness_near(self, points: np.ndarray, distance: float) -> np.ndarray:
        """The solid's greatest thickness [m] within `distance` [m] of each of `points` (N, 3)."""
        size = 2 * round(distance / PIXEL) + 1
        return ndimage.maximum_filter(self.top - self.bottom, size)[self._pixels(points)].clip(0)

    def middle(self, row: np.ndarray | int, column: np.ndarray | int) -> np.ndarray:
        """The points [m] (..., 3) halfway through the solid at pixels of `mask`."""
        z = (self.top[row, column] + self.bottom[row, column]) / 2
        return np.stack([self.x[column], self.y[row], z], axis=-1)

    def _pixels(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        index = np.rint((points[..., :2] - self._origin) / PIXEL).astype(int)
        return index[..., 1].clip(0, len(self.y) - 1), index[..., 0].clip(0, len(self.x) - 1)

    def _draw(self, triangles: np.ndarray) -> None:
        """Scan-convert triangles whose x and y are in pixels."""
        by_height = np.argsort(triangles[..., 1], axis=1)[..., None]
        low, mid, high = np.take_along_axis(triangles, by_height, axis=1).swapaxes(0, 1)
        face, row = _integers_between(low[:, 1], high[:, 1])
        low, mid, high = low[face], mid[face], high[face]
        below = (row < mid[:, 1])[:, None]
        one = _where_equal(low, high, 1, row)
        other = _where_equal(np.where(below, low, mid), np.where(below, mid, high), 1, row)
        span, column = _integers_between(*np.sort([one[:, 0], other[:, 0]], axis=0))
        z = _where_equal(one[span], other[span], 0, column)[:, 2]
        np.minimum.at(self.bottom, (row[span], column), z)
        np.maximum.at(self.top, (row[span], column), z)


def _integers_between(low: np.ndarray, high: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For all integers in each [low, high): which range it is in, and its value."""
    first = np.ceil(low).astype(int)
    counts = np.ceil(high).astype(int) - first
    owner = np.repeat(np.arange(len(low)), counts)
    return owner, np.arange(len(owner)) + (first + counts - np.cumsum(counts))[owner]


def _where_equal(start: np.ndarray, end: np.ndarray, axis: int, value: np.ndarray) -> np.ndarray:
    """The point of each segment whose coordinate `axis` is `value`."""
    share = (value - start[:, axis]) / (end[:, axis] - start[:, axis])
    return start + share[:, None] * (end - start)
