"""Stored episodes of `HangerInsert-v0`, as the learners of its primitives take them."""

import hashlib
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from assets.errors import InputError
from sim.task.primitives import PrimitivesName
from sim.task.store import KEY, EpisodeStore

_NEEDED = {"height", "masks", "collar", "actions", "split", "garment", "primitives"}


@dataclass(frozen=True, eq=False)
class StoredEpisodes:
    """Some of the episodes of a store."""

    store: EpisodeStore
    keys: frozenset[int]
    fingerprint: str
    """Identifies them wherever the store is."""


def choose_episodes(
    folder: Path, primitives: PrimitivesName, count: int | None, held_out: Collection[str] = ()
) -> StoredEpisodes:
    """The first `count` episodes, or all, that are on neither test garments nor `held_out` ones.

    `folder` is a run of `sim.generate`, or a store.
    """
    store = EpisodeStore.find(folder)
    if not store.layout().keys() >= _NEEDED:
        raise InputError(
            f"{folder} has no episodes of HangerInsert-v0. Make some with python -m sim.generate."
        )
    labels = store.scalars()
    if others := set(labels["primitives"]) - {primitives}:
        raise InputError(
            f"{folder} has episodes with the {others.pop()} primitives, and the training is for "
            f"the {primitives} ones. Give the same --primitives to both commands."
        )
    usable = (labels["split"] != "test") & ~np.isin(labels["garment"], list(held_out))
    if usable.sum() < (count or 1):
        raise InputError(
            f"{folder} has {usable.sum()} episodes on garments that may be trained on, and "
            f"{count or 'some'} are needed. Make more, or ask for fewer: the default is all."
        )
    keys = labels[KEY][usable][:count]
    actions = store.read(["actions"])["actions"].combine_chunks().to_numpy_ndarray()
    digest = hashlib.sha256(np.nan_to_num(actions[usable][:count]).tobytes())
    return StoredEpisodes(store, frozenset(keys.tolist()), digest.hexdigest()[:16])
