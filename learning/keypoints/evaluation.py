"""How far a detector's keypoints are from the true ones."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from assets.errors import InputError
from learning.keypoints.detector import KeypointDetector
from learning.keypoints.views import View
from sim.runs.statistics import resampled_interval

KEYPOINT_NAMES = ("grasp", "left_tip", "right_tip")
REFUSAL_ERROR = 0.2
"""What each keypoint of a refused view counts as: half a hanger's width [m]."""

_RESAMPLES = 1000


@dataclass(frozen=True, eq=False)
class Detections:
    views: Sequence[View]
    keypoints: np.ndarray
    """What the detector found in each view [m], or NaN where it refused, (n, 3, 3)."""

    @classmethod
    def of(cls, detector: KeypointDetector, views: Sequence[View]) -> Self:
        return cls(views, np.array([_detect(detector, view) for view in views]))

    @property
    def errors(self) -> np.ndarray:
        """Distances [m], (n, 3)."""
        truth = np.array([view.keypoints for view in self.views])
        return np.nan_to_num(np.linalg.norm(self.keypoints - truth, axis=2), nan=REFUSAL_ERROR)

    def where(self, *, on_table: bool) -> Detections:
        rows = [i for i, view in enumerate(self.views) if view.on_table == on_table]
        return Detections([self.views[i] for i in rows], self.keypoints[rows])

    def summarise(self) -> dict[str, Any]:
        """Errors [m] over all three keypoints, with intervals from resampling whole hangers."""
        errors, names = self.errors, np.array([view.hanger for view in self.views])
        by_hanger = [errors[names == name].ravel() for name in np.unique(names)]
        mean_interval, p99_interval = _intervals(by_hanger)
        mean, p99 = _mean_and_p99(errors)
        return {
            "hangers": len(by_hanger),
            "views": len(errors),
            "refused": int(np.isnan(self.keypoints[:, 0, 0]).sum()),
            "mean_error": mean,
            "mean_error_interval": mean_interval,
            "p99_error": p99,
            "p99_error_interval": p99_interval,
            "largest_error": float(errors.max()),
            "mean_errors": dict(zip(KEYPOINT_NAMES, errors.mean(axis=0).tolist(), strict=True)),
        }


def _detect(detector: KeypointDetector, view: View) -> np.ndarray:
    try:
        return detector([view.cloud], view.viewpoint[None])[0]
    except InputError:
        return np.full((3, 3), np.nan)


def _mean_and_p99(errors: np.ndarray) -> tuple[float, float]:
    return float(errors.mean()), float(np.quantile(errors, 0.99))


def _intervals(by_hanger: Sequence[np.ndarray]) -> list[list[float] | None]:
    """Of the mean and of the 99th percentile. One hanger gives none."""
    if len(by_hanger) < 2:
        return [None, None]
    return resampled_interval(by_hanger, _mean_and_p99, _RESAMPLES, seed=0).tolist()
