"""Merges, filters and deletes episodes, always into a new store."""

from collections.abc import Collection, Iterator, Sequence
from typing import Any

import numpy as np

from assets.errors import InputError
from learning.dataset.config import DeleteConfig, FilterConfig, MergeConfig
from learning.dataset.selection import meeting, numbered
from learning.dataset.writing import fingerprint, write_dataset
from sim.control.scenes import PRIMITIVES_ENV
from sim.task.columns import KEY, differences
from sim.task.playing import Row
from sim.task.store import EpisodeStore

_OF_THE_TASK = ("env", "rate", "primitives")
_ORIGIN = ("source", "source_episode")


def merge(config: MergeConfig) -> dict[str, Any]:
    stores = [EpisodeStore.find(dataset) for dataset in config.datasets]
    columns = _kept_columns(stores, config.drop)
    _require_alike(stores, {*config.drop, *_ORIGIN})

    def rows_without(finished: Collection[int]) -> Iterator[Row]:
        first_episode = first_state = 0
        for store, kept in zip(stores, columns, strict=True):
            labels = store.scalars()
            # In HangerInsert-v0, `state` numbers the start that some episodes share.
            has_starts = "state" in labels and "state" in kept
            for row in store.rows(kept):
                episode = first_episode + int(np.searchsorted(labels[KEY], row[KEY]))
                if episode not in finished:
                    origin = dict(zip(_ORIGIN, (store.location, row[KEY]), strict=True))
                    start = {"state": first_state + row["state"]} if has_starts else {}
                    yield origin | row | start | {KEY: episode}
            first_episode += len(labels[KEY])
            first_state += int(labels["state"].max()) + 1 if has_starts else 0

    count = sum(len(store.finished_episodes()) for store in stores)
    return write_dataset(config, rows_without, count, {"the datasets": [*map(fingerprint, stores)]})


def filter_episodes(config: FilterConfig) -> dict[str, Any]:
    store = EpisodeStore.find(config.dataset)
    labels = store.scalars()
    return _copy(config, store, labels[KEY][meeting(labels, config.where)], config.drop)


def delete_episodes(config: DeleteConfig) -> dict[str, Any]:
    store = EpisodeStore.find(config.dataset)
    episodes = np.array(sorted(store.finished_episodes()))
    return _copy(config, store, episodes[~numbered(episodes, config.episodes)], ())


def _copy(
    config: FilterConfig | DeleteConfig, store: EpisodeStore, kept: np.ndarray, drop: Sequence[str]
) -> dict[str, Any]:
    if not len(kept):
        raise InputError(f"No episode of {config.dataset} would be left. Nothing was written.")
    [columns] = _kept_columns([store], drop)

    def rows_without(finished: Collection[int]) -> Iterator[Row]:
        return store.rows(columns, set(kept.tolist()).difference(finished))

    return write_dataset(config, rows_without, len(kept), {"the dataset": fingerprint(store)})


def _kept_columns(stores: Sequence[EpisodeStore], drop: Sequence[str]) -> list[list[str]]:
    known = dict.fromkeys(name for store in stores for name in store.layout() if name != KEY)
    if unknown := [name for name in drop if name not in known]:
        raise InputError(f"Cannot drop {unknown[0]!r}. Choose from: {', '.join(known)}.")
    return [[name for name in store.layout() if name not in drop] for store in stores]


def _task_setting(store: EpisodeStore, name: str) -> Any:
    if name in store.layout():
        return next(store.rows([name]))[name]
    return PRIMITIVES_ENV if name == "env" and "actions" in store.layout() else None


def _require_alike(stores: Sequence[EpisodeStore], exempt: Collection[str]) -> None:
    if len({store.folder.resolve() for store in stores}) < len(stores):
        raise InputError("A dataset is given twice, which would double its episodes.")
    first, *others = stores
    for store in others:
        for name in _OF_THE_TASK:
            old, new = (_task_setting(each, name) for each in (first, store))
            if None not in (old, new) and old != new:
                raise InputError(
                    f"{name} is {old} in {first.location} and {new} in {store.location}. "
                    "Merge datasets of one task."
                )
        if unlike := list(differences(first.schema(), store.schema(), exempt)):
            name, old, new = unlike[0]
            raise InputError(
                f"Column {name!r} is {old} in {first.location} and {new} in {store.location}. "
                f"Record them alike, or give --drop {' '.join(each[0] for each in unlike)}."
            )
