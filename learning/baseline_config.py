"""Settings that the IL and SAC baselines share. Importing them is quick, as --help needs."""

import math
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from assets.errors import InputError, require_at_least, require_choice
from sim.device import DeviceName
from sim.task.primitives import PrimitivesName


@dataclass(frozen=True, kw_only=True)
class Budget:
    episodes: int
    steps: int
    batch: int
    learning_rate: float


@dataclass(frozen=True, kw_only=True)
class BaselineConfig:
    out: Path
    """The run folder."""
    seed: int = 0
    """Decides the episodes and the training."""
    profile: Literal["small", "paper"] = "small"
    """small learns in minutes on two cores; paper has RoboHanger's sizes, and needs a GPU."""
    data: Path | None = None
    """A run of sim.generate, whose test garments are left out. Default: play the heuristic."""
    episodes: int | None = None
    """How many to learn from. Default: all of --data, or else the profile's."""
    steps: int | None = None
    """Updates of the weights. Default: the profile's."""
    batch: int | None = None
    """Samples of each primitive in an update. Default: the profile's."""
    learning_rate: float | None = None
    """Default: the profile's."""
    primitives: PrimitivesName = "improved"
    """Ours, or RoboHanger's as published."""
    device: DeviceName = "auto"
    """Where to compute. auto takes CUDA where there is one, and the CPU otherwise."""
    threads: int | None = None
    """CPU threads. Default: one for each core."""

    def __post_init__(self) -> None:
        require_at_least(self, seed=0, episodes=1, steps=1, batch=2)
        require_choice("profile", self.profile, ("small", "paper"))
        if self.learning_rate is not None and not 0.0 < self.learning_rate < math.inf:
            raise InputError(f"learning_rate must be above 0 and finite, got {self.learning_rate}.")

    def over(self, profile: Budget) -> Budget:
        """The profile's budget, with the values that are set here."""
        values = {name: getattr(self, name) for name in vars(profile)}
        return replace(profile, **{name: value for name, value in values.items() if value})
