"""Numbers the episodes of a run, and gives each its garment and seed."""

import os
import zlib
from dataclasses import dataclass
from typing import Any

import numpy as np

from assets.errors import InputError
from sim.wardrobe import Wardrobe

_VALIDATION_EVERY = 10
_MOST_EPISODES = 20_000_000


@dataclass(frozen=True, eq=False)
class EpisodePlan:
    """Numbers the episodes: branches of a start state first, then garments, then repeats."""

    wardrobe: Wardrobe
    seed: int
    repeats: int = 1
    branches: int = 1

    def __post_init__(self) -> None:
        if (episodes := len(self.wardrobe) * self.repeats * self.branches) > _MOST_EPISODES:
            raise InputError(
                f"A run has at most {_MOST_EPISODES:,} episodes, not {episodes:,}. "
                "Make several runs with different seeds."
            )

    def __len__(self) -> int:
        return len(self.wardrobe) * self.repeats * self.branches

    def garment(self, episode: int) -> int:
        return episode // self.branches % len(self.wardrobe)

    def state_seed(self, episode: int) -> int:
        """It depends on the garment's name, and so not on which others there are."""
        name = zlib.crc32(os.fsencode(self.wardrobe.name(self.garment(episode))))
        repeat = episode // self.branches // len(self.wardrobe)
        return int(np.random.default_rng([self.seed, name, repeat]).integers(2**63))

    def labels(self, episode: int) -> dict[str, Any]:
        seed, split = self.state_seed(episode), self.wardrobe.split(self.garment(episode))
        return {
            "episode": episode,
            "state": episode // self.branches,
            "branch": episode % self.branches,
            "seed": seed,
            "garment_number": self.garment(episode),
            "split": split,
            # Decided by the start state, so that its branches stay together.
            "validation": split == "train" and seed % _VALIDATION_EVERY == 0,
        }
