"""Streams a channel out of some datasets, and keeps of each episode only what the figures need."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from assets.errors import InputError
from learning.characterise.statistics import power_sums
from learning.dataset.selection import meeting
from sim.runs.progress import show_progress
from sim.task.frames import Frames
from sim.task.playing import Row
from sim.task.store import EpisodeStore

DATASET = "dataset"
SUMMARIES: dict[str, Callable[..., np.ndarray]] = {"max": np.max, "mean": np.mean}
"""What an episode's frames in one condition are reduced to."""

_NO_CHANNELS = ("state", "action", "intended")
_MOST_SAMPLED_FRAMES = 100_000
_MOST_CONDITIONS = 24


@dataclass(frozen=True, kw_only=True, eq=False)
class Readings:
    names: Sequence[str]
    sums: np.ndarray
    """The `power_sums` of each episode, with a last entry for all entries together."""
    centre: np.ndarray
    maximum: np.ndarray
    skipped: int
    """Frames whose reading or pose is not finite."""
    sample: np.ndarray
    """Every frame, or of a large dataset some drawn at random: (frames, entries)."""
    sample_poses: np.ndarray
    sample_episodes: np.ndarray
    conditions: dict[str, dict[str, np.ndarray]]
    """By grouping and condition: (summaries, episodes, entries), NaN where an episode lacks it."""


class Sources:
    """The episodes of some datasets that meet the conditions `where`."""

    def __init__(self, datasets: Sequence[str], where: Sequence[str]) -> None:
        self._stores = {dataset: EpisodeStore.find(dataset) for dataset in datasets}
        self._chosen, self._steps = {}, 0
        self._layouts: list[dict[str, tuple[int, ...]]] = []
        for dataset, store in self._stores.items():
            if store.layout().get("state") != "frames":
                raise InputError(
                    f"{dataset} has no recordings of a control task. Make some, for example with "
                    "`python -m sim.generate --env PegInsert-v0`."
                )
            labels = store.scalars()
            if not (chosen := meeting(labels, where)).any():
                raise InputError(f"No episode of {dataset} meets {' and '.join(where)}.")
            self._chosen[dataset] = set(labels["episode"][chosen].tolist())
            self._steps += int(labels["steps"][chosen].sum())
            self._layouts.append(dict.fromkeys(labels, ()) | store.step_shapes())
        self.episodes = sum(map(len, self._chosen.values()))

    def channels(self) -> list[str]:
        if not (found := [name for name in self._shared(1) if name not in _NO_CHANNELS]):
            raise InputError(
                "The episodes share no extra channel. Name a recorded vector with --channel: "
                f"{', '.join(self._shared(1))}."
            )
        return found

    def default_groupings(self) -> list[str]:
        return [name for name in (DATASET, "phase", "success") if name in self._groupings()]

    def read(self, channel: str, by: Sequence[str], rng: np.random.Generator) -> Readings:
        for names, known in (([channel, "state"], self._shared(1)), (by, self._groupings())):
            if unknown := [name for name in names if name not in known]:
                raise InputError(
                    f"No {unknown[0]!r} that all datasets have alike. Choose: {', '.join(known)}."
                )
        sums: list[np.ndarray] = []
        samples, skipped, maximum = [], 0, -np.inf
        conditions: dict[str, dict[tuple, dict[int, Any]]] = {
            name: defaultdict(dict) for name in by
        }
        for row in self._rows([channel, "state", *by]):
            values, poses = (row[name].values.astype(float) for name in (channel, "state"))
            finite = np.isfinite(values).all(axis=1) & np.isfinite(poses).all(axis=1)
            skipped += int((~finite).sum())
            if not finite.any():
                continue
            values, poses, episode = values[finite], poses[finite], len(sums)
            if not sums:
                centre, names = np.append(values[0], values[0, 0]), _entry_names(row, channel)
            together = power_sums(values.reshape(-1, 1), centre[-1:])
            sums.append(np.hstack([power_sums(values, centre[:-1]), together]))
            maximum = np.maximum(maximum, values.max(axis=0))
            drawn = rng.random(len(values)) < _MOST_SAMPLED_FRAMES / self._steps
            samples.append((values[drawn], poses[drawn], np.full(drawn.sum(), episode)))
            for name in conditions:
                for condition, within in _conditions(row[name], finite):
                    summaries = [reduce(values[within], axis=0) for reduce in SUMMARIES.values()]
                    conditions[name][condition][episode] = np.stack(summaries)
                if len(conditions[name]) > _MOST_CONDITIONS:
                    raise InputError(
                        f"{name} has over {_MOST_CONDITIONS} values. Give --by a label."
                    )
        if not sums:
            raise InputError(
                f"{channel} has no finite reading. Check the sensor, and record again."
            )
        sample, sample_poses, sample_episodes = map(np.concatenate, zip(*samples, strict=True))
        return Readings(
            names=names,
            sums=np.stack(sums, axis=1),
            centre=centre,
            maximum=np.append(maximum, np.max(maximum)),
            skipped=skipped,
            sample=sample,
            sample_poses=sample_poses,
            sample_episodes=sample_episodes,
            conditions={
                name: {key[1]: _by_episode(found[key], len(sums)) for key in sorted(found)}
                for name, found in conditions.items()
            },
        )

    def _rows(self, columns: Sequence[str]) -> Iterator[Row]:
        stored = [name for name in dict.fromkeys(columns) if name != DATASET]
        with show_progress(columns[0], self.episodes) as advance:
            for place, (dataset, store) in enumerate(self._stores.items()):
                for row in store.rows(stored, self._chosen[dataset]):
                    label = Frames(np.full(len(row["state"].values), place), tuple(self._stores))
                    yield row | {DATASET: label}
                    advance(1)

    def _shared(self, dimensions: int) -> list[str]:
        """The columns that all datasets have alike, with that many dimensions to a value."""
        return [
            name
            for name, form in self._layouts[0].items()
            if len(form) == dimensions and all(layout.get(name) == form for layout in self._layouts)
        ]

    def _groupings(self) -> list[str]:
        return [DATASET, *self._shared(0)]


def _entry_names(row: Row, channel: str) -> Sequence[str]:
    """A channel with an entry for each joint is taken to be the joints'."""
    count = row[channel].values.shape[1]
    joints = row["state"].names if len(row["state"].names) == count else ()
    return row[channel].names or joints or [str(entry) for entry in range(count)]


def _conditions(label: Any, finite: np.ndarray) -> Iterator[tuple[tuple, np.ndarray | slice]]:
    """Each condition of an episode, as its place in the order and its name, with its frames."""
    if not isinstance(label, Frames):
        yield (label, str(label) or "none"), slice(None)
        return
    for value in np.unique(steps := label.values[finite]):
        name = dict(enumerate(label.names)).get(value, str(value))
        yield (value, name), steps == value


def _by_episode(summaries: dict[int, np.ndarray], count: int) -> np.ndarray:
    known = np.stack(list(summaries.values()), axis=1)
    table = np.full((len(known), count, known.shape[2]), np.nan)
    table[:, list(summaries)] = known
    return table
