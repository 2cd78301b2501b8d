"""What a real depth camera and a segmenter get wrong about a thin object."""

import numpy as np

from sim.task.camera import Label

MOST_DEPTH_NOISE = 0.004
"""Standard deviation along the optical axis [m]."""
MOST_LOST_PIXELS = 0.1
"""Share of the hanger's pixels, lost one by one."""
MOST_PATCHES = 3
PATCH_RADII = (0.005, 0.015)
"""Of the round patches that return no depth [m]."""
MOST_STRAYS = 0.1
"""Share of the hanger's pixels that spill the mask onto a neighbour."""


def add_flaws(
    depth: np.ndarray, labels: np.ndarray, focal_length: float, rng: np.random.Generator
) -> None:
    """Spoil the hanger in one picture (height, width), in place.

    Each flaw's strength is drawn evenly from none to its most. `focal_length` is in pixels.
    """
    width = depth.shape[1]
    pixels = np.stack(np.divmod(np.flatnonzero(labels == Label.HANGER.value), width), axis=1)
    if len(pixels) == 0:
        return
    strays = _spill_mask(depth, labels, pixels, rng)
    pixels = np.concatenate([pixels, strays])
    readings = depth[*pixels.T]

    lost = rng.random(len(pixels)) < rng.uniform(0.0, MOST_LOST_PIXELS)
    for centre in rng.integers(len(pixels), size=rng.integers(MOST_PATCHES + 1)):
        radius = rng.uniform(*PATCH_RADII) * focal_length / readings[centre]
        lost |= np.hypot(*(pixels - pixels[centre]).T) < radius
    noise = rng.normal(0.0, rng.uniform(0.0, MOST_DEPTH_NOISE), len(pixels))
    depth[*pixels.T] = np.where(lost, 0.0, readings + noise)


def _spill_mask(
    depth: np.ndarray, labels: np.ndarray, pixels: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Label some of the table beside the hanger as hanger, and return those pixels (k, 2).

    Their depths fall between the two surfaces, as a depth camera's do at an edge.
    """
    sources = pixels[rng.random(len(pixels)) < rng.uniform(0.0, MOST_STRAYS)]
    strays = (sources + rng.integers(-1, 2, sources.shape)).clip(0, np.array(depth.shape) - 1)
    on_table = labels[*strays.T] == Label.TABLE.value
    sources, strays = sources[on_table], strays[on_table]
    near, far = depth[*sources.T], depth[*strays.T]
    depth[*strays.T] = near + rng.random(len(strays)) * (far - near)
    labels[*strays.T] = Label.HANGER
    return strays
