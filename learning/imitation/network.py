"""The whole network of a chunk policy: from windows of observations to chunks of targets."""

from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from learning.imitation.blueprint import Blueprint
from learning.imitation.channels import PER_SENSOR, ResidualFilm, SensorTokens, sensor_vector
from learning.imitation.config import BLIND
from learning.imitation.encoders import Vision
from learning.imitation.heads import ActHead, DiffusionHead, Features
from learning.imitation.loader import Loader, Windows
from learning.imitation.scaling import ChannelScale, Scales

_HIDDEN, _CONDITION = 256, 128
_IN_THE_STATE = ("direct", "winsorised", "soft-sensor")
_WINSORISED = ("winsorised", "temporal", "film")
_AUXILIARY_WEIGHT = 0.2


class ChunkNetwork(nn.Module):
    def __init__(self, blueprint: Blueprint) -> None:
        super().__init__()
        self.blueprint, profile, joints = blueprint, blueprint.profile, len(blueprint.names)
        self._route = route = None if blueprint.channel is None else blueprint.route
        sensors = 0 if blueprint.channel is None else blueprint.shapes[blueprint.channel][0]
        self.scales, self.vision = Scales(blueprint), Vision(blueprint)
        size = profile.frames * (joints + sensors * (route in _IN_THE_STATE))
        size += 0 if self.vision.gives_maps else self.vision.size
        if route is not None:
            self.channel_scale = ChannelScale(sensors)
        if route == "temporal" and blueprint.model == "diffusion":
            self.sensor_vector, size = sensor_vector(), size + sensors * PER_SENSOR
        self.trunk: nn.Module = nn.Identity()
        if profile.encoder == "light":
            self.trunk, size = _perceptron(size, _CONDITION), _CONDITION
        self.head = (ActHead if blueprint.model == "act" else DiffusionHead)(blueprint, size)

        if route == "temporal" and isinstance(self.head, ActHead):
            self.sensor_tokens = SensorTokens(sensors, joints, self.head.width)
        if route == "film":
            self.film = ResidualFilm(sensors, [block.out_channels for block in self.head.blocks])
        if route == "soft-sensor":
            self.sensor_vision = Vision(blueprint)
        if route in BLIND:
            inputs = self.vision.size + profile.frames * joints * (route == "soft-sensor")
            self.sensor_head = _perceptron(inputs, profile.frames * sensors)

    def fit_scales(self, loader: Loader, steps: np.ndarray) -> None:
        self.scales.fit(loader, steps)
        if self._route is not None:
            self.channel_scale.fit_values(
                loader.steps["channel"][steps], self._route in _WINSORISED
            )

    def build_on(self, base: ChunkNetwork) -> None:
        """Take the weights and scales of `base`, and freeze them."""
        self.load_state_dict(base.state_dict(), strict=False)
        if self._route == "soft-sensor":
            self.sensor_vision.load_state_dict(base.vision.state_dict())
        for name, _ in base.named_parameters():
            self.get_parameter(name).requires_grad_(False)

    def losses(self, windows: Windows) -> dict[str, Tensor]:
        if self._route == "soft-sensor":
            return self.sensor_losses(windows)
        features, seen = self._features(windows)
        with self._modulation(windows):
            chunks = self.scales.to_outputs(windows["action"], windows["state"])
            losses = {"actions": self.head.loss(features, chunks)}
        if self._route == "auxiliary":
            losses["sensors"] = _AUXILIARY_WEIGHT * self._sensor_loss(self._guess(seen), windows)
        return losses

    def sensor_losses(self, windows: Windows) -> dict[str, Tensor]:
        """Of predicting the channel, and nothing else."""
        pictures = self._pictures(windows)
        if self._route == "soft-sensor":
            guess = self._soft_sensor(pictures, self.scales.state(windows["state"]))
        else:
            guess = self._guess(self.vision(pictures)[0])
        return {"sensors": self._sensor_loss(guess, windows)}

    def outputs(self, windows: Windows, seeds: Sequence[int]) -> Tensor:
        """The chunks at unit scale, (n, horizon, size). A row's seed decides its noise."""
        generators = [torch.Generator().manual_seed(int(seed)) for seed in seeds]
        with self._modulation(windows):
            return self.head.predict(self._features(windows)[0], generators)

    def actions(self, windows: Windows, seeds: Sequence[int]) -> Tensor:
        """The chunks of joint targets, (n, horizon, size)."""
        return self.scales.to_actions(self.outputs(windows, seeds), windows["state"])

    def _features(self, windows: Windows) -> tuple[Features, list[Tensor]]:
        pictures, states = self._pictures(windows), self.scales.state(windows["state"])
        (seen, maps), tokens = self.vision(pictures), None
        parts = [states.flatten(1), *([] if self.vision.gives_maps else seen)]
        if self._route == "soft-sensor":
            parts.append(self._soft_sensor(pictures, states))
        elif self._route in _IN_THE_STATE:
            parts.append(self.channel_scale(windows["channel"]).flatten(1))
        elif self._route == "temporal" and isinstance(self.head, ActHead):
            tokens = self.sensor_tokens(self.channel_scale(windows["history"]), states[:, -1])
        elif self._route == "temporal":
            parts.append(self.sensor_vector(self.channel_scale(windows["history"])))
        return Features(self.trunk(torch.cat(parts, dim=1)), maps, tokens), seen

    def _pictures(self, windows: Windows) -> list[Tensor]:
        cameras = zip(self.blueprint.cameras, self.scales.pictures, strict=True)
        return [scale(windows[camera]) for camera, scale in cameras]

    def _modulation(self, windows: Windows) -> AbstractContextManager:
        if self._route != "film":
            return nullcontext()
        return self.film.applied(self.head.blocks, self.channel_scale(windows["history"]))

    def _soft_sensor(self, pictures: list[Tensor], states: Tensor) -> Tensor:
        return self._guess([states.flatten(1), *self.sensor_vision(pictures)[0]])

    def _guess(self, features: list[Tensor]) -> Tensor:
        return self.sensor_head(torch.cat(features, dim=1))

    def _sensor_loss(self, guess: Tensor, windows: Windows) -> Tensor:
        readings = self.channel_scale(windows["channel"]).flatten(1)
        return functional.smooth_l1_loss(guess.float(), readings, beta=0.2)


def _perceptron(inputs: int, outputs: int) -> nn.Module:
    return nn.Sequential(
        *(nn.Linear(inputs, _HIDDEN), nn.LayerNorm(_HIDDEN), nn.GELU()),
        *(nn.Linear(_HIDDEN, _HIDDEN), nn.LayerNorm(_HIDDEN), nn.GELU()),
        nn.Linear(_HIDDEN, outputs),
    )
