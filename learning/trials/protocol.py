"""What is declared before the first trial, the schedule that follows, and what plays it."""

import math
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from assets.errors import InputError, require_at_least

DEFAULT_THRESHOLD = 0.1


@dataclass(frozen=True)
class Trial:
    number: int
    """Its place in the schedule. It counts from 0, as do the next two."""
    block: int
    pair: int
    """Trials of one pair begin from the same start, one for each policy."""
    policy: str


@dataclass(frozen=True, kw_only=True)
class TrialProtocol:
    """Fixed before the first trial: a run refuses to resume with another."""

    blocks: int = 5
    """How many."""
    trials_per_block: int = 6
    """Of each policy."""
    timeout: float | None = None
    """A trial that takes longer has failed [s]. Default: the task's own limit."""
    threshold: float = DEFAULT_THRESHOLD
    """The smallest difference in success that matters in practice; 0.1 is ten points."""
    max_temperature: float = 50.0
    """A block waits until no motor is hotter [degrees C]."""
    sitting_break: float = 3600.0
    """On hardware, a longer pause begins a new sitting, which is analysed apart [s]."""

    def __post_init__(self) -> None:
        require_at_least(self, blocks=1, trials_per_block=1)
        check_threshold(self.threshold)
        for name in ("timeout", "max_temperature", "sitting_break"):
            if (value := getattr(self, name)) is not None and not 0 < value < math.inf:
                raise InputError(f"{name} must be positive and finite, got {value}.")

    @property
    def pairs(self) -> int:
        return self.blocks * self.trials_per_block

    def schedule(self, policies: Sequence[str]) -> list[Trial]:
        """The policies take turns. Which goes first moves on with each pair and each block."""
        if len({name_key(name) for name in policies} - {""}) < max(len(policies), 2):
            raise InputError(
                f"Trials need two or more policies with different names, got {list(policies)}."
            )
        trials: list[Trial] = []
        for pair in range(self.pairs):
            block, slot = divmod(pair, self.trials_per_block)
            for turn in range(len(policies)):
                policy = policies[(block + slot + turn) % len(policies)]
                trials.append(Trial(len(trials), block, pair, policy))
        return trials


class Rig(Protocol):
    """A cell with its policies and its starts."""

    policies: Sequence[str]
    """The first is the baseline."""
    simulated: bool
    """A simulation does not change between invocations, so all its trials are one sitting."""

    def temperatures(self) -> Mapping[str, float]:
        """Of each motor that reports one [degrees C]."""

    def rest(self, seconds: float) -> None:
        """Let the motors cool."""

    def play(
        self, trials: Sequence[Trial], timeout: float | None
    ) -> Iterator[tuple[Trial, dict[str, Any]]]:
        """Yield each trial as it ends, with a row for the episode store.

        A row has at least `success` and `failure`: the phase that failed, or an empty string.
        """


def check_threshold(threshold: float) -> None:
    if not 0 < threshold < 1:
        raise InputError(f"threshold is a share between 0 and 1, such as 0.1; got {threshold}.")


def name_key(name: str) -> str:
    """Names that differ only in letter case, spacing or a full stop are the same."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split()).rstrip(".")
