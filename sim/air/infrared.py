"""The hanger's four reflective infrared sensors, each modelled by a few rays."""

import numpy as np

from assets.hanger import Hanger
from sim.air.legs import leg_point
from sim.task.air_task import UNCOVERED

_PLACES = (0.95, 0.75, -0.75, -0.95)
"""Of `SENSORS`, as shares of the way from the stem to the second tip, or the first if negative."""
_HALF_ANGLE = np.radians(15.0)
_HALF_SIGNAL = 0.015
"""The distance [m] at which the signal has halved. Further off it falls with the square."""
_FULL_SIGNAL, _NOISE = 260.0, 1.5
"""Of white cloth at no distance, and the standard deviation, in counts."""


def sensor_rays(hanger: Hanger) -> tuple[np.ndarray, np.ndarray]:
    """Origins [m] and unit directions in the hanger's frame, each (4 sensors, 5 rays, 3).

    The sensors lie in the top of the legs and look out of it.
    """
    origins, directions = [], []
    for place in _PLACES:
        centre, up, radius = leg_point(hanger, place)
        along = np.cross(up, (0, 0, 1))
        aside = np.array([along, -along, (0, 0, 1), (0, 0, -1)])
        directions.append([up, *(np.cos(_HALF_ANGLE) * up + np.sin(_HALF_ANGLE) * aside)])
        origins.append(np.tile(centre + radius * up, (5, 1)))
    return np.array(origins), np.array(directions)


def reflectance(colour: tuple[float, float, float]) -> float:
    """Of fabric in the near infrared, where dyes absorb little: 0.6 for black, 0.9 for white."""
    return 0.6 + 0.1 * sum(colour)


def readings(
    distances: np.ndarray, cosines: np.ndarray, reflectances: np.ndarray, noise: np.ndarray
) -> np.ndarray:
    """Whole numbers from 0 to 255 that fall as a sensor is covered, float32 (n, 4).

    Args:
        distances: To the cloth along each ray [m], infinite where there is none, (n, 4, rays).
        cosines: Of the angles between those rays and the cloth's normal.
        reflectances: Of each fabric, (n,).
        noise: Standard normal, (n, 4).
    """
    returned = (abs(cosines) / (1.0 + (distances / _HALF_SIGNAL) ** 2)).mean(axis=2)
    counts = _FULL_SIGNAL * reflectances[:, None] * returned + _NOISE * noise
    return (UNCOVERED - counts).round().clip(0, 255).astype(np.float32)
