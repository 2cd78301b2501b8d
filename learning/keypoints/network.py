"""A narrow PointNet++, whose head lets every patch of the cloud vote for the keypoints."""

from typing import NamedTuple

import torch
from torch import nn
from torch.nn import functional

from learning.keypoints.grouping import PATCHES, REGIONS, Groups

# The lengths [m] that count as 1 at each level.
_PATCH_SIZE, _REGION_SIZE, _HANGER_SIZE = 0.01, 0.03, 0.1
_PATCH_WIDTH, _REGION_WIDTH, _HANGER_WIDTH, _HEAD_WIDTH = 48, 96, 128, 96


class Votes(NamedTuple):
    places: torch.Tensor
    """Where each patch puts each keypoint, in chart coordinates [m], (n, PATCHES, 3, 3)."""
    weights: torch.Tensor
    """They sum to 1 over the patches, (n, PATCHES, 3)."""

    @property
    def keypoints(self) -> torch.Tensor:
        """The grasp point, the left tip and the right tip, (n, 3, 3)."""
        return (self.places * self.weights[..., None]).sum(dim=1)


class KeypointNetwork(nn.Module):
    """Three levels of set abstraction, feature propagation back to the first, and the head."""

    def __init__(self) -> None:
        super().__init__()
        self.patch_level = _SetAbstraction(3, 32, _PATCH_WIDTH)
        local_width = _PATCH_WIDTH + 5
        self.region_level = _SetAbstraction(local_width + 3, 64, _REGION_WIDTH)
        self.hanger_level = _SetAbstraction(_REGION_WIDTH + 3, 96, _HANGER_WIDTH)
        self.from_patch = nn.Linear(local_width, _HEAD_WIDTH, bias=False)
        self.from_regions = nn.Linear(_REGION_WIDTH + 3, _HEAD_WIDTH, bias=False)
        self.from_hanger = nn.Linear(_HANGER_WIDTH, _HEAD_WIDTH, bias=False)
        self.head = nn.Sequential(
            *_activation(_HEAD_WIDTH),
            nn.Linear(_HEAD_WIDTH, _HEAD_WIDTH, bias=False),
            *_activation(_HEAD_WIDTH),
            nn.Linear(_HEAD_WIDTH, _HEAD_WIDTH, bias=False),
            *_activation(_HEAD_WIDTH),
            nn.Linear(_HEAD_WIDTH, 3 * 4),
        )

    def forward(self, groups: Groups) -> Votes:
        centres = groups.centres
        count, hubs = len(centres), centres[:, :REGIONS]
        # Heights stay absolute, as the noise of a patch's centre would spoil all the others.
        level = centres.new_tensor([1.0, 1.0, 0.0])

        shapes = self.patch_level((groups.patches - (centres * level)[:, :, None]) / _PATCH_SIZE)
        slants = (groups.eyes[:, None, :2] - centres[..., :2]) / groups.eyes[:, None, 2:]
        patches = _join(shapes, centres / _HANGER_SIZE, slants)

        # A product instead of indexing, whose gradient would be summed in no fixed order.
        members = groups.regions.flatten(1)
        picks = patches.new_zeros(*members.shape, PATCHES).scatter_(2, members[..., None], 1.0)
        shape = (*groups.regions.shape, -1)
        places = centres.take_along_dim(members[..., None], dim=1).view(shape)
        offsets = (places - (hubs * level)[:, :, None]) / _REGION_SIZE
        regions = self.region_level(_join((picks @ patches).view(shape), offsets))

        regions = _join(regions, hubs / _HANGER_SIZE)
        hanger = self.hanger_level(regions[:, None])

        gaps = torch.cdist(centres[..., :2], hubs[..., :2]) / _REGION_SIZE
        nearby = (-2.0 * gaps**2).softmax(dim=2) @ self.from_regions(regions)
        features = self.from_patch(patches) + nearby + self.from_hanger(hanger)
        votes = self.head(features.flatten(0, 1)).float().view(count, PATCHES, 3, 4)
        places = (centres * level)[:, :, None] + _PATCH_SIZE * votes[..., :3]
        return Votes(places, votes[..., 3].softmax(dim=1))


class _SetAbstraction(nn.Module):
    """Turns groups of features (n, groups, members, inputs) into one each (n, groups, outputs)."""

    def __init__(self, inputs: int, hidden: int, outputs: int) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            nn.Linear(inputs, hidden), nn.ReLU(inplace=True), nn.Linear(hidden, outputs, bias=False)
        )
        self.norm = nn.BatchNorm1d(outputs)  # After pooling, where it costs little.

    def forward(self, groups: torch.Tensor) -> torch.Tensor:
        count, size, members, _ = groups.shape
        features = self.layers(groups.flatten(0, 2)).view(count, size, members, -1)
        # On a CPU this is several times as fast as `max` or `amax`.
        pooled = functional.max_pool2d(features.permute(0, 3, 1, 2), (1, members))
        return self.norm(pooled.permute(0, 2, 3, 1).flatten(0, 2)).view(count, size, -1)


def _activation(width: int) -> tuple[nn.Module, nn.Module]:
    return nn.BatchNorm1d(width), nn.ReLU(inplace=True)


def _join(features: torch.Tensor, *geometry: torch.Tensor) -> torch.Tensor:
    return torch.cat([features, *(part.to(features.dtype) for part in geometry)], dim=-1)
