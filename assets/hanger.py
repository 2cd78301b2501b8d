"""A hanger's shape and keypoints."""

from dataclasses import dataclass

import numpy as np

MAX_CAPSULES = 48


@dataclass(frozen=True, kw_only=True, eq=False)
class Hanger:
    """A rigid hanger.

    Frame: the origin is the grasp keypoint on the stem, x runs along the shoulders (left is -x),
    +y towards the hook and z is normal to the hanger's plane.
    """

    name: str
    capsules: np.ndarray
    """What cloth collides with: both ends and the radius [m], float32 (K <= MAX_CAPSULES, 7)."""
    vertices: np.ndarray
    """The surface that cameras see [m], float32 (V, 3)."""
    faces: np.ndarray
    """Anticlockwise seen from outside, int32 (F, 3)."""
    tips: np.ndarray
    """Left and right tip keypoints [m], inside the ends of the arms, float32 (2, 3)."""
    hook_top: np.ndarray
    """The point of the hook's centre line with the largest y [m], float32 (3,)."""
    friction_range: tuple[float, float] = (0.5, 0.8)
    """Limits of the Coulomb coefficient against cloth, from which each episode draws."""
