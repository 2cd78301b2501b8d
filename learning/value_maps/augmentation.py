"""Spoils simulated observations in the ways of real depth cameras and segmenters."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from learning.value_maps.view import pixel_places
from sim.task.top_down import MASKS

_CONTRAST = (0.5, 1.5)
_TILT, _NOISE = 0.003, 0.002
"""Of the heights [m]: at the view's edge, and in each pixel."""
_BLURRED, _NO_NECKLINE = 0.5, 0.15
"""Shares of the pictures."""
_RAGGED, _HOLES = 0.25, 0.01
_SHIFT, _TURN = 0.015, np.radians(6)


def misplace(collars: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Collars (n, 3) as they might have been found instead."""
    return collars + rng.uniform(-1, 1, collars.shape) * (_SHIFT, _SHIFT, _TURN)


def spoil(crops: Tensor) -> Tensor:
    """Crops (n, 4, size, size) with random faults, drawn from torch's generator."""
    count, size, device = len(crops), crops.shape[-1], crops.device

    def uniform(low: float, high: float, channels: int = 1) -> Tensor:
        return low + (high - low) * torch.rand(count, channels, 1, 1, device=device)

    def patches(channels: int) -> Tensor:
        coarse = torch.rand(count, channels, size // 4, size // 4, device=device)
        return functional.interpolate(coarse, size=size, mode="nearest")

    heights, masks = crops[:, :1], crops[:, 1:]
    places = pixel_places(size).to(device).permute(2, 0, 1)
    tilt = (uniform(-_TILT, _TILT, 2) * places).sum(dim=1, keepdim=True)
    heights = heights * uniform(*_CONTRAST) + tilt + uniform(0, _NOISE) * torch.randn_like(heights)
    weights = heights.new_tensor([0.25, 0.5, 0.25])
    padded = functional.pad(heights, (1, 1, 1, 1), mode="replicate")
    blurred = functional.conv2d(padded, torch.outer(weights, weights)[None, None])
    heights = torch.where(uniform(0, 1) < _BLURRED, blurred, heights)

    # Outlines, where the crop has values between 0 and 1, grow or shrink; and patches drop out.
    growth = uniform(-_RAGGED, _RAGGED, len(MASKS)) + 2 * _RAGGED * (patches(len(MASKS)) - 0.5)
    masks = (masks + 4 * growth * masks * (1 - masks)).clamp(0, 1) * (patches(len(MASKS)) > _HOLES)
    masks[:, MASKS.index("neckline"), None] *= uniform(0, 1) > _NO_NECKLINE
    return torch.cat([heights, masks], dim=1)
