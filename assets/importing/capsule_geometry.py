"""Distances to capsules, and bridges across the gaps between them."""

from itertools import combinations

import numpy as np
from scipy.spatial import KDTree

from assets.hanger import MAX_CAPSULES
from assets.importing.silhouette import Silhouette
from assets.importing.topology import directions, dots, lengths

_WIDEST_GAP = 0.012  # That is bridged between capsules which already connect another way [m].
_FIRM_OVERLAP = 0.001  # [m]
_MOST_MISFIT = 0.002  # That closing a gap may cause [m].


def capsule_distances(capsules: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Signed distances [m] (K, N) from each capsule (K, 7) to `points` (N, 3); negative inside."""
    spans = capsules[:, 3:6] - capsules[:, :3]
    along, across_squared = cylindrical(capsules[:, :3], directions(spans), points)
    beyond = along - along.clip(0, lengths(spans)[:, None])
    return np.sqrt(across_squared + beyond**2) - capsules[:, 6:]


def cylindrical(
    starts: np.ndarray, axes: np.ndarray, points: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """How far along each of K lines each of N points lies, and its squared distance from it."""
    along = axes @ points.T - dots(axes, starts)[:, None]
    squared = dots(points, points) - 2 * starts @ points.T + dots(starts, starts)[:, None]
    return along, np.maximum(squared - along**2, 0)


def close_gaps(capsules: np.ndarray, solid: Silhouette, skin: np.ndarray) -> np.ndarray:
    """Stretch or add capsules until all are one piece, with no notch in a rod to catch cloth.

    Args:
        skin: Dense points [m] (N, 3) on the surface of `solid`.
    """
    pairs = list(combinations(range(len(capsules)), 2))
    bridges = [_shortest_bridge(capsules[one], capsules[other]) for one, other in pairs]
    spans = np.array([lengths(bridge[3:6] - bridge[:3]) for bridge in bridges])
    gaps = spans - [capsules[one, 6] + capsules[other, 6] for one, other in pairs]
    piece, surface, capsules = np.arange(len(capsules)), KDTree(skin), capsules.copy()
    for index in np.argsort(gaps):
        one, other = pairs[index]
        apart = piece[one] != piece[other]
        piece[piece == piece[one]] = piece[other]
        if not apart and gaps[index] > _WIDEST_GAP:
            continue
        bridge = _shortest_bridge(capsules[one], capsules[other])
        path = np.linspace(bridge[:3], bridge[3:6], 16)
        depth = -capsule_distances(capsules, path).min(axis=0).max()
        room = (surface.query(path)[0] * np.where(solid.contains(path), 1, -1)).min()
        is_solid = room > min(bridge[6] / 2, bridge[6] - _MOST_MISFIT)
        is_open = is_solid and depth < min(_FIRM_OVERLAP, bridge[6] / 2)
        axis_enters = lengths(bridge[3:6] - bridge[:3]) < capsules[[one, other], 6].max()
        if not (is_open or (apart and not axis_enters)):
            continue
        bridge[6] = min(bridge[6], max(room, 0) + _MOST_MISFIT)
        stretched = _stretch(capsules[one], bridge[:3], bridge[3:6], skin) or _stretch(
            capsules[other], bridge[3:6], bridge[:3], skin
        )
        if not stretched and len(capsules) < MAX_CAPSULES:
            capsules = np.vstack([capsules, bridge])
    return capsules


def _stretch(capsule: np.ndarray, start: np.ndarray, goal: np.ndarray, skin: np.ndarray) -> bool:
    """Move the end of `capsule` that is at `start` to `goal`, if it has one and still fits."""
    end = (
        slice(0, 3) if lengths(capsule[:3] - start) < lengths(capsule[3:6] - start) else slice(3, 6)
    )
    moved = capsule.copy()
    moved[end] = goal
    before, after = capsule_distances(np.stack([capsule, moved]), skin)
    slack = min(_MOST_MISFIT, capsule[6] / 2)
    if lengths(capsule[end] - start) > slack or after.min() < min(before.min(), -slack):
        return False
    capsule[end] = goal
    return True


def _shortest_bridge(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    """A capsule (7,) between the nearest points of two axes, as thick as the thinner."""
    points = np.linspace(one[:3], one[3:6], 400)
    start = points[capsule_distances(other[None], points).argmin()]
    span = other[3:6] - other[:3]
    share = np.clip((start - other[:3]) @ span / (span @ span + 1e-12), 0, 1)
    return np.r_[start, other[:3] + share * span, min(one[6], other[6])]
