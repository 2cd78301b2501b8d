"""SAC's actor and critics, as a policy class of Stable-Baselines3."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from stable_baselines3.common.policies import BaseModel
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor, create_mlp
from stable_baselines3.sac.policies import SACPolicy
from torch import Tensor, nn
from torch.nn import functional

from learning.value_maps.network import scaled_heights
from learning.value_maps.view import View, pixel_places
from sim.task.primitives import PRIMITIVES, PrimitivesName
from sim.task.top_down import MASKS

_NEARNESS = 0.02
"""The distance [m] from a point at which its action image has fallen to one half."""


@dataclass(frozen=True, kw_only=True)
class Sizes:
    view: int
    """Its side in pixels of the observation."""
    pool: int
    """This many of them squared are averaged into one."""
    actor_widths: Sequence[int]
    actor_layers: Sequence[int]
    critic_widths: Sequence[int]
    critic_layers: Sequence[int]


SIZES = {
    "small": Sizes(
        view=64,
        pool=2,
        actor_widths=(16, 32, 32),
        actor_layers=(128, 128),
        critic_widths=(16, 32, 32),
        critic_layers=(64, 64),
    ),
    "paper": Sizes(
        view=128,
        pool=1,
        actor_widths=(16, 32, 64, 128, 256, 512),
        actor_layers=(256, 256),
        critic_widths=(6, 8, 12, 16, 24, 32),
        critic_layers=(16, 16),
    ),
}


class Encoding:
    """The problem as SAC has it. An observation is the view with a last plane for the stage, and
    an action has each point from -1 to 1 across its box."""

    def __init__(self, primitives: PrimitivesName, sizes: Sizes) -> None:
        self.primitives, self.sizes = primitives, sizes
        self.views = [View(boxes, sizes.view) for boxes in PRIMITIVES[primitives].boxes]
        side = sizes.view // sizes.pool
        self.observation_space = spaces.Box(-np.inf, np.inf, (len(MASKS) + 2, side, side))
        self.action_space = spaces.Box(-1.0, 1.0, (4,))
        corners = np.stack(
            [view.from_table(view.boxes[None], np.zeros((1, 3)))[0] for view in self.views]
        )
        self._middles = torch.tensor(corners.mean(axis=2)).float()
        self._halves = torch.tensor(abs(corners[:, :, 1] - corners[:, :, 0]) / 2).float()
        self._pixels = pixel_places(side)

    def observations(self, crops: Tensor, stage: int) -> Tensor:
        images = torch.cat([scaled_heights(crops), crops[:, 1:]], dim=1)
        images = functional.avg_pool2d(images, self.sizes.pool)
        return torch.cat([images, torch.full_like(images[:, :1], stage)], dim=1)

    def actions(self, places: Tensor, stage: int) -> Tensor:
        """Places (n, 2, 2) in the view as actions (n, 4)."""
        return (
            (places - self._middles[stage].to(places)) / self._halves[stage].to(places)
        ).flatten(1)

    def places(self, observations: Tensor, actions: Tensor) -> Tensor:
        stages = observations[:, -1, 0, 0].long()
        middles, halves = (each.to(actions)[stages] for each in (self._middles, self._halves))
        return middles + halves * actions.view(-1, 2, 2)

    def action_images(self, observations: Tensor, actions: Tensor) -> Tensor:
        """For each point, 0.02 m / (a pixel's distance from it + 0.02 m): (n, 2, side, side)."""
        places = self.places(observations, actions)[..., None, None]
        columns, rows = self._pixels.to(actions).unbind(dim=2)
        squares = (columns - places[:, :, 0]).square() + (rows - places[:, :, 1]).square()
        # The root has no gradient at 0.
        distances = (squares + 1e-9).sqrt() * self.views[0].half_side
        return _NEARNESS / (distances + _NEARNESS)


class Encoder(BaseFeaturesExtractor):
    """Halves the image once for each of `widths`."""

    def __init__(self, space: spaces.Box, widths: Sequence[int], more_channels: int = 0) -> None:
        channels, side, _ = space.shape
        super().__init__(space, widths[-1] * (side >> len(widths)) ** 2)
        self.layers = nn.Sequential()
        for inputs, outputs in pairwise((channels + more_channels, *widths)):
            # Not batch statistics: a target network would lag behind them.
            self.layers.extend(
                [nn.Conv2d(inputs, outputs, 3, 2, 1), nn.GroupNorm(1, outputs), nn.ReLU()]
            )

    def forward(self, images: Tensor) -> Tensor:
        return self.layers(images).flatten(1)


class Critics(BaseModel):
    """Two independent CNNs of the observation and the action images."""

    def __init__(self, encoding: Encoding) -> None:
        super().__init__(encoding.observation_space, encoding.action_space)
        self._encoding, sizes = encoding, encoding.sizes
        encoders = [Encoder(encoding.observation_space, sizes.critic_widths, 2) for _ in range(2)]
        self.q_networks = nn.ModuleList(
            nn.Sequential(each, *create_mlp(each.features_dim, 1, list(sizes.critic_layers)))
            for each in encoders
        )

    def forward(self, observations: Tensor, actions: Tensor) -> tuple[Tensor, ...]:
        images = torch.cat([observations, self._encoding.action_images(observations, actions)], 1)
        return tuple(network(images) for network in self.q_networks)


class ActionImagePolicy(SACPolicy):
    """Stable-Baselines3's own actor, with `Critics`."""

    def __init__(self, *spaces_and_schedule: Any, encoding: Encoding, **options: Any) -> None:
        self.encoding = encoding
        super().__init__(
            *spaces_and_schedule,
            net_arch=list(encoding.sizes.actor_layers),
            features_extractor_class=Encoder,
            features_extractor_kwargs={"widths": encoding.sizes.actor_widths},
            **options,
        )

    def make_critic(self, features_extractor: BaseFeaturesExtractor | None = None) -> Critics:
        return Critics(self.encoding)
