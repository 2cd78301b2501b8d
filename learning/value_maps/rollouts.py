"""The episodes of a training run, on its training and its validation garments."""

from collections.abc import Callable, Iterator, Sequence
from itertools import batched, islice
from pathlib import Path

import numpy as np

from learning.stored_episodes import StoredEpisodes, choose_episodes
from learning.value_maps.config import ValueMapsConfig
from learning.value_maps.policy import ValueMapPolicy
from sim.cluster import Cluster
from sim.experts import Policy, scripted_policy
from sim.runs.episodes import fill_store
from sim.table.collection import Collector, Row, default_batch
from sim.table.plan import EpisodePlan
from sim.task.store import EpisodeStore
from sim.wardrobe import Wardrobe

_VALIDATION_EVERY = 10
_ROWS_PER_SHARD = 128


def blind_to_the_cell(policy: ValueMapPolicy, temperature: float = 0.0) -> Policy:
    """The policy as a `Collector` calls it."""
    return lambda _cell, observations, _envs, rngs: policy(observations, rngs, temperature)


def is_for_validation(garment_number: int) -> bool:
    """By a garment's place in the training split."""
    return garment_number % _VALIDATION_EVERY == 1


def stored_offline_episodes(config: ValueMapsConfig) -> StoredEpisodes | None:
    """Those of `config.data`, if any is given, without the validation garments."""
    if config.data is None:
        return None
    wardrobe = Wardrobe(config.scene(config.starts[0]))
    numbers = filter(is_for_validation, range(len(wardrobe)))
    held_out = [wardrobe.garment(number)[0].name for number in numbers]
    return choose_episodes(config.data, config.primitives, config.offline_episodes, held_out)


class Rollouts:
    """Fills one store for each phase and kind of start. Phase 0 is offline, the others online."""

    def __init__(
        self,
        config: ValueMapsConfig,
        folder: Path,
        offline: StoredEpisodes | None,
        on_batch: Callable[[list[Row]], None],
        cluster: Cluster | None = None,
    ) -> None:
        self._config, self._folder, self._on_batch = config, folder, on_batch
        self._offline = offline
        most = max(config.offline_episodes, config.round_episodes, config.validation_episodes)
        batch = min(default_batch(config.edge_length), self._shares(most)[0])
        self._collectors = [
            Collector(Wardrobe(config.scene(start)), batch, cluster=cluster)
            for start in config.starts
        ]

    def stores(self, purpose: str, phase: int) -> list[EpisodeStore]:
        folder = self._folder / purpose
        if self._offline is not None and (purpose, phase) == ("episodes", 0):
            return [EpisodeStore(folder / "0-data")]
        return [EpisodeStore(folder / f"{phase}-{start}") for start in self._config.starts]

    def train(self, phase: int, policy: ValueMapPolicy) -> None:
        config = self._config
        if self._offline is not None and phase == 0:
            self._copy(self._offline, *self.stores("episodes", phase))
            return
        player = blind_to_the_cell(policy, config.temperature) if phase else self._heuristic()
        count = config.round_episodes if phase else config.offline_episodes
        self._fill("episodes", phase, player, count, 1 + phase, config.branches)

    def validate(self, phase: int, policy: ValueMapPolicy) -> None:
        """Every phase gets the same start states."""
        count = self._config.validation_episodes
        self._fill("validation", phase, blind_to_the_cell(policy), count, 0, 1)

    def _copy(self, source: StoredEpisodes, store: EpisodeStore) -> None:
        def read(missing: list[int]) -> Iterator[Sequence[Row]]:
            rows = source.store.rows(episodes=set(missing))
            return batched((row | {"validation": False} for row in rows), _ROWS_PER_SHARD)

        fill_store(store, list(source.keys), read, "stored episodes")

    def _heuristic(self) -> Policy:
        return scripted_policy("heuristic", self._config.mistakes)

    def _shares(self, count: int) -> list[int]:
        kinds = len(self._config.starts)
        return [len(range(kind, count, kinds)) for kind in range(kinds)]

    def _fill(
        self, purpose: str, phase: int, policy: Policy, count: int, stream: int, branches: int
    ) -> None:
        parts = zip(self._collectors, self.stores(purpose, phase), self._shares(count), strict=True)
        for kind, (collector, store, share) in enumerate(parts):
            rng = np.random.default_rng([self._config.seed, stream, kind])
            plan = EpisodePlan(collector.cell.wardrobe, int(rng.integers(2**63)), 1, branches)
            episodes = islice(_episodes(plan, purpose == "validation", rng), share)
            label = f"{purpose} {store.folder.name}"
            collector.fill(store, plan, policy, episodes, label=label, edit=self._mark)

    def _mark(self, rows: list[Row]) -> None:
        for row in rows:
            row["validation"] = is_for_validation(row["garment_number"])
        self._on_batch(rows)


def _episodes(plan: EpisodePlan, validation: bool, rng: np.random.Generator) -> Iterator[int]:
    """Endless episodes that go through the garments of one purpose, from a random one on."""
    episode = int(rng.integers(len(plan.wardrobe))) * plan.branches
    while True:
        if is_for_validation(plan.garment(episode)) == validation:
            yield episode
        episode += 1
