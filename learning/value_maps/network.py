"""The four UNets. Each gives the logit of success for every pixel at which its point may lie."""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

from learning.value_maps.view import GRID, SIZE, View
from sim.task.primitives import PRIMITIVES, PrimitivesName
from sim.task.top_down import MASKS

POINTS = (("press", "lift"), ("drag", "rotate"))

_WIDTHS = (16, 32, 64, 128)
_HEIGHT_UNIT = 0.05
_OFFSET_GAIN = 3.0


def _two_convolutions(inputs: int, outputs: int) -> nn.Sequential:
    layers: list[nn.Module] = []
    for width in (inputs, outputs):
        convolution = nn.Conv2d(width, outputs, 3, padding=1, bias=False)
        layers += [convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True)]
    return nn.Sequential(*layers)


class UNet(nn.Module):
    """Its finest level takes 2 x 2 pixels as one, which halves the cost of RoboHanger's."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.down = nn.ModuleList(
            _two_convolutions(*pair) for pair in pairwise((4 * channels, *_WIDTHS))
        )
        steps = list(pairwise(reversed(_WIDTHS)))
        self.enlarge = nn.ModuleList(nn.ConvTranspose2d(*pair, 2, stride=2) for pair in steps)
        self.up = nn.ModuleList(_two_convolutions(*pair) for pair in steps)
        self.head = nn.Conv2d(_WIDTHS[0], 4, 1)
        self.to(memory_format=torch.channels_last)

    def forward(self, images: Tensor) -> Tensor:
        """(n, channels, height, width) to float32 logits (n, height, width)."""
        features = functional.pixel_unshuffle(images, 2)
        features, skipped = features.contiguous(memory_format=torch.channels_last), []
        for level, block in enumerate(self.down):
            features = block(functional.max_pool2d(features, 2) if level else features)
            skipped.append(features)
        for enlarge, block, skip in zip(self.enlarge, self.up, skipped[-2::-1], strict=True):
            features = block(torch.cat([enlarge(features), skip], dim=1))
        # In 16 bits, the best pixels would tie.
        with torch.autocast(images.device.type, enabled=False):
            return functional.pixel_shuffle(self.head(features.float()), 2)[:, 0]


class MapPair(nn.Module):
    """The maps of one primitive. `crops` are (n, 4, SIZE, SIZE): height [m] and the masks."""

    grid: Tensor
    allowed: Tensor

    def __init__(self, view: View, neckline: bool) -> None:
        super().__init__()
        self.view = view
        self._masks = [1 + at for at, name in enumerate(MASKS) if neckline or name != "neckline"]
        self.first_net, self.second_net = (UNet(len(self._masks) + more) for more in (3, 4))
        self.register_buffer("grid", GRID.permute(2, 0, 1).clone(), persistent=False)
        self.register_buffer("allowed", view.allowed(), persistent=False)

    def first(self, crops: Tensor) -> Tensor:
        places = self.grid.expand(len(crops), -1, -1, -1)
        return self.first_net(torch.cat([*self._inputs(crops), places], dim=1))

    def second(self, crops: Tensor, first_places: Tensor) -> Tensor:
        """Given where the first point is (n, 2): as a marked pixel, and as offsets from it."""
        offsets = self.grid - first_places[:, :, None, None]
        marked = (1 - offsets.abs() * SIZE / 2).clamp(min=0).prod(dim=1, keepdim=True)
        images = [*self._inputs(crops), marked, _OFFSET_GAIN * offsets]
        return self.second_net(torch.cat(images, dim=1))

    def in_box(self, logits: Tensor, point: int) -> Tensor:
        """The logits (n, k) of the pixels where the first (0) or second (1) point may lie."""
        return logits[:, self.allowed[point]]

    def places(self, point: int) -> Tensor:
        """Where those pixels are, (k, 2)."""
        return self.grid[:, self.allowed[point]].T

    def _inputs(self, crops: Tensor) -> tuple[Tensor, Tensor]:
        heights = crops[:, :1] - crops[:, :1].mean(dim=(2, 3), keepdim=True)
        return heights / _HEIGHT_UNIT, crops[:, self._masks]


class ValueMaps(nn.Module):
    def __init__(self, primitives: PrimitivesName, neckline: bool = True) -> None:
        super().__init__()
        self.primitives, self.neckline = primitives, neckline
        self.pairs = [MapPair(View(boxes), neckline) for boxes in PRIMITIVES[primitives].boxes]
        for (first, second), pair in zip(POINTS, self.pairs, strict=True):
            self.add_module(f"{first}_and_{second}", pair)
