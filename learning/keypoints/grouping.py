"""PointNet++'s sampling and grouping. They have no weights, so training does them only once."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

PATCHES, POINTS_PER_PATCH = 64, 16
REGIONS, PATCHES_PER_REGION = 24, 10


class Groups(NamedTuple):
    """A batch of flattened clouds as the network takes them, in chart coordinates [m]."""

    patches: torch.Tensor
    """The points nearest to each patch's centre, which is first, (n, PATCHES, points, 3)."""
    regions: torch.Tensor
    """Indices of the patches nearest to each of the first patches, (n, REGIONS, patches)."""
    eyes: torch.Tensor
    """Where the cameras are, (n, 3)."""

    @property
    def centres(self) -> torch.Tensor:
        """Of the patches, (n, PATCHES, 3)."""
        return self.patches[:, :, 0]

    def to(self, device: torch.device) -> Groups:
        return Groups(*(part.to(device) for part in self))

    def rows(self, rows: torch.Tensor | slice) -> Groups:
        return Groups(*(part[rows] for part in self))


def group(points: np.ndarray, eye: np.ndarray) -> Groups:
    """A batch of one, from a chart's points (k >= POINTS_PER_PATCH, 3) and its eye (3,)."""
    flat = points[:, :2]
    centres = flat[_farthest_points(flat, PATCHES)]
    patches = points[KDTree(flat).query(centres, POINTS_PER_PATCH)[1]]
    regions = cdist(centres[:REGIONS], centres).argsort(axis=1)[:, :PATCHES_PER_REGION]
    return Groups(
        torch.from_numpy(patches[None].astype(np.float32)),
        torch.from_numpy(regions[None].copy()),
        torch.from_numpy(eye[None].astype(np.float32)),
    )


def concatenate(batches: Sequence[Groups]) -> Groups:
    return Groups(*(torch.cat(parts) for parts in zip(*batches, strict=True)))


def _farthest_points(flat: np.ndarray, count: int) -> list[int]:
    """Indices of points (k, 2) that are each farthest from those before. Too few are repeated."""
    places = flat[:, 0] + 1j * flat[:, 1]
    chosen = [int(flat[:, 0].argmin())]
    gaps = np.full(len(flat), np.inf)
    for _ in range(min(count, len(flat)) - 1):
        np.minimum(gaps, np.abs(places - places[chosen[-1]]), out=gaps)
        chosen.append(int(gaps.argmax()))
    return [chosen[i % len(chosen)] for i in range(count)]
