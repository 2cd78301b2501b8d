"""Observations and value maps as pictures for people."""

from collections.abc import Mapping

import numpy as np
from matplotlib import colormaps

from sim.observation_picture import shade
from sim.task.top_down import SIZE

_OPACITY = 0.75
_ZOOM, _HALF_SIDE = 4, 28


def coloured(values: np.ndarray) -> np.ndarray:
    """A value map as RGBA, uint8, enlarged. Brighter is better, and NaN is clear."""
    picture = colormaps["inferno"](values, alpha=_OPACITY, bytes=True)
    picture[np.isnan(values)] = 0
    return _enlarged(picture)


def top_down(seen: Mapping[str, np.ndarray], maps: list[np.ndarray]) -> np.ndarray:
    """The observation of a batch of one: round and under each of the `maps`, or else whole."""
    relief, panels = shade(seen["height"][0], seen["masks"][0]), []
    for values in maps:
        picture = coloured(values)
        opacity = picture[..., 3:] / 255
        picture = (1 - opacity) * _enlarged(relief) + opacity * picture[..., :3]
        middle = np.argwhere(np.isfinite(values)).sum(axis=0) // max(1, np.isfinite(values).sum())
        row, column = _ZOOM * (middle - _HALF_SIDE).clip(0, SIZE - 2 * _HALF_SIDE)
        side = 2 * _ZOOM * _HALF_SIDE
        panels.append(picture[row : row + side, column : column + side].astype(np.uint8))
    return np.hstack(panels) if panels else relief


def sensor_picture(frame: np.ndarray) -> np.ndarray:
    """Colour (H, W, 3), depth (H, W) or masks (k, H, W) as RGB, uint8."""
    if frame.ndim == 2:
        known = frame > 0
        near, far = np.percentile(frame[known], (1, 99)) if known.any() else (0.0, 1.0)
        colours = colormaps["viridis_r"]((frame - near) / (far - near + 1e-6), bytes=True)
        return colours[..., :3] * known[..., None]
    if frame.shape[-1] == 3:
        return frame
    topmost = ((frame > 0) * np.arange(1, len(frame) + 1)[:, None, None]).max(axis=0)
    return colormaps["tab10"](topmost - 1, bytes=True)[..., :3] * (topmost > 0)[..., None]


def _enlarged(picture: np.ndarray) -> np.ndarray:
    return picture.repeat(_ZOOM, axis=0).repeat(_ZOOM, axis=1)
