"""The episodes of a training run, on its training and its validation garments."""

import json
import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import batched, islice
from pathlib import Path
from typing import Any, Self

import numpy as np

from assets.errors import InputError
from learning.stored_episodes import StoredEpisodes, choose_episodes
from learning.value_maps.config import ValueMapsConfig
from learning.value_maps.policy import ValueMapPolicy
from sim.cluster import Cluster
from sim.experts import Policy, scripted_policy
from sim.runs.episodes import fill_store
from sim.scene_config import SceneConfig
from sim.table.collection import Collector, Row, default_batch
from sim.table.plan import EpisodePlan
from sim.task.store import EpisodeStore
from sim.wardrobe import Wardrobe

_VALIDATION_EVERY = 10
_ROWS_PER_SHARD = 128
_OF_THE_USER = ("garment_dir", "hanger", "density", "stretch_stiffness", "bending_stiffness")


def blind_to_the_cell(policy: ValueMapPolicy, temperature: float = 0.0) -> Policy:
    """The policy as a `Collector` calls it."""
    return lambda _cell, observations, _envs, rngs: policy(observations, rngs, temperature)


def is_for_validation(garment_number: int) -> bool:
    """By a garment's place in the training split."""
    return garment_number % _VALIDATION_EVERY == 1


@dataclass(frozen=True, eq=False)
class Sources:
    """What a run's episodes are made from."""

    wardrobes: list[Wardrobe]
    """One for each kind of start."""
    offline: StoredEpisodes | None
    """Those of `config.data`, if any is given, without the validation garments."""
    offline_episodes: int
    """How many are stored, or are to be played."""

    @classmethod
    def open(cls, config: ValueMapsConfig) -> Self:
        wardrobes = [Wardrobe(config.scene(start)) for start in config.starts]
        if not (numbers := list(filter(is_for_validation, range(len(wardrobes[0]))))):
            raise InputError(
                f"{config.garment_dir} has one garment, and validation needs another. Add one, "
                "if need be a copy under another name."
            )
        if config.data is None:
            return cls(wardrobes, None, config.offline_episodes or 0)
        held_out = [wardrobes[0].garment(number)[0].name for number in numbers]
        stored = choose_episodes(config.data, config.primitives, config.offline_episodes, held_out)
        _warn_of_another_scene(config.data.expanduser(), wardrobes[0].config)
        return cls(wardrobes, stored, len(stored.keys))

    def fingerprints(self) -> dict[str, str]:
        """Of the user's meshes and episodes, wherever they are."""
        data = {"the data": self.offline.fingerprint} if self.offline else {}
        return self.wardrobes[0].fingerprints() | data


class Rollouts:
    """Fills one store for each phase and kind of start. Phase 0 is offline, the others online."""

    def __init__(
        self,
        config: ValueMapsConfig,
        folder: Path,
        sources: Sources,
        on_batch: Callable[[list[Row]], None],
        cluster: Cluster | None = None,
    ) -> None:
        self._config, self._folder, self._on_batch = config, folder, on_batch
        self._offline, self._offline_episodes = sources.offline, sources.offline_episodes
        most = max(self._offline_episodes, config.round_episodes, config.validation_episodes)
        batch = min(default_batch(config.edge_length), self._shares(most)[0])
        self._collectors = [Collector(each, batch, cluster=cluster) for each in sources.wardrobes]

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
        count = config.round_episodes if phase else self._offline_episodes
        self._fill("episodes", phase, player, count, 1 + phase, config.branches)

    def validate(self, phase: int, policy: ValueMapPolicy) -> None:
        """Every phase gets the same start states."""
        count = self._config.validation_episodes
        self._fill("validation", phase, blind_to_the_cell(policy), count, 0, 1)

    def _copy(self, source: StoredEpisodes, store: EpisodeStore) -> None:
        def read(missing: list[int]) -> Iterator[Sequence[Row]]:
            rows = source.store.rows(episodes=set(missing))
            return batched(
                (row | {"validation": False} for row in rows), _ROWS_PER_SHARD, strict=False
            )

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


def _warn_of_another_scene(data: Path, scene: SceneConfig) -> None:
    """It may be meant, to start from other garments' episodes."""
    made: dict[str, Any] = {}
    with suppress(OSError, ValueError, KeyError):  # A bare store does not say.
        made = json.loads((data / "config.json").read_bytes())["config"]
    if flags := [
        f"--{name.replace('_', '-')} {made[name]}"
        for name in _OF_THE_USER
        if made.get(name) is not None and getattr(scene, name) is None
    ]:
        logging.getLogger(__name__).warning(
            "%s was made with %s. Give that here too, or the rounds and the validation are played "
            "without it.",
            data,
            " ".join(flags),
        )


def _episodes(plan: EpisodePlan, validation: bool, rng: np.random.Generator) -> Iterator[int]:
    """Endless episodes that go through the garments of one purpose, from a random one on."""
    episode = int(rng.integers(len(plan.wardrobe))) * plan.branches
    while True:
        if is_for_validation(plan.garment(episode)) == validation:
            yield episode
        episode += 1
