"""Brings a policy's inputs and outputs to unit size, by statistics that its checkpoint keeps."""

import numpy as np
import torch
from torch import Tensor, nn

from learning.imitation.blueprint import Blueprint
from learning.imitation.loader import Loader

WINSOR_QUANTILE = 0.995

_PICTURE_BYTES = 2**26
_MOST_CHUNKS = 100_000
_STILL = 1e-3
"""A joint that moves less than this [rad] is not scaled up further."""
_SHARE_OF_LARGEST = 0.3
"""Nor is the start of a chunk, relative to its widest part."""


class Scale(nn.Module):
    def __init__(self, *shape: int) -> None:
        super().__init__()
        self.register_buffer("centre", torch.zeros(shape))
        self.register_buffer("spread", torch.ones(shape))

    def fit(self, centre: np.ndarray, spread: np.ndarray) -> None:
        self.centre[:], self.spread[:] = torch.tensor(centre), torch.tensor(spread)

    def forward(self, values: Tensor) -> Tensor:
        return values.to(self.centre.dtype, copy=True).sub_(self.centre).div_(self.spread)


class Scales(nn.Module):
    def __init__(self, blueprint: Blueprint) -> None:
        super().__init__()
        self._blueprint, size = blueprint, len(blueprint.names)
        self.state, self.action = Scale(size), Scale(blueprint.profile.horizon, size)
        self.pictures = nn.ModuleList(Scale(*blueprint.picture_shape(c)) for c in blueprint.cameras)
        # A gripper's target stays absolute: on an object it never gets there.
        moving = [blueprint.profile.relative and "gripper" not in name for name in blueprint.names]
        self.register_buffer("relative", torch.tensor(moving).float())

    def fit(self, loader: Loader, steps: np.ndarray) -> None:
        """On these steps alone, which are those of the training episodes."""
        blueprint, rng = self._blueprint, np.random.default_rng(0)
        states = loader.steps["state"][steps]
        self.state.fit(states.mean(axis=0), np.maximum(states.std(axis=0), 10 * _STILL))
        for camera, scale in zip(blueprint.cameras, self.pictures, strict=True):
            count = max(16, _PICTURE_BYTES // (4 * loader.steps[camera][0].size))
            pictures = loader.steps[camera][rng.permutation(steps)[:count]].astype(np.float32)
            mean = pictures.mean(axis=0)  # Pixel by pixel, which takes away a fixed background.
            scale.fit(mean, np.maximum((pictures - mean).std(axis=(0, 1, 2)), 1e-3))

        steps = rng.permutation(steps)[:_MOST_CHUNKS]
        chunks = loader.steps["action"][loader.around(steps, blueprint.action_offsets)]
        chunks -= self.relative.cpu().numpy() * loader.steps["state"][steps, None]
        if blueprint.model == "diffusion" and blueprint.profile.lerobot.get("clip_sample", True):
            low, high = chunks.min(axis=(0, 1)), chunks.max(axis=(0, 1))
            self.action.fit((low + high) / 2, np.maximum((high - low) / 2, _STILL))
        else:
            spread = np.maximum(chunks.std(axis=0), _STILL)
            spread = np.maximum(spread, _SHARE_OF_LARGEST * spread.max(axis=0))
            self.action.fit(np.median(chunks, axis=0), spread)

    def to_outputs(self, actions: Tensor, states: Tensor) -> Tensor:
        """Chunks (n, horizon, size) as the network gives them after `states` (n, frames, size)."""
        return self.action(actions - self.relative * states[:, -1:])

    def to_actions(self, outputs: Tensor, states: Tensor) -> Tensor:
        return outputs * self.action.spread + self.action.centre + self.relative * states[:, -1:]


class ChannelScale(Scale):
    """NaN, which stands for the time before an episode, becomes 0."""

    def __init__(self, size: int) -> None:
        super().__init__(size)
        self.register_buffer("cap", torch.full((size,), torch.finfo().max))

    def fit_values(self, values: np.ndarray, winsorise: bool) -> None:
        if winsorise:
            self.cap[:] = torch.tensor(np.quantile(values, WINSOR_QUANTILE, axis=0))
            values = np.minimum(values, self.cap.cpu().numpy())
        spread = values.std(axis=0)
        self.fit(values.mean(axis=0), np.where(spread > 1e-6, spread, 1.0))

    def forward(self, values: Tensor) -> Tensor:
        return super().forward(torch.minimum(values, self.cap)).nan_to_num(0.0)
