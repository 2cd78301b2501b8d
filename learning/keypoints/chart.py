"""Lays a hanger's point cloud flat and upright, so that the network need not learn poses."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import ndimage

from assets.errors import InputError

FEWEST_POINTS = 32
CELL = 0.006
"""Points are merged in squares of this side [m], which makes all cameras look alike."""

_WIDTHS = (0.22, 0.65)  # [m]
_LOWEST = 0.06  # From the tips to the top of the hook [m].
_FARTHEST_FROM_PLANE = 0.04  # [m]
_SHALLOWEST_VIEW = np.radians(12.0)
_PIECE_GAP = 0.05  # Points nearer than this are one piece [m].
_SMALLEST_PIECE = 0.05  # Share of the points.
_ANGLES = np.linspace(0.0, np.pi, 60, endpoint=False)


@dataclass(frozen=True, eq=False)
class Chart:
    """Coordinates [m] on a hanger's plane, as one camera sees it.

    A point's x and y are where its ray meets the plane, so depth noise does not move them. Its z
    is its height above the plane, towards the camera.
    """

    origin: np.ndarray
    """World position, (3,)."""
    axes: np.ndarray
    """World directions of x, y and z as columns, (3, 3)."""
    viewpoint: np.ndarray
    """World position of the camera, (3,)."""

    @property
    def eye(self) -> np.ndarray:
        """Where the camera is along the axes, (3,)."""
        return (self.viewpoint - self.origin) @ self.axes

    def from_world(self, points: np.ndarray) -> np.ndarray:
        local, eye = (points - self.origin) @ self.axes, self.eye
        local[:, :2] = eye[:2] + (local[:, :2] - eye[:2]) / (1.0 - local[:, 2:] / eye[2])
        return local

    def to_world(self, points: np.ndarray) -> np.ndarray:
        local, eye = np.array(points, float), self.eye
        local[:, :2] = eye[:2] + (local[:, :2] - eye[:2]) * (1.0 - local[:, 2:] / eye[2])
        return self.origin + local @ self.axes.T


def flatten(cloud: np.ndarray, viewpoint: np.ndarray) -> tuple[Chart, np.ndarray]:
    """The chart of a hanger's world points (k, 3), and those points in it, cleaned and thinned.

    The two points farthest apart are taken for the ends of the arms. They lie on the x axis, on
    either side of the origin, and the hook is towards +y.
    """
    cloud, viewpoint = _checked(cloud, viewpoint)
    chart, cloud = _fit_plane(cloud, viewpoint)
    points = _without_specks(_thinned(chart.from_world(cloud)))

    along = points[:, :2] @ np.stack([np.cos(_ANGLES), np.sin(_ANGLES)])
    longest = along[:, np.ptp(along, axis=0).argmax()]
    ends = points[[longest.argmin(), longest.argmax()], :2]
    middle, width = ends.mean(axis=0), float(np.linalg.norm(ends[1] - ends[0]))
    _check_width(width)
    cos, sin = (ends[1] - ends[0]) / width
    turn = np.array([[cos, -sin, 0.0], [sin, cos, 0.0], [0.0, 0.0, 1.0]])
    if (points[:, :2].mean(axis=0) - middle) @ turn[:2, 1] < 0:
        turn[:2, :2] *= -1
    points = (points - [*middle, 0.0]) @ turn
    if (height := points[:, 1].max()) < _LOWEST:
        raise InputError(
            f"it rises only {height:.2f} m above its ends. Get the arms and the hook into view."
        )
    origin = chart.origin + chart.axes[:, :2] @ middle
    return replace(chart, origin=origin, axes=chart.axes @ turn), points


def _checked(cloud: np.ndarray, viewpoint: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Both as floats, without the points that are too far from the rest to be the hanger's."""
    cloud, viewpoint = np.asarray(cloud, float), np.asarray(viewpoint, float)
    if cloud.shape[1:] != (3,):
        raise InputError(f"its shape is {cloud.shape}. Give a list of clouds, each (k, 3).")
    if not (np.isfinite(cloud).all() and np.isfinite(viewpoint).all()):
        raise InputError("it or its viewpoint is not finite. Leave out pixels that have no depth.")
    _check_count(cloud)
    distances = np.linalg.norm(cloud - np.median(cloud, axis=0), axis=1)
    # Roughly only, to name wrong units before they cause some other failure.
    _check_width(2 * float(np.quantile(distances, 0.9)), slack=2.0)
    return cloud[distances < _WIDTHS[1]], viewpoint


def _check_count(points: np.ndarray) -> None:
    if len(points) < FEWEST_POINTS:
        raise InputError(
            f"it has {len(points)} usable points, and {FEWEST_POINTS} are needed. "
            "Check the mask, or bring the hanger nearer to the camera."
        )


def _check_width(width: float, slack: float = 1.0) -> None:
    if not _WIDTHS[0] / slack <= width <= _WIDTHS[1] * slack:
        raise InputError(
            f"it is about {width:.3g} m wide, and a hanger {_WIDTHS[0]} to {_WIDTHS[1]} m. "
            "Give the points of one whole hanger, in metres."
        )


def _fit_plane(cloud: np.ndarray, viewpoint: np.ndarray) -> tuple[Chart, np.ndarray]:
    """A chart along the cloud's principal axes, and the world points that are near its plane."""
    ranges = np.linalg.norm(cloud - viewpoint, axis=1).clip(min=1e-6)
    rays = (cloud - viewpoint) / ranges[:, None]
    # On a plane, 1 / range is linear in the ray. Unlike in PCA, strays far behind gain no leverage.
    weighted = rays
    for _ in range(5):
        plane = np.linalg.lstsq(weighted.T @ rays, weighted.T @ (1 / ranges))[0]
        misfit = np.abs(rays @ plane - 1 / ranges)
        weighted = rays / (1 + (misfit / (4 * misfit.mean() + 1e-9)) ** 4)[:, None]
    distance = 1 / np.linalg.norm(plane)
    normal = -plane * distance
    heights = (cloud - viewpoint) @ normal + distance
    near = np.abs(heights) < _FARTHEST_FROM_PLANE
    _check_count(cloud[near])
    if (rays[near] @ -normal).min() < np.sin(_SHALLOWEST_VIEW):
        raise InputError(
            "it is seen edge-on. Look at the hanger's face, and give the camera's position in "
            "the frame of the points."
        )
    feet = cloud[near] - np.outer(heights[near], normal)
    x = np.linalg.eigh(np.cov(feet.T))[1][:, -1]
    axes = np.stack([x, np.cross(normal, x), normal], axis=1)
    return Chart(feet.mean(axis=0), axes, viewpoint), cloud[near]


def _thinned(points: np.ndarray) -> np.ndarray:
    """The mean of the points in each cell."""
    cells = _cells(points, CELL)
    cell_of_point = np.ravel_multi_index(tuple(cells.T), cells.max(axis=0) + 1)
    counts = np.bincount(cell_of_point)
    sums = np.stack([np.bincount(cell_of_point, values)[counts > 0] for values in points.T], 1)
    return sums / counts[counts > 0, None]


def _without_specks(points: np.ndarray) -> np.ndarray:
    cells = _cells(points, _PIECE_GAP)
    occupied = np.zeros(cells.max(axis=0) + 1, bool)
    occupied[*cells.T] = True
    piece_of_point = ndimage.label(occupied, np.ones((3, 3)))[0][*cells.T]
    points = points[np.bincount(piece_of_point)[piece_of_point] >= _SMALLEST_PIECE * len(points)]
    _check_count(points)
    return points


def _cells(points: np.ndarray, side: float) -> np.ndarray:
    """Indices (k, 2), from 0, of the squares that hold the points."""
    cells = (points[:, :2] / side).round().astype(int)
    return cells - cells.min(axis=0)
