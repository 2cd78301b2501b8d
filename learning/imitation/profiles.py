"""The sizes of the networks and of their training: small ones, and those of the three studies."""

from dataclasses import dataclass, field, replace
from typing import Any, Literal

from assets.errors import InputError
from learning.imitation.config import ImitationConfig, Model


@dataclass(frozen=True, kw_only=True)
class Profile:
    frames: int
    """Observations that the network sees. The light encoder takes the last one's pictures alone."""
    horizon: int
    """Actions that it predicts."""
    execute: int
    """How many of those are carried out."""
    rate: float = 10.0
    """Of those frames and actions [Hz]. A faster task gets actions interpolated between them."""
    encoder: Literal["light", "plain", "resnet18"]
    longest_side: int | None = None
    """Pictures are shrunk by a whole factor to at most this [px]."""
    crop: tuple[float, float] = (1.0, 1.0)
    """Shares of a picture's height and width that are kept: in training, at a random place."""
    relative: bool = False
    """Whether the arm's targets are predicted as offsets from where it is."""
    loss: Literal["l1", "l2"] = "l1"
    lerobot: dict[str, Any] = field(default_factory=dict)
    """Fields of LeRobot's configuration of the model."""
    steps: int
    batch: int
    learning_rate: float
    weight_decay: float = 0.01


_SMALL: dict[str, Any] = {
    "encoder": "light",
    "longest_side": 96,
    "relative": True,
    "steps": 5000,
    "batch": 64,
    "learning_rate": 2e-3,
}
SMALL: dict[Model, Profile] = {
    "act": Profile(
        frames=4,
        horizon=8,
        execute=4,
        lerobot={
            "dim_model": 96,
            "n_heads": 4,
            "dim_feedforward": 256,
            "n_encoder_layers": 1,
            "n_decoder_layers": 1,
            "pre_norm": True,
            "dropout": 0.0,
            "use_vae": False,
        },
        **_SMALL,
    ),
    "diffusion": Profile(
        frames=2,
        horizon=16,
        execute=8,
        lerobot={
            "down_dims": (32,),
            "kernel_size": 3,
            "n_groups": 4,
            "diffusion_step_embed_dim": 32,
            "noise_scheduler_type": "DDIM",
            "num_inference_steps": 3,
            "prediction_type": "sample",
            "clip_sample": False,
        },
        **_SMALL,
    ),
}

PAPER: dict[tuple[str, Model], Profile] = {
    ("HangerInsertControl-v0", "act"): Profile(
        frames=4,
        horizon=8,
        execute=8,
        encoder="plain",
        lerobot={"dim_feedforward": 2048, "n_decoder_layers": 7, "use_vae": False},
        steps=40_000,
        batch=256,
        learning_rate=2e-5,
    ),
    ("HangerInsertControl-v0", "diffusion"): Profile(
        frames=2,
        horizon=16,
        execute=8,
        encoder="plain",
        steps=40_000,
        batch=512,
        learning_rate=1e-4,
    ),
    ("HangerInsertAir-v0", "diffusion"): Profile(
        frames=2,
        horizon=16,
        execute=8,
        encoder="resnet18",
        crop=(1.0, 0.9),
        loss="l2",
        lerobot={
            "down_dims": (256, 512, 1024),
            "kernel_size": 3,
            "noise_scheduler_type": "DDIM",
            "num_inference_steps": 16,
        },
        steps=100_000,
        batch=32,
        learning_rate=1e-4,
        weight_decay=1e-6,
    ),
    ("PegInsert-v0", "act"): Profile(
        frames=1,
        horizon=50,
        execute=50,
        rate=30.0,
        encoder="resnet18",
        steps=100_000,
        batch=8,
        learning_rate=1e-5,
        weight_decay=1e-4,
    ),
    ("PegInsert-v0", "diffusion"): Profile(
        frames=2,
        horizon=16,
        execute=8,
        encoder="resnet18",
        loss="l2",
        steps=40_000,
        batch=32,
        learning_rate=1e-4,
        weight_decay=1e-6,
    ),
}


def choose_profile(config: ImitationConfig, env: str) -> Profile:
    if config.profile == "small":
        return SMALL[config.model]
    if (env, config.model) not in PAPER:
        published = ", ".join(env for env, model in PAPER if model == config.model)
        raise InputError(
            f"No study trains {config.model} on {env}, only on {published}. Use --profile small."
        )
    return PAPER[env, config.model]


def overridden(profile: Profile, config: ImitationConfig) -> Profile:
    """With the values that the command line sets."""
    values = {
        name: getattr(config, name) for name in ("steps", "batch", "learning_rate", "execute")
    }
    return replace(profile, **{name: value for name, value in values.items() if value is not None})
