"""Turn a window's pictures into features: a light encoder, and those of the studies."""

from collections.abc import Sequence
from functools import partial
from itertools import pairwise

import torch
from torch import Tensor, nn

from assets.extras import import_extra
from learning.imitation.blueprint import Blueprint

_LIGHT_WIDTHS, _LIGHT_FEATURES = (32, 48, 64), 128
_PLAIN_WIDTHS = (16, 32, 64, 128, 256, 512)
_KEYPOINTS = 32


class Vision(nn.Module):
    """Gives a vector (n, `size`), and feature maps (n, 512, h, w) where ACT attends to those."""

    def __init__(self, blueprint: Blueprint) -> None:
        super().__init__()
        profile = blueprint.profile
        self._kept = [
            (round(height * profile.crop[0]), round(width * profile.crop[1]), layers)
            for height, width, layers in map(blueprint.picture_shape, blueprint.cameras)
        ]
        self._light = profile.encoder == "light"
        self.gives_maps = blueprint.model == "act" and not self._light
        if self._light:
            self.encoders = nn.ModuleList(_light(*kept) for kept in self._kept)
            self.size = _LIGHT_FEATURES * len(self._kept)
            return
        build = _resnet18 if profile.encoder == "resnet18" else _plain
        # Cameras of one kind share their encoder.
        kinds = sorted({layers for *_, layers in self._kept})
        self.encoders = nn.ModuleDict({str(layers): build(layers) for layers in kinds})
        self.keypoints = nn.Conv2d(_PLAIN_WIDTHS[-1], _KEYPOINTS, 1)
        self.size = 2 * _KEYPOINTS * profile.frames * len(self._kept)

    def forward(self, pictures: Sequence[Tensor]) -> tuple[list[Tensor], list[Tensor]]:
        """From each camera's scaled frames (n, frames, height, width, layers)."""
        vectors, maps = [], []
        for at, frames in enumerate(pictures):
            frames = self._cropped(frames, *self._kept[at][:2])
            if self._light:
                vectors.append(self.encoders[at](frames[:, -1].permute(0, 3, 1, 2)))
                continue
            encoder = self.encoders[str(frames.shape[-1])]
            features = encoder(frames.flatten(0, 1).permute(0, 3, 1, 2))
            vectors.append(_expected_places(self.keypoints(features)).reshape(len(frames), -1))
            # Side by side, so that a token's position also tells its frame.
            maps.append(torch.cat(features.unflatten(0, frames.shape[:2]).unbind(1), dim=-1))
        return vectors, maps if self.gives_maps else []

    def _cropped(self, frames: Tensor, height: int, width: int) -> Tensor:
        top, left = (
            int(torch.randint(spare + 1, ())) if self.training else spare // 2
            for spare in (frames.shape[2] - height, frames.shape[3] - width)
        )
        return frames[:, :, top : top + height, left : left + width]


def _light(height: int, width: int, layers: int) -> nn.Module:
    """Patches, two strided layers, and no pooling, to keep places."""
    parts: list[nn.Module] = [nn.Conv2d(layers, _LIGHT_WIDTHS[0], 4, 4), nn.ReLU()]
    height, width = height // 4, width // 4
    for before, after in pairwise(_LIGHT_WIDTHS):
        parts += [nn.Conv2d(before, after, 3, 2, 1), nn.ReLU()]
        height, width = (height + 1) // 2, (width + 1) // 2
    features = nn.Linear(_LIGHT_WIDTHS[-1] * height * width, _LIGHT_FEATURES)
    encoder = nn.Sequential(*parts, nn.Flatten(), features, nn.LayerNorm(_LIGHT_FEATURES))
    return encoder.to(memory_format=torch.channels_last)


def _plain(layers: int) -> nn.Module:
    """RoboHanger's, which takes 128x96 to 8x6."""
    parts: list[nn.Module] = []
    for at, (before, after) in enumerate(pairwise((layers, *_PLAIN_WIDTHS))):
        stride = 2 if 0 < at < 5 else 1
        parts += [nn.Conv2d(before, after, 3, stride, 1), nn.GroupNorm(8, after), nn.ReLU()]
    return nn.Sequential(*parts)


def _resnet18(layers: int) -> nn.Module:
    """Untrained, and with group norm, as batches are small."""
    models = import_extra("torchvision.models", "baselines")
    network = models.resnet18(norm_layer=partial(_group_norm, per_group=16))
    network.conv1 = nn.Conv2d(layers, 64, 7, 2, 3, bias=False)
    return nn.Sequential(*list(network.children())[:-2])


def _group_norm(width: int, per_group: int) -> nn.Module:
    return nn.GroupNorm(width // per_group, width)


def _expected_places(logits: Tensor) -> Tensor:
    """Spatial softmax: (n, k, h, w) to (n, k, 2), from -1 to 1."""
    axes = [torch.linspace(-1, 1, size, device=logits.device) for size in logits.shape[2:]]
    return logits.flatten(2).softmax(-1) @ torch.cartesian_prod(*axes)
