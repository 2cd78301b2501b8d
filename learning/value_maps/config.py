"""Settings of value-map training. Importing them is quick, as --help needs."""

import math
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Literal

from assets.errors import InputError, require_at_least
from sim.device import DeviceName
from sim.scene_config import USER_START_CACHE, SceneConfig, Split, Start
from sim.task.primitives import PrimitivesName

_OFFLINE_EPISODES = 480
_OF_THE_SCENE = {each.name for each in fields(SceneConfig)}


@dataclass(frozen=True, kw_only=True)
class LossWeights:
    """Additions to RoboHanger's losses, each from 0 to 1. All at 0 give the published ones."""

    pessimism: float = 0.3
    """Weight with which every point in a box counts as failed, so that untried ones stay low."""
    hindsight: float = 0.5
    """Share of a first map's label that is the outcome, and not the second map's verdict."""
    foresight: float = 0.5
    """Share of an insertion's label that is earned only if the garment is hung in the end."""

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if not 0.0 <= value <= 1.0:
                raise InputError(f"loss.{name} must be from 0 to 1, got {value}.")


@dataclass(frozen=True, kw_only=True)
class ValueMapsConfig:
    """Train RoboHanger's policy from nothing, offline and then online. Repeat it to resume."""

    out: Path = Path("runs/value-maps")
    """The run folder."""
    seed: int = 0
    """Decides the episodes and the training. The garments stay the same."""
    garments: int = 144
    """How many procedural garments there are. A tenth of the training split is for validation."""
    garment_dir: Path | None = None
    """A folder of two or more of your own garments, which are used instead, and split likewise."""
    start: Literal["both", "paper", "wide"] = "both"
    """The start states; both gives each half of the episodes."""
    hanger_split: Split | None = None
    """Which hangers to use. Default: the train split on the paper's start, and all on the wide."""
    hanger: Path | None = None
    """Your own hanger mesh, which is used instead."""
    density: float | None = None
    """The fabric's mass per area [kg/m^2]. By default each episode draws it, and the next two."""
    stretch_stiffness: float | None = None
    """The fabric's tension per unit strain [N/m]."""
    bending_stiffness: float | None = None
    """The fabric's flexural rigidity [N m]."""
    primitives: PrimitivesName = "improved"
    """Ours, or RoboHanger's as published."""
    edge_length: float = 0.02
    """Resolution of the garments [m]."""
    offline_episodes: int | None = None
    """Episodes to learn from before the rounds. Default: all of --data, or 480 of the heuristic."""
    data: Path | None = None
    """A run of sim.generate to take them from. The rounds and the validation do not take over its
    garments or fabric: give those here too."""
    mistakes: float = 0.35
    """How often the heuristic gets a point wrong on purpose, so that the data has failures."""
    offline_steps: int = 1500
    """Updates of the weights on those episodes."""
    rounds: int = 2
    """Online rounds. Raising it later adds to the same run."""
    round_episodes: int = 240
    """Episodes that the policy plays in each."""
    temperature: float = 0.25
    """Of the softmax from which it draws its points in them; 0 takes the best."""
    round_steps: int = 400
    """Updates after each round, on all episodes so far."""
    branches: int = 2
    """Training episodes from each start state."""
    validation_episodes: int = 96
    """Played after the offline phase and each round."""
    keep: Literal["best", "last"] = "best"
    """Whose weights are kept: the phase that hangs the most of those, or the last one."""
    batch: int = 32
    """Samples of each primitive in an update."""
    learning_rate: float = 3e-3
    """At its peak."""
    neckline: bool = True
    """Whether the networks see the neckline mask."""
    loss: LossWeights = field(default_factory=LossWeights)
    start_cache: Path | None = USER_START_CACHE
    """A folder that keeps up to 1 GiB of settled start states, or None."""
    device: DeviceName = "auto"
    """Where to compute. auto takes CUDA where there is one, and the CPU otherwise."""
    threads: int | None = None
    """CPU threads. Default: one for each core."""
    ray: str | None = None
    """Play the episodes on a Ray cluster: local, auto or HOST:PORT. It gets a worker for each GPU,
    or for every --threads cores."""

    def __post_init__(self) -> None:
        if self.offline_episodes is None and self.data is None:
            object.__setattr__(self, "offline_episodes", _OFFLINE_EPISODES)
        require_at_least(self, seed=0, garments=2, rounds=0, batch=2)
        require_at_least(self, offline_steps=1, round_steps=1, branches=1)
        episodes = ("offline_episodes", "round_episodes", "validation_episodes")
        require_at_least(self, **dict.fromkeys(episodes, len(self.starts)))
        if not 0.0 <= self.mistakes <= 1.0:
            raise InputError(f"mistakes is a probability from 0 to 1, got {self.mistakes}.")
        if not (0.0 < self.learning_rate < math.inf and 0.0 <= self.temperature < math.inf):
            raise InputError("learning_rate must be above 0, temperature at least 0, both finite.")
        for start in self.starts:
            self.scene(start)

    @property
    def starts(self) -> tuple[Start, ...]:
        return ("paper", "wide") if self.start == "both" else (self.start,)

    def scene(self, start: Start) -> SceneConfig:
        """With every setting that it has under the same name."""
        shared = {name: value for name, value in vars(self).items() if name in _OF_THE_SCENE}
        shared |= {"split": "train", "start": start}
        return SceneConfig(**shared)
