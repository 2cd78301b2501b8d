"""The colours of things, and the lights: a key light, a fill light and the sky."""

import numpy as np
import quadrants as qd

from sim.sensors.arrays import Bytes4, vec3
from sim.shapes import HANGER_COLOUR, ROBOT_COLOUR, TABLE_COLOUR, inside_colour
from sim.task.camera import Label, look_at

KEY_LIGHT = look_at((-1.7, -1.5, 3.2), (0.0, 0.4, 0.15), focal_length=900.0, size=(512, 512))
"""The lamp, as the camera that draws its shadow map. It covers the table and the space above."""

_BACKDROP = (0.95, 0.95, 0.96)


def palette(garment_colours: np.ndarray) -> np.ndarray:
    """The linear RGB of each `Label`, float32 (n, labels, 3), for garments of RGB (n, 3)."""
    colours = np.empty((len(garment_colours), len(Label), 3), np.float32)
    colours[:, Label.NOTHING], colours[:, Label.TABLE] = _BACKDROP, TABLE_COLOUR
    colours[:, Label.GARMENT_OUTSIDE] = garment_colours
    colours[:, Label.GARMENT_INSIDE] = inside_colour(garment_colours)
    colours[:, Label.HANGER], colours[:, Label.ROBOT] = HANGER_COLOUR, ROBOT_COLOUR
    return colours**2  # Light adds up linearly; squaring stands in for the sRGB curve.


@qd.func
def light_on(normal: vec3, to_lamp: vec3, lit: float) -> vec3:
    """The light on a surface that sees the share `lit` of the lamp."""
    key = lit * qd.max(normal.dot(to_lamp.normalized()), 0.0)
    fill = qd.max(normal.dot(vec3(0.66, -0.66, 0.36)), 0.0)
    sky = 0.6 + 0.4 * normal.z
    return key * vec3(0.68, 0.65, 0.6) + (0.26 * fill + 0.38 * sky) * vec3(0.96, 0.99, 1.06)


@qd.func
def write_pixel(out: Bytes4, i: int, row: int, column: int, colour: vec3) -> None:
    for channel in qd.static(range(3)):
        out[i, row, column, channel] = qd.cast(int(255.0 * qd.sqrt(colour[channel]) + 0.5), qd.u8)
