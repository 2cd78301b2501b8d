"""Approximate a thin solid by few capsules.

Greedy: add the capsule that covers most of the surface still uncovered, let all capsules settle
onto the points nearest to them, and repeat.
"""

import numpy as np
from scipy.spatial import KDTree

from assets.hanger import MAX_CAPSULES
from assets.importing.silhouette import PIXEL, Silhouette
from assets.importing.topology import directions, dots, lengths

TOLERANCE = 0.002
"""How far the capsules' surface should stay from the solid's [m]."""

_FITTED_POINTS = 6000
_SEEDS, _AIMS = 10, 12  # Balls that each round grows capsules from, and directions tried for each.
_SETTLING_STEPS = 4
_STRAY_SHARE = 0.001  # Of the surface, such as sharp corners, that may stay beyond the tolerance.
_THINNEST = 0.001  # Radius [m].


def fit_capsules(solid: Silhouette, samples: np.ndarray) -> tuple[np.ndarray, float]:
    """Fit capsules to `solid`, given even random `samples` [m] (N, 3) of its triangles.

    Returns:
        Both ends and the radius [m] (K <= MAX_CAPSULES, 7), and the distance [m] from them within
        which all but a thousandth of the surface lies.
    """
    skin = samples[~solid.buries(samples)]
    centres = _inner_points(solid)
    radii = KDTree(skin).query(centres)[0].clip(_THINNEST)
    skin = skin[:_FITTED_POINTS]
    for tolerance in (TOLERANCE, 1.5 * TOLERANCE, 2.5 * TOLERANCE):
        fit = _Fit(solid, skin, centres, radii, tolerance)
        while not fit.is_done(fit.capsules) and len(fit.capsules) < MAX_CAPSULES and fit.add():
            fit.settle()
        if len(fit.capsules) < MAX_CAPSULES:
            break
    fit.prune()
    fit.overlap_ends()
    errors = np.abs(capsule_distances(fit.capsules, skin).min(axis=0))
    return fit.capsules, float(np.quantile(errors, 1 - _STRAY_SHARE))


def capsule_distances(capsules: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Signed distances [m] (K, N) from each capsule (K, 7) to `points` (N, 3); negative inside."""
    spans = capsules[:, 3:6] - capsules[:, :3]
    along, across_squared = _cylindrical(capsules[:, :3], directions(spans), points)
    beyond = along - along.clip(0, lengths(spans)[:, None])
    return np.sqrt(across_squared + beyond**2) - capsules[:, 6:]


def _cylindrical(
    starts: np.ndarray, axes: np.ndarray, points: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """How far along each of K lines each of N points lies, and its squared distance from it."""
    along = axes @ points.T - dots(axes, starts)[:, None]
    squared = dots(points, points) - 2 * starts @ points.T + dots(starts, starts)[:, None]
    return along, np.maximum(squared - along**2, 0)


def _inner_points(solid: Silhouette) -> np.ndarray:
    """Points halfway through the solid, and above and below that where it is thick."""
    rows, columns = (2 * index for index in np.nonzero(solid.mask[::2, ::2]))
    middles = solid.middle(rows, columns)
    half = solid.top[rows, columns] - middles[:, 2]
    layers = [middles]
    for height in np.arange(6 * PIXEL, half.max(), 6 * PIXEL):
        thick = middles[half > height + 6 * PIXEL]
        layers += [thick + np.array([0, 0, side * height]) for side in (-1, 1)]
    return np.vstack(layers)


class _Fit:
    """Capsules fitted to `skin` points, grown from balls inside the solid."""

    def __init__(
        self,
        solid: Silhouette,
        skin: np.ndarray,
        centres: np.ndarray,
        radii: np.ndarray,
        tolerance: float,
    ) -> None:
        self.capsules = np.empty((0, 7))
        self._solid, self._skin, self._centres, self._radii = solid, skin, centres, radii
        self._rng = np.random.default_rng(0)
        # A wire is thinner than the tolerance, which would let a capsule lie beside it.
        nearby = KDTree(centres).query(skin, 8)[1]
        self._tolerances = (0.7 * radii[nearby].max(axis=1)).clip(max=tolerance)

    def is_done(self, capsules: np.ndarray) -> bool:
        return bool((self._distances(capsules) > self._tolerances).mean() <= _STRAY_SHARE)

    def add(self) -> bool:
        """Add the best of some capsules grown beside uncovered points, if any helps."""
        distances = self._distances(self.capsules)
        uncovered = self._skin[distances > self._tolerances]
        candidates = np.vstack([self._grow(point) for point in self._rng.choice(uncovered, _SEEDS)])
        joined = np.minimum(capsule_distances(candidates, self._skin), distances)
        losses = self._loss(joined)
        if losses.min() >= self._loss(distances):
            return False
        self.capsules = np.vstack([self.capsules, candidates[losses.argmin()]])
        return True

    def settle(self) -> None:
        """Reduce the larger errors by damped Gauss-Newton steps on each capsule's own points."""
        for _ in range(_SETTLING_STEPS):
            distances = capsule_distances(self.capsules, self._skin)
            owners, errors = distances.argmin(axis=0), distances.min(axis=0)
            for index, capsule in enumerate(self.capsules):
                own = (owners == index) & (errors < 1.5 * self._tolerances)
                capsule += _settling_step(capsule, self._skin[own], self._tolerances[own])
                capsule[6] = max(capsule[6], _THINNEST)

    def prune(self) -> None:
        """Drop the capsules that later ones have made needless."""
        for index in reversed(range(len(self.capsules))):
            if self.is_done(others := np.delete(self.capsules, index, axis=0)):
                self.capsules = others

    def overlap_ends(self) -> None:
        """Run each end on into a capsule just ahead, so that no notch is left to catch cloth."""
        for index, capsule in enumerate(self.capsules):
            others = np.delete(self.capsules, index, axis=0)
            for end, start in ((capsule[:3], capsule[3:6]), (capsule[3:6], capsule[:3])):
                steps = np.linspace(0, 3 * capsule[6], 13)[:, None] * directions(end - start)
                balls = np.c_[end + steps, end + steps, np.full(len(steps), capsule[6])]
                fits = (capsule_distances(balls, self._skin) > -self._tolerances).all(axis=1)
                fits = np.logical_and.accumulate(fits & self._solid.contains(end + steps))
                depths = capsule_distances(others, end + steps).min(axis=0, initial=np.inf)
                end += steps[np.where(fits, depths.clip(-capsule[6] / 2), np.inf).argmin()]

    def _distances(self, capsules: np.ndarray) -> np.ndarray:
        return capsule_distances(capsules, self._skin).min(axis=0, initial=np.inf)

    def _loss(self, distances: np.ndarray) -> np.ndarray:
        """Counts the points that are off, and among equals prefers the closer fit."""
        errors = distances / self._tolerances
        return ((errors > 1) + 5 * (errors < -1) + 0.5 * np.minimum(errors**2, 1)).sum(axis=-1)

    def _grow(self, point: np.ndarray) -> np.ndarray:
        """Capsules (2 * _AIMS, 7) through a large ball that touches `point`, as long as fit."""
        centres, radii = self._centres, self._radii
        seed = (lengths(centres - point) - self._rng.uniform(1.1, 1.7) * radii).argmin()
        centre, radius = centres[seed], radii[seed]
        # Aim at balls as large, near and far alike.
        apart = lengths(centres - centre)
        weights = (radii > 0.85 * radius) / (apart + 4 * radius) * (apart > radius) + 1e-12
        aims = centres[self._rng.choice(len(centres), _AIMS, p=weights / weights.sum())]
        axes = directions(aims - centre)

        along, across_squared = _cylindrical(centre[None], axes, self._skin)
        slack = min(self._tolerances.max(), 0.5 * radius)
        capsules = []
        for grown in (radius, radius + 0.7 * slack):
            core = (grown - slack) ** 2 - across_squared
            stops = np.where(core > 0, np.abs(along) - np.sqrt(np.abs(core)) - slack, np.inf)
            ends = [
                self._reach(centre, side * axes, np.where(side * along > 0, stops, np.inf))
                for side in (-1, 1)
            ]
            capsules.append(np.c_[*ends, np.full(_AIMS, grown)])
        return np.vstack(capsules)

    def _reach(self, start: np.ndarray, axes: np.ndarray, stops: np.ndarray) -> np.ndarray:
        """Where each ray ends: at the first of its `stops` (K, N), or on leaving the solid."""
        steps = np.arange(0, 1.0, 4 * PIXEL)
        inside = self._solid.contains(start + steps[:, None, None] * axes)
        distance = np.minimum(stops.min(axis=1), steps[inside.argmin(axis=0)])
        return start + distance.clip(PIXEL)[:, None] * axes


def _settling_step(capsule: np.ndarray, points: np.ndarray, tolerances: np.ndarray) -> np.ndarray:
    span = capsule[3:6] - capsule[:3]
    share = ((points - capsule[:3]) @ span / (span @ span + 1e-12)).clip(0, 1)[:, None]
    offsets = points - capsule[:3] - share * span
    errors, normals = lengths(offsets) - capsule[6], directions(offsets)
    slopes = np.c_[(1 - share) * normals, share * normals, np.ones(len(points))]
    weighted = slopes.T * (0.02 + (errors / tolerances) ** 2)
    return 0.6 * np.linalg.solve(weighted @ slopes + 0.1 * np.eye(7), weighted @ errors)
