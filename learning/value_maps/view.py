"""The networks' view: a square of the observation that moves and turns with the collar."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from sim.task import top_down
from sim.task.collar import from_table, to_table, turned

SIZE = 64
"""Side of the value maps' view, in pixels of the observation's pitch."""

_FLIP = np.array([1.0, -1.0])


def pixel_places(size: int = SIZE) -> Tensor:
    """The place of each pixel (size, size, 2): column and row, from -1 to 1 across the view."""
    centres = (torch.arange(size) + 0.5) * 2 / size - 1
    return torch.stack(torch.meshgrid(centres, centres, indexing="xy"), dim=-1)


@dataclass(frozen=True, eq=False)
class View:
    """Centred on a primitive's two `boxes` (2, 2, 2) [m], which are in the collar's frame."""

    boxes: np.ndarray
    size: int = SIZE

    @property
    def half_side(self) -> float:
        """[m]."""
        return self.size / 2 * top_down.PIXEL_PITCH

    @property
    def centre(self) -> np.ndarray:
        return (self.boxes[:, 0].min(axis=0) + self.boxes[:, 1].max(axis=0)) / 2

    def crop(self, images: Tensor, collars: np.ndarray) -> Tensor:
        """Images (n, channels, 128, 128) as (n, channels, size, size)."""
        middles = top_down.world_to_pixel(self.to_table(np.zeros((len(collars), 2)), collars))
        axes = turned(np.eye(2), -collars[:, 2:]).transpose(0, 2, 1) * self.size / top_down.SIZE
        affine = np.concatenate([axes, middles[..., None] * 2 / top_down.SIZE - 1], axis=2)
        grid = functional.affine_grid(
            images.new_tensor(affine), [len(images), 1, self.size, self.size], align_corners=False
        )
        return functional.grid_sample(images, grid, padding_mode="border", align_corners=False)

    def to_table(self, places: np.ndarray, collars: np.ndarray) -> np.ndarray:
        """Places (n, ..., 2) in the view as table points [m]."""
        return to_table(places * _FLIP * self.half_side + self.centre, collars)

    def from_table(self, points: np.ndarray, collars: np.ndarray) -> np.ndarray:
        return (from_table(points, collars) - self.centre) * _FLIP / self.half_side

    def allowed(self) -> Tensor:
        """The pixels in each of the two boxes, bool (2, size, size)."""
        points = pixel_places(self.size).numpy() * _FLIP * self.half_side + self.centre
        low, high = self.boxes[:, 0, None, None], self.boxes[:, 1, None, None]
        return torch.from_numpy(((points >= low) & (points <= high)).all(axis=-1))
