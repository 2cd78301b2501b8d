"""Approximate a thin solid by few capsules.

Greedy: add the capsule that covers most of the surface still uncovered, let all capsules settle
onto the points nearest to them, and repeat.
"""

import numpy as np
from scipy.spatial import KDTree

from assets.hanger import MAX_CAPSULES
from assets.importing.capsule_geometry import capsule_distances, close_gaps, cylindrical
from assets.importing.silhouette import PIXEL, Silhouette
from assets.importing.topology import directions, lengths

TOLERANCE = 0.002
"""How far the capsules' surface should stay from the solid's [m]."""

_FITTED_POINTS = 6000
_SEEDS, _AIMS = 10, 12  # Balls that each round grows capsules from, and directions tried for each.
_SETTLING_STEPS = 4
_LONGEST_STEP = 0.0005  # [m]
_MOST_FITTED = MAX_CAPSULES - 8  # The rest are for bridges.
_STRAY_SHARE = 0.005  # Of the surface, such as sharp corners, that may stay beyond the tolerance.
_THINNEST = 0.001  # Radius [m].


def fit_capsules(solid: Silhouette, samples: np.ndarray) -> tuple[np.ndarray, float]:
    """Fit capsules to `solid`, given `samples` [m] (N, 3) of its surface in random order.

    Returns:
        Both ends and the radius [m] (K <= MAX_CAPSULES, 7), and the distance [m] from them within
        which 99.5 % of the surface lies.
    """
    whole_skin = samples[~solid.buries(samples)]
    centres = _inner_points(solid)
    radii = KDTree(whole_skin).query(centres)[0].clip(_THINNEST)
    # A wire is thinner than the tolerance, which would let a capsule lie beside it.
    thickness = solid.thickness_near(whole_skin, TOLERANCE).clip(2 * _THINNEST, 6 * TOLERANCE)
    # It also has little area, so it gets more than its share of the points.
    chosen = np.argsort(np.arange(len(whole_skin)) * thickness)[:_FITTED_POINTS]
    skin, thickness = whole_skin[chosen], thickness[chosen]
    for looseness in (1.0, 1.5, 2.5):
        fit = _Fit(solid, skin, centres, radii, looseness * np.minimum(thickness / 3, TOLERANCE))
        for _ in range(2 * _MOST_FITTED):  # A round's random candidates may all be useless.
            if fit.is_done(fit.capsules) or len(fit.capsules) == _MOST_FITTED:
                break
            fit.add()
            fit.settle()
        if len(fit.capsules) < _MOST_FITTED:
            break
    fit.prune()
    capsules = close_gaps(fit.capsules, solid, whole_skin)
    errors = np.abs(capsule_distances(capsules, skin).min(axis=0, initial=np.inf))
    return capsules, float(np.quantile(errors, 1 - _STRAY_SHARE))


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
        tolerances: np.ndarray,
    ) -> None:
        self.capsules = np.empty((0, 7))
        self._solid, self._skin, self._centres, self._radii = solid, skin, centres, radii
        self._tolerances = tolerances
        self._rng = np.random.default_rng(0)

    def is_done(self, capsules: np.ndarray) -> bool:
        return bool((self._distances(capsules) > self._tolerances).mean() <= _STRAY_SHARE)

    def add(self) -> None:
        """Add the best of some capsules grown beside uncovered points, if any helps."""
        distances = self._distances(self.capsules)
        uncovered = self._skin[distances > self._tolerances]
        candidates = np.vstack([self._grow(point) for point in self._rng.choice(uncovered, _SEEDS)])
        joined = np.minimum(capsule_distances(candidates, self._skin), distances)
        losses = self._loss(joined)
        if losses.min() < self._loss(distances):
            self.capsules = np.vstack([self.capsules, candidates[losses.argmin()]])

    def settle(self) -> None:
        """Reduce the larger errors by damped Gauss-Newton steps on each capsule's own points."""
        for _ in range(_SETTLING_STEPS):
            distances = capsule_distances(self.capsules, self._skin)
            errors = distances.min(axis=0, initial=np.inf)
            for index, capsule in enumerate(self.capsules):
                own = (distances[index] == errors) & (errors < 1.5 * self._tolerances)
                capsule += _settling_step(capsule, self._skin[own], self._tolerances[own])
                capsule[6] = max(capsule[6], _THINNEST)
        # No point pulls back an end that sticks out into the air.
        for capsule in self.capsules:
            axis = np.linspace(capsule[:3], capsule[3:6], 400)
            if len(inside := axis[self._solid.contains(axis)]):
                capsule[:3], capsule[3:6] = inside[0], inside[-1]

    def prune(self) -> None:
        """Drop the capsules that later ones have made needless."""
        for index in reversed(range(len(self.capsules))):
            if self.is_done(others := np.delete(self.capsules, index, axis=0)):
                self.capsules = others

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

        along, across_squared = cylindrical(centre[None], axes, self._skin)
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
    step = 0.6 * np.linalg.solve(weighted @ slopes + 0.1 * np.eye(7), weighted @ errors)
    return step * _LONGEST_STEP / max(np.abs(step).max(), _LONGEST_STEP)
