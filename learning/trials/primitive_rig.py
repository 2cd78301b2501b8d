"""Plays trials of the simulated `HangerInsert-v0`, whose actions are primitives."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from itertools import batched
from typing import TYPE_CHECKING

import numpy as np

from learning.trials.protocol import Trial
from sim.experts import Observations, Policy
from sim.experts.survey import Generators
from sim.table.collection import Collector, Row
from sim.table.plan import EpisodePlan
from sim.task.episodes import failed_phase
from sim.task.pick_up import Detector
from sim.wardrobe import Wardrobe

if TYPE_CHECKING:
    from sim.table.cell import SimulatedWorkcell

_TRIAL_SEEDS = 2**64
"""Added to the seed. Those of training runs are all below it."""


class PrimitiveRig:
    """The pairs take the wardrobe's garments in turn. Up to `batch` trials run side by side."""

    simulated = True

    def __init__(
        self,
        wardrobe: Wardrobe,
        policies: Mapping[str, Policy],
        seed: int,
        batch: int,
        *,
        keypoints: Detector | None = None,
        record: bool = False,
    ) -> None:
        """With `keypoints`, the hanger starts on the table and is picked up."""
        self.policies: Sequence[str] = list(policies)
        self._players, self._record = policies, record
        self._plan = EpisodePlan(wardrobe, _TRIAL_SEEDS + seed)
        self._collector = Collector(wardrobe, batch, keypoints)

    def temperatures(self) -> Mapping[str, float]:
        return {}

    def rest(self, seconds: float) -> None:
        """Its hands have no motors to cool."""

    def play(self, trials: Sequence[Trial], timeout: float | None) -> Iterator[tuple[Trial, Row]]:
        for batch in batched(trials, self._collector.cell.num_envs, strict=False):
            policy = partial(self._act, np.array([each.policy for each in batch]))
            rows = self._collector.collect(self._plan, policy, [trial.pair for trial in batch])
            for trial, row in zip(batch, rows, strict=True):
                kept = {
                    key: value for key, value in row.items() if self._record or not np.ndim(value)
                }
                yield trial, kept | {"failure": failed_phase(row)}

    def _act(
        self,
        playing: np.ndarray,
        cell: SimulatedWorkcell,
        observations: Observations,
        envs: np.ndarray,
        generators: Generators,
    ) -> np.ndarray:
        actions = np.empty((len(envs), 4), np.float32)
        for name, policy in self._players.items():
            if own := np.flatnonzero(playing[envs] == name).tolist():
                seen = {key: values[own] for key, values in observations.items()}
                actions[own] = policy(cell, seen, envs[own], [generators[row] for row in own])
        return actions
