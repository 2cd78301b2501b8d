"""An observation as a picture for people."""

import numpy as np

_TABLE = (0.87, 0.85, 0.8)
_MASK_COLOURS = ((0.3, 0.55, 0.75), (0.85, 0.93, 1.0), (0.9, 0.5, 0.1))


def shade(height: np.ndarray, masks: np.ndarray) -> np.ndarray:
    """Heights [m] (h, w) and masks (3, h, w) as a relief in colour, uint8 (h, w, 3)."""
    colours = np.tile(_TABLE, (*height.shape, 1))
    for mask, colour in zip(masks, _MASK_COLOURS, strict=True):
        colours[mask > 0] = colour
    light = 0.95 + np.tanh(sum(np.gradient(height)) / 0.015) / 4
    return (255 * colours * light[..., None]).clip(0, 255).astype(np.uint8)
