"""Streams rows into a new store, a shard at a time, and resumes where it stopped."""

import hashlib
from collections.abc import Callable, Collection, Iterable, Mapping
from typing import Any

import numpy as np

from assets.errors import InputError
from learning.dataset.config import NewStoreConfig
from learning.dataset.description import describe
from sim.runs.folder import RunFolder
from sim.runs.progress import show_progress
from sim.task.frames import Frames
from sim.task.playing import Row
from sim.task.store import EpisodeStore

_SHARD_BYTES = 16 * 2**20
_MOST_SHARD_ROWS = 1024


def write_dataset(
    config: NewStoreConfig,
    rows_without: Callable[[Collection[int]], Iterable[Row]],
    count: int,
    identity: Mapping[str, Any],
) -> dict[str, Any]:
    """Write the `count` episodes that `rows_without` gives when told which to skip; summarise."""
    with RunFolder.open(config.out, config, may_differ=("seed",), identity=identity) as run:
        store = EpisodeStore(config.store or run.path / "episodes")
        finished = store.finished_episodes()
        if not run.read_summary():
            if finished:
                raise InputError(f"{store.location} has episodes already. Choose another --store.")
            run.write_summary({"episodes": 0})  # From here on, what the store holds is this run's.
        with show_progress("episodes", count, done=len(finished)) as advance:
            append_in_shards(store, rows_without(finished), advance)
        summary, blocks = describe(store)
        run.write_summary(summary)
        report = run.write_report("Dataset", blocks, subtitle=store.location)
    print(f"{summary['episodes']} episodes in {store.location}\nReport: {report}")
    return summary


def append_in_shards(
    store: EpisodeStore, rows: Iterable[Row], advance: Callable[[int], None] = lambda _: None
) -> None:
    shard, size = [], 0
    for row in rows:
        shard.append(row)
        size += sum(
            np.asarray(value.values if isinstance(value, Frames) else value).nbytes
            for value in row.values()
        )
        if size >= _SHARD_BYTES or len(shard) == _MOST_SHARD_ROWS:
            store.append(shard)
            advance(len(shard))
            shard, size = [], 0
    store.append(shard)
    advance(len(shard))


def fingerprint(store: EpisodeStore) -> str:
    """Changes when episodes come or go, which would make a resumed copy a mixture."""
    digest = hashlib.sha256()
    for name, values in store.scalars().items():
        digest.update(name.encode() + repr(values.tolist()).encode())
    return digest.hexdigest()[:16]
