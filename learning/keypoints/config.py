"""Settings of keypoint training. Importing them is quick, as --help needs."""

import math
from dataclasses import dataclass
from pathlib import Path

from assets.errors import InputError, require_at_least
from sim.device import DeviceName


@dataclass(frozen=True, kw_only=True)
class KeypointsConfig:
    """Train the network that finds a hanger's grasp point and tips. Repeat it to resume."""

    out: Path = Path("runs/keypoints")
    """The run folder."""
    seed: int = 0
    """Decides the hangers, their views and the training."""
    hangers: int = 1000
    """Procedural hangers. A tenth is kept for validation and another for the test."""
    views: int = 20
    """Point clouds of each hanger: half on the table under the head camera, half in the air."""
    steps: int = 12_000
    """Updates of the weights."""
    batch: int = 32
    """Point clouds in each update."""
    learning_rate: float = 4e-3
    """At its peak."""
    validate_every: int = 1000
    """Steps between validations. The weights that do best in one are kept."""
    device: DeviceName = "auto"
    """Where to compute. auto takes CUDA where there is one, and the CPU otherwise."""
    threads: int | None = None
    """CPU threads. Default: one for each core."""

    def __post_init__(self) -> None:
        require_at_least(self, seed=0, hangers=10, views=2, steps=1, batch=2, validate_every=1)
        if not 0.0 < self.learning_rate < math.inf:
            raise InputError(f"learning_rate must be above 0 and finite, got {self.learning_rate}.")

    def split(self) -> tuple[range, range, range]:
        """Indices of the training, validation and test hangers."""
        everything, tenth = range(self.hangers), self.hangers // 10
        return everything[: -2 * tenth], everything[-2 * tenth : -tenth], everything[-tenth:]
