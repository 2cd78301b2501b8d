"""Settings of the IL baseline. Importing them is quick, as --help needs."""

from dataclasses import dataclass
from pathlib import Path

from learning.baseline_config import BaselineConfig, Budget

_BUDGETS = {
    "small": Budget(episodes=324, steps=800, batch=32, learning_rate=3e-3),
    "paper": Budget(episodes=12_000, steps=4000, batch=64, learning_rate=1e-4),
}


@dataclass(frozen=True, kw_only=True)
class IlConfig(BaselineConfig):
    """Train the IL baseline, which imitates the points that succeeded. Repeat it to resume."""

    out: Path = Path("runs/il")
    """The run folder."""

    @property
    def budget(self) -> Budget:
        return self.over(_BUDGETS[self.profile])
