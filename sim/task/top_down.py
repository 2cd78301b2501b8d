"""The virtual top-down view in which policies see the table and choose their points.

Image coordinates are continuous (column, row): right is +x and up is +y. The pixel at `image[r, c]`
covers c..c + 1 and r..r + 1, so its centre is (c + 0.5, r + 0.5) and `floor` gives the index.
"""

import numpy as np
from numpy.typing import ArrayLike

SIZE = 128
"""Width and height [px]."""
FOCAL_LENGTH = 256.0
"""[px]"""
EYE = (0.0, 0.5, 1.82)
"""World position of the virtual pinhole [m]."""
PIXEL_PITCH = EYE[2] / FOCAL_LENGTH
"""Side of a pixel on the table [m]."""
MASKS = ("garment", "neckline", "hanger")
"""The mask channels, in order."""
NECKLINE_REACH = 0.15
"""Half the side [m] of the square round the collar in which the garment's inside is neckline."""

_METRES_PER_PIXEL = np.array([PIXEL_PITCH, -PIXEL_PITCH])


def pixel_to_world(pixels: ArrayLike) -> np.ndarray:
    """The table points (x, y) [m] seen at image coordinates (column, row); both (..., 2)."""
    return (np.asarray(pixels) - SIZE / 2) * _METRES_PER_PIXEL + EYE[:2]


def world_to_pixel(xy: ArrayLike) -> np.ndarray:
    """The image coordinates (column, row) of table points (x, y) [m]; both (..., 2)."""
    return (np.asarray(xy) - EYE[:2]) / _METRES_PER_PIXEL + SIZE / 2
