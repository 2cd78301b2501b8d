"""The four UNets. Each gives the logit of success for every pixel at which its point may lie."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

from learning.value_maps.view import SIZE, View, pixel_places
from sim.task.primitives import POINTS, PRIMITIVES, PrimitivesName
from sim.task.top_down import MASKS

_HEIGHT_UNIT = 0.05
_OFFSET_GAIN = 3.0


@dataclass(frozen=True, kw_only=True)
class Architecture:
    """By default that of the value maps."""

    view: int = SIZE
    """Its side in pixels."""
    widths: Sequence[int] = (16, 32, 64, 128)
    patch: int = 2
    """The finest level takes this many pixels squared as one. 2 halves the cost of RoboHanger's."""
    conditioned: bool = True
    """Whether a primitive's second net is told the first point."""


VALUE_MAPS = Architecture()


def scaled_heights(crops: Tensor) -> Tensor:
    """The first channel of `crops`, as networks take it: round 0, and of the order of 1."""
    return (crops[:, :1] - crops[:, :1].mean(dim=(2, 3), keepdim=True)) / _HEIGHT_UNIT


def _two_convolutions(inputs: int, outputs: int) -> nn.Sequential:
    layers: list[nn.Module] = []
    for width in (inputs, outputs):
        convolution = nn.Conv2d(width, outputs, 3, padding=1, bias=False)
        layers += [convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True)]
    return nn.Sequential(*layers)


class UNet(nn.Module):
    def __init__(self, channels: int, widths: Sequence[int], patch: int) -> None:
        super().__init__()
        self._patch = patch
        self.down = nn.ModuleList(
            _two_convolutions(*pair) for pair in pairwise((patch**2 * channels, *widths))
        )
        steps = list(pairwise(reversed(widths)))
        self.enlarge = nn.ModuleList(nn.ConvTranspose2d(*pair, 2, stride=2) for pair in steps)
        self.up = nn.ModuleList(_two_convolutions(*pair) for pair in steps)
        self.head = nn.Conv2d(widths[0], patch**2, 1)
        self.to(memory_format=torch.channels_last)

    def forward(self, images: Tensor) -> Tensor:
        """(n, channels, height, width) to float32 logits (n, height, width)."""
        features = functional.pixel_unshuffle(images, self._patch)
        features, skipped = features.contiguous(memory_format=torch.channels_last), []
        for level, block in enumerate(self.down):
            features = block(functional.max_pool2d(features, 2) if level else features)
            skipped.append(features)
        for enlarge, block, skip in zip(self.enlarge, self.up, skipped[-2::-1], strict=True):
            features = block(torch.cat([enlarge(features), skip], dim=1))
        # In 16 bits, the best pixels would tie.
        with torch.autocast(images.device.type, enabled=False):
            return functional.pixel_shuffle(self.head(features.float()), self._patch)[:, 0]


class MapPair(nn.Module):
    """The maps of one primitive. `crops` are (n, 4, size, size): height [m] and the masks."""

    grid: Tensor
    allowed: Tensor

    def __init__(self, view: View, neckline: bool, architecture: Architecture) -> None:
        super().__init__()
        self.view, self._conditioned = view, architecture.conditioned
        self._masks = [1 + at for at, name in enumerate(MASKS) if neckline or name != "neckline"]
        self.first_net, self.second_net = (
            UNet(len(self._masks) + more, architecture.widths, architecture.patch)
            for more in (3, 3 + self._conditioned)
        )
        self.register_buffer(
            "grid", pixel_places(view.size).permute(2, 0, 1).clone(), persistent=False
        )
        self.register_buffer("allowed", view.allowed(), persistent=False)

    def first(self, crops: Tensor) -> Tensor:
        return self.first_net(self._with_places(crops))

    def second(self, crops: Tensor, first_places: Tensor) -> Tensor:
        """Given where the first point is (n, 2): as a marked pixel, and as offsets from it."""
        if not self._conditioned:
            return self.second_net(self._with_places(crops))
        offsets = self.grid - first_places[:, :, None, None]
        marked = (1 - offsets.abs() * self.view.size / 2).clamp(min=0).prod(dim=1, keepdim=True)
        images = [*self._inputs(crops), marked, _OFFSET_GAIN * offsets]
        return self.second_net(torch.cat(images, dim=1))

    def in_box(self, logits: Tensor, point: int) -> Tensor:
        """The logits (n, k) of the pixels where the first (0) or second (1) point may lie."""
        return logits[:, self.allowed[point]]

    def places(self, point: int) -> Tensor:
        """Where those pixels are, (k, 2)."""
        return self.grid[:, self.allowed[point]].T

    def _inputs(self, crops: Tensor) -> tuple[Tensor, Tensor]:
        return scaled_heights(crops), crops[:, self._masks]

    def _with_places(self, crops: Tensor) -> Tensor:
        return torch.cat([*self._inputs(crops), self.grid.expand(len(crops), -1, -1, -1)], dim=1)


class ValueMaps(nn.Module):
    def __init__(
        self,
        primitives: PrimitivesName,
        neckline: bool = True,
        architecture: Architecture = VALUE_MAPS,
    ) -> None:
        super().__init__()
        self.primitives, self.neckline, self.architecture = primitives, neckline, architecture
        self.pairs = [
            MapPair(View(boxes, architecture.view), neckline, architecture)
            for boxes in PRIMITIVES[primitives].boxes
        ]
        for (first, second), pair in zip(POINTS, self.pairs, strict=True):
            self.add_module(f"{first}_and_{second}", pair)
