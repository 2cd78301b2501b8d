"""Settings of the SAC baseline. Importing them is quick, as --help needs."""

from dataclasses import dataclass
from pathlib import Path

from assets.errors import InputError
from learning.baseline_config import BaselineConfig, Budget

CHECKPOINT_NAME = "sac.safetensors"

_BUDGETS = {
    "small": Budget(episodes=324, steps=1500, batch=32, learning_rate=1e-3),
    "paper": Budget(episodes=12_000, steps=5000, batch=128, learning_rate=1e-4),
}
_PESSIMISM = {"small": 0.25, "paper": 0.0}


@dataclass(frozen=True, kw_only=True)
class SacConfig(BaselineConfig):
    """Train the SAC baseline on stored episodes. Repeat it to resume."""

    out: Path = Path("runs/sac")
    """The run folder."""
    pessimism: float | None = None
    """Share of a batch that gets random points and no reward, so that the actor is not drawn to
    points that were never tried. Default: the profile's."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if not 0.0 <= self.untried_share < 1.0:
            raise InputError(f"pessimism must be at least 0 and below 1, got {self.pessimism}.")

    @property
    def budget(self) -> Budget:
        return self.over(_BUDGETS[self.profile])

    @property
    def untried_share(self) -> float:
        return _PESSIMISM[self.profile] if self.pessimism is None else self.pessimism
