"""Points on the legs of any hanger."""

import numpy as np

from assets.hanger import Hanger


def leg_point(hanger: Hanger, place: float) -> tuple[np.ndarray, np.ndarray, float]:
    """A point of a leg's centre line, the upward normal there and the leg's radius [m].

    `place` runs from -1 at the first tip, past the stem at 0, to 1 at the second.
    """
    start, end, radii = np.split(hanger.capsules.astype(float), (3, 6), axis=1)
    x, along = abs(place) * hanger.tips[int(place > 0), 0], end - start
    shares = ((x - start[:, 0]) / (along[:, 0] + 1e-9)).clip(0.0, 1.0)
    points = start + shares[:, None] * along
    beside = abs(points[:, 0] - x) + (points[:, 1] > 0.0)  # The hook is above the origin.
    top = np.argmax(points[:, 1] + radii[:, 0] - 100 * beside)
    slope = np.arctan(along[top, 1] / (along[top, 0] + 1e-9))
    return points[top], np.array([-np.sin(slope), np.cos(slope), 0.0]), radii[top, 0]
