"""Chooses the episodes to learn from, out of stores of control recordings."""

import hashlib
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from assets.errors import InputError
from learning.imitation.blueprint import Blueprint, unnamed
from sim.task.store import EpisodeStore

_TARGETS = ("intended", "action")
"""An expert that disturbs itself also records what it meant to do."""


@dataclass(frozen=True, eq=False)
class Recordings:
    """Some episodes of some stores, all of one task."""

    chosen: list[tuple[EpisodeStore, set[int]]]
    lengths: np.ndarray
    """Steps of each episode, in the order in which `episodes` gives them."""
    numbers: np.ndarray
    """Of each episode in its store, likewise."""
    env: str
    rate: float
    names: list[str]
    shapes: dict[str, list[int]]
    """Of one step of each observation and label."""
    fingerprint: str
    """Of which episodes these are. `content` tells apart two versions of the same ones."""

    @classmethod
    def open(
        cls,
        folders: Sequence[Path | str],
        *,
        failures: bool = False,
        only: Sequence[Collection[int]] | None = None,
    ) -> Recordings:
        """`only` lists, for each folder, the episodes that may be used."""
        chosen: list[tuple[EpisodeStore, set[int]]] = []
        rows, tasks = [], []
        for at, folder in enumerate(folders):
            store = _open_store(folder)
            if any(store.folder.resolve() == other.folder.resolve() for other, _ in chosen):
                raise InputError(f"{folder} is given twice, which would double its episodes.")
            usable = [
                row
                for row in store.rows(["episode", "seed", "steps", "success"])
                if (failures or row["success"]) and (only is None or row["episode"] in only[at])
            ]
            chosen.append((store, {row["episode"] for row in usable}))
            rows += usable
            tasks.append(_task_of(store))
            if tasks[-1][:3] != tasks[0][:3]:
                raise InputError(
                    f"{folder} holds {tasks[-1][:3]}, and {folders[0]} holds {tasks[0][:3]}. "
                    "Train on one task at one rate."
                )
        if not rows:
            raise InputError(
                f"{', '.join(map(str, folders))} has no successful episode. Record some, or learn "
                "from the failed ones with --failures."
            )
        shared = {
            key: shape
            for key, shape in tasks[0][3].items()
            if all(task[3].get(key) == shape for task in tasks)
        }
        pictures = {key for task in tasks for key, shape in task[3].items() if len(shape) > 1}
        if differing := sorted(pictures - set(shared)):
            raise InputError(f"The datasets differ in {differing[0]}. Record it alike in each.")
        facts = np.array([(row["seed"], row["steps"]) for row in rows])
        digest = hashlib.sha256(facts.tobytes()).hexdigest()[:16]
        numbers = np.array([row["episode"] for row in rows])
        return cls(chosen, facts[:, 1], numbers, *tasks[0][:3], shared, digest)

    def require_fit(self, blueprint: Blueprint) -> None:
        blueprint.require_fit("the dataset", self.env, self.rate, self.names, self.shapes)

    def content(self, keys: Collection[str]) -> str:
        """A hash of the task, of the targets and of these columns; of pictures, only their size."""
        shapes = {key: self.shapes[key] for key in sorted(keys)}
        digest = hashlib.sha256(repr((self.env, self.rate, self.names, shapes)).encode())
        for episode in self.episodes([key for key, shape in shapes.items() if len(shape) == 1]):
            for values in episode.values():
                digest.update(values.tobytes())
        return digest.hexdigest()

    def episodes(self, keys: Collection[str]) -> Iterator[dict[str, np.ndarray]]:
        """These columns of each episode, and under `action` the targets to learn."""
        for store, wanted in self.chosen:
            target = next(name for name in _TARGETS if name in store.layout())
            for row in store.rows(["episode", target, *keys], wanted):
                values = {key: row[key].values for key in keys} | {"action": row[target].values}
                _require_finite(values, f"episode {row['episode']} of {store.location}")
                yield values


def _open_store(folder: Path | str) -> EpisodeStore:
    store = EpisodeStore.find(folder)
    shapes = store.step_shapes()
    if not shapes.keys() >= {"state", "action"}:
        raise InputError(
            f"{folder} has no recordings of a control task. Make some, for example with "
            "`python -m sim.generate --env HangerInsertControl-v0`."
        )
    if shapes["state"] != shapes["action"]:
        raise InputError(
            f"In {folder}, state has the shape {list(shapes['state'])} and action "
            f"{list(shapes['action'])}, and a policy needs a target for each entry. Import it with "
            "the state's other entries as --channels."
        )
    return store


def _task_of(store: EpisodeStore) -> tuple[str, float, list[str], dict[str, list[int]]]:
    shapes = {key: list(shape) for key, shape in store.step_shapes().items() if key not in _TARGETS}
    # An imported dataset need not name its joints.
    names = store.names("state") or unnamed(shapes["state"][0])
    row = next(store.rows(["env", "rate"]))
    return row["env"], float(row["rate"]), list(names), shapes


def _require_finite(values: dict[str, np.ndarray], where: str) -> None:
    for key, steps in values.items():
        if steps.ndim == 2 and not np.isfinite(steps).all():
            raise InputError(
                f"{key} is not finite in {where}. Delete the episode with learning.dataset."
            )
