"""Settings of the benchmark. Importing them is quick, as --help needs."""

from dataclasses import dataclass, replace
from typing import Literal

from assets.errors import InputError, require_at_least
from benchmarks.studies.study import StudyConfig
from sim.device import DeviceName

ROWS = (
    *("random", "fixed", "heuristic", "pretrained", "pretrained-ur5e", "il", "sac"),
    *("crossbar", "open", "value-maps", "rough", "unseen", "no-online", "no-neckline"),
    *("act", "diffusion"),
)


@dataclass(frozen=True, kw_only=True)
class Amounts:
    episodes: int
    """That each learner of the primitives gets."""
    demonstrations: int
    """Attempts, from whose successes ACT and Diffusion Policy learn."""
    imitation_steps: int | None
    """Of each of those two. None takes their own profile's."""
    steps: int
    """Of the value maps in all, as are the next four."""
    batch: int
    rounds: int
    online_episode_share: float
    online_step_share: float

    @property
    def round_episodes(self) -> int:
        return max(1, round(self.episodes * self.online_episode_share / self.rounds))

    @property
    def round_steps(self) -> int:
        return max(1, round(self.steps * self.online_step_share / self.rounds))


_AMOUNTS = {
    "small": Amounts(
        episodes=324,
        demonstrations=324,
        imitation_steps=15_000,
        steps=800,
        batch=32,
        rounds=2,
        online_episode_share=1 / 2,
        online_step_share=1 / 2,
    ),
    "paper": Amounts(
        episodes=18_000,
        demonstrations=10_000,
        imitation_steps=None,
        steps=2000,
        batch=64,
        rounds=5,
        online_episode_share=1 / 3,
        online_step_share=1 / 4,
    ),
}


@dataclass(frozen=True, kw_only=True)
class RoboHangerConfig(StudyConfig):
    """Train what is missing, and build RoboHanger's tables. Repeat it to resume."""

    seed: int = 0
    """Decides the episodes and the training. The garments stay the same."""
    profile: Literal["small", "paper"] = "small"
    """small takes hours on two cores. paper has RoboHanger's amounts, and needs a GPU."""
    episodes: int = 240
    """Test episodes in each row. Raising it later adds to the same run."""
    only: tuple[str, ...] = ROWS
    """The rows to make."""
    training_episodes: int | None = None
    """For each of IL, SAC and the value maps. Default: the profile's."""
    demonstrations: int | None = None
    """For ACT and Diffusion Policy. Default: the profile's."""
    steps: int | None = None
    """Updates for every method. Default: each one's own in the profile."""
    edge_length: float = 0.02
    """Resolution of the garments [m]."""
    device: DeviceName = "auto"
    """Where to compute. auto takes CUDA where there is one, and the CPU otherwise."""
    threads: int | None = None
    """CPU threads. Default: one for each core."""

    def __post_init__(self) -> None:
        super().__post_init__()
        enough = _AMOUNTS[self.profile].rounds + 1
        require_at_least(self, seed=0, episodes=1, demonstrations=1)
        require_at_least(self, training_episodes=enough, steps=enough)
        if not self.only or not set(self.only) <= set(ROWS):
            raise InputError(f"No rows {list(self.only)}. Choose from: {', '.join(ROWS)}.")
        if self.publish and set(self.only) != set(ROWS):
            raise InputError("The published tables have every row. Leave --only out.")

    @property
    def amounts(self) -> Amounts:
        profile = _AMOUNTS[self.profile]
        return replace(
            profile,
            episodes=self.training_episodes or profile.episodes,
            demonstrations=self.demonstrations or profile.demonstrations,
            imitation_steps=self.steps or profile.imitation_steps,
            steps=self.steps or profile.steps,
        )
