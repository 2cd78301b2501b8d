"""Parts that learn from an extra sensor channel's recent history."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial

import torch
from torch import Tensor, nn

POOLED = 24
"""Features of one sensor: the mean, maximum and latest of eight."""
PER_SENSOR = 8
FILM_BOUND = 0.5
"""The most by which FiLM shifts a block's output, and the largest share by which it scales it."""


class TemporalCnn(nn.Module):
    """One small CNN that reads each sensor's history on its own."""

    def __init__(self) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            *(nn.Conv1d(1, 16, 3, padding="same", dilation=1), nn.ReLU()),
            *(nn.Conv1d(16, 16, 3, padding="same", dilation=2), nn.ReLU()),
            *(nn.Conv1d(16, POOLED // 3, 3, padding="same", dilation=4), nn.ReLU()),
        )

    def forward(self, history: Tensor) -> Tensor:
        """(n, samples, sensors) to (n, sensors, POOLED)."""
        features = self.layers(history.transpose(1, 2).flatten(0, 1)[:, None])
        pooled = torch.cat([features.mean(-1), features.amax(-1), features[..., -1]], dim=-1)
        return pooled.unflatten(0, (len(history), -1))


class SensorTokens(nn.Module):
    """A token for each sensor, with its joint's position where each joint has one sensor."""

    def __init__(self, sensors: int, joints: int, width: int) -> None:
        super().__init__()
        self._paired, self.cnn = sensors == joints, TemporalCnn()
        self.project = nn.Linear(POOLED + self._paired, width)
        self.identities = nn.Parameter(0.02 * torch.randn(sensors, width))

    def forward(self, history: Tensor, positions: Tensor) -> Tensor:
        features = self.cnn(history)
        if self._paired:
            features = torch.cat([positions[..., None], features], dim=-1)
        return self.project(features) + self.identities


def sensor_vector() -> nn.Module:
    """(n, samples, sensors) to (n, sensors * PER_SENSOR)."""
    return nn.Sequential(TemporalCnn(), nn.Linear(POOLED, PER_SENSOR), nn.Flatten())


class ResidualFilm(nn.Module):
    """Scales and shifts the output of each block of a U-Net, at first by nothing."""

    def __init__(self, sensors: int, widths: Sequence[int]) -> None:
        super().__init__()
        self._widths, self.encoder = list(widths), sensor_vector()
        self.project = nn.Linear(sensors * PER_SENSOR, 2 * sum(widths))
        nn.init.zeros_(self.project.weight)
        nn.init.zeros_(self.project.bias)

    @contextmanager
    def applied(self, blocks: Sequence[nn.Module], history: Tensor) -> Iterator[None]:
        bounded = FILM_BOUND * self.project(self.encoder(history)).tanh()
        scales, shifts = (half[..., None].split(self._widths, 1) for half in bounded.chunk(2, 1))
        with ExitStack() as hooks:
            for block, scale, shift in zip(blocks, scales, shifts, strict=True):
                hooks.enter_context(block.register_forward_hook(partial(_modulate, scale, shift)))
            yield


def _modulate(
    scale: Tensor, shift: Tensor, block: nn.Module, inputs: object, out: Tensor
) -> Tensor:
    return out + scale * out + shift
