"""LeRobot's ACT and Diffusion models, fed with our own features of the observations."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from assets.extras import import_extra
from learning.imitation.blueprint import Blueprint

_MAP_WIDTH = 512
_FAINT = 0.25
"""Scales unclipped chunks down, so that most noise levels hide them and the network has to learn
from what it sees."""


@dataclass(frozen=True, eq=False)
class Features:
    vector: Tensor
    """(n, size)"""
    maps: list[Tensor]
    """(n, 512, h, w) each, which only ACT takes."""
    tokens: Tensor | None = None
    """(n, k, width), likewise."""


class ActHead(nn.Module):
    def __init__(self, blueprint: Blueprint, size: int) -> None:
        super().__init__()
        act, profile = (
            import_extra("lerobot.policies.act.modeling_act", "baselines"),
            blueprint.profile,
        )
        config = act.ACTConfig(
            chunk_size=profile.horizon,
            n_action_steps=profile.horizon,
            **_features(blueprint, size, "VISUAL"),
            **profile.lerobot,
        )
        self.model, self.width = act.ACT(config), config.dim_model
        self.model.backbone, self.model.encoder_img_feat_input_proj = _AsIs(), nn.Identity()
        light = profile.encoder == "light"
        self.from_maps = None if light else nn.Conv2d(_MAP_WIDTH, self.width, 1)
        self.from_vector = nn.Linear(size, 3 * self.width) if light else None

    def loss(self, features: Features, chunks: Tensor) -> Tensor:
        padded = chunks.new_zeros(chunks.shape[:2], dtype=torch.bool)
        batch = self._batch(features) | {"action": chunks, "action_is_pad": padded}
        predicted, (mean, log_variance) = self.model(batch)
        loss = functional.l1_loss(predicted.float(), chunks)
        if mean is not None:
            divergence = 0.5 * (mean**2 + log_variance.exp() - 1 - log_variance).sum(-1).mean()
            loss = loss + self.model.config.kl_weight * divergence
        return loss

    def predict(self, features: Features, generators: Sequence[torch.Generator]) -> Tensor:
        return self.model(self._batch(features))[0]

    def _batch(self, features: Features) -> dict[str, Any]:
        maps = [] if self.from_maps is None else [self.from_maps(each) for each in features.maps]
        rows = [] if features.tokens is None else [features.tokens]
        if self.from_vector is not None:
            rows.append(self.from_vector(features.vector).unflatten(1, (-1, self.width)))
        maps += [row.transpose(1, 2)[:, :, None] for row in rows]
        return {"observation.state": features.vector, "observation.images": maps}


class DiffusionHead(nn.Module):
    def __init__(self, blueprint: Blueprint, size: int) -> None:
        super().__init__()
        diffusion = import_extra("lerobot.policies.diffusion.modeling_diffusion", "baselines")
        import_extra("diffusers", "baselines")
        config = diffusion.DiffusionConfig(
            n_obs_steps=1,
            horizon=blueprint.profile.horizon,
            **_features(blueprint, size),
            **blueprint.profile.lerobot,
        )
        self.model = diffusion.DiffusionModel(config)
        # Sampling then starts at the noisiest step, however few it takes.
        self.model.noise_scheduler.register_to_config(timestep_spacing="trailing")
        self._distance = (
            functional.l1_loss if blueprint.profile.loss == "l1" else functional.mse_loss
        )
        self._gain = 1.0 if config.clip_sample else _FAINT
        self._shape = (config.horizon, len(blueprint.names))
        # A narrow U-Net is slow to learn the bulk of a chunk, so it only corrects a linear guess.
        light = blueprint.profile.encoder == "light"
        self.guess = nn.Linear(size, math.prod(self._shape)) if light else None

    @property
    def blocks(self) -> list[nn.Module]:
        """The U-Net's residual blocks."""
        return [part for part in self.model.unet.modules() if hasattr(part, "cond_encoder")]

    def loss(self, features: Features, chunks: Tensor) -> Tensor:
        config, noise = self.model.config, torch.randn_like(chunks)
        levels = torch.randint(config.num_train_timesteps, (len(chunks),), device=chunks.device)
        noisy = self.model.noise_scheduler.add_noise(self._gain * chunks, noise, levels)
        predicted = self._denoise(noisy, levels, features.vector).float()
        if config.prediction_type == "epsilon":
            return self._distance(predicted, noise)
        return self._distance(predicted, chunks)

    def predict(self, features: Features, generators: Sequence[torch.Generator]) -> Tensor:
        """Each row's noise comes from its own generator, and so not from the batch."""
        scheduler, device = self.model.noise_scheduler, features.vector.device
        sample = torch.stack([torch.randn(self._shape, generator=each) for each in generators])
        sample = sample.to(device)
        gain = self._gain if self.model.config.prediction_type == "sample" else 1.0
        scheduler.set_timesteps(self.model.num_inference_steps)
        for level in scheduler.timesteps:
            predicted = self._denoise(sample, level.expand(len(sample)).to(device), features.vector)
            sample = scheduler.step(gain * predicted, level, sample, generator=list(generators))[0]
        return sample / self._gain

    def _denoise(self, noisy: Tensor, levels: Tensor, condition: Tensor) -> Tensor:
        predicted = self.model.unet(noisy, levels, global_cond=condition)
        return predicted if self.guess is None else predicted + self.guess(condition).view_as(noisy)


class _AsIs(nn.Module):
    def forward(self, features: Tensor) -> dict[str, Tensor]:
        return {"feature_map": features}


def _features(blueprint: Blueprint, size: int, *others: str) -> dict[str, Any]:
    """The fields of a LeRobot configuration that declare inputs and outputs."""
    types = import_extra("lerobot.configs", "baselines")
    inputs = {"observation.state": types.PolicyFeature(types.FeatureType.STATE, (size,))}
    inputs |= {kind: types.PolicyFeature(types.FeatureType[kind], (3, 1, 1)) for kind in others}
    action = types.PolicyFeature(types.FeatureType.ACTION, (len(blueprint.names),))
    return {
        "input_features": inputs,
        "output_features": {"action": action},
        "pretrained_backbone_weights": None,
        "device": "cpu",
    }
