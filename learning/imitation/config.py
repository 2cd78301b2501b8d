"""Settings of ACT and Diffusion Policy training. Importing them is quick, as --help needs."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar, Literal, get_args

from assets.errors import InputError, require_at_least, require_choice
from sim.device import DeviceName

CHECKPOINT_NAME, CHECKPOINT_KIND = "policy.safetensors", "chunk policy"

Model = Literal["act", "diffusion"]
Route = Literal[
    "direct", "winsorised", "temporal", "film", "soft-sensor", "pretrained", "auxiliary"
]
ON_A_BASE = ("film", "soft-sensor")
BLIND = ("soft-sensor", "pretrained", "auxiliary")
"""Routes that use the channel in training alone."""


@dataclass(frozen=True, kw_only=True)
class ImitationConfig:
    model: ClassVar[Model]

    dataset: tuple[str, ...]
    """Run folders with recordings of one control task, from sim.generate or real.teleop."""
    out: Path
    """The run folder."""
    profile: Literal["small", "paper"] = "small"
    """small learns on two cores. paper has the sizes of the task's study, and needs a GPU."""
    channel: str | None = None
    """An extra sensor channel to learn from, such as infrared or current."""
    route: Route = "direct"
    """How the channel is used. docs/imitation.md explains each."""
    base: Path | None = None
    """The run whose frozen policy the routes film and soft-sensor build on."""
    failures: bool = False
    """Learn from failed episodes too."""
    validation: float = 0.05
    """Share of the episodes that are only used to measure the error."""
    steps: int | None = None
    """Updates of the weights. By default this and the next three are the profile's."""
    batch: int | None = None
    """Samples in each update."""
    learning_rate: float | None = None
    """At its peak."""
    execute: int | None = None
    """How many actions of a chunk are carried out before the next is planned."""
    seed: int = 0
    """Decides the first weights, the validation episodes and the batches."""
    device: DeviceName = "auto"
    """Where to compute. auto takes CUDA where there is one, and the CPU otherwise."""
    threads: int | None = None
    """CPU threads. Default: one for each core."""

    def __post_init__(self) -> None:
        require_at_least(self, seed=0, steps=1, batch=2, execute=1)
        folders = [self.dataset] if isinstance(self.dataset, str | Path) else self.dataset
        object.__setattr__(self, "dataset", tuple(map(str, folders)))
        if not self.dataset:
            raise InputError("Give --dataset at least one folder.")
        require_choice("profile", self.profile, ("small", "paper"))
        require_choice("route", self.route, get_args(Route))
        if self.learning_rate is not None and not 0.0 < self.learning_rate < math.inf:
            raise InputError(f"learning_rate must be above 0 and finite, got {self.learning_rate}.")
        if not 0.0 <= self.validation <= 0.5:
            raise InputError(f"validation is a share from 0 to 0.5, got {self.validation}.")
        if self.channel is None and self.route != "direct":
            raise InputError(f"The route {self.route} needs a --channel, such as current.")
        if (self.route in ON_A_BASE) != (self.base is not None):
            raise InputError("The routes film and soft-sensor, and only those, need a --base run.")
        if self.route == "film" and self.model != "diffusion":
            raise InputError("The route film modulates a U-Net. Train diffusion, not act.")


@dataclass(frozen=True, kw_only=True)
class ActConfig(ImitationConfig):
    """Train ACT on demonstrations of a control task. Repeat it to resume."""

    model: ClassVar[Model] = "act"
    out: Path = Path("runs/act")
    """The run folder."""


@dataclass(frozen=True, kw_only=True)
class DiffusionConfig(ImitationConfig):
    """Train a Diffusion Policy on demonstrations of a control task. Repeat it to resume."""

    model: ClassVar[Model] = "diffusion"
    out: Path = Path("runs/diffusion")
    """The run folder."""
