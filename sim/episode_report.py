"""The summary and report of a store of hanger insertions."""

import re
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from sim.collection import Collector
from sim.runs.animation import encode_animation
from sim.runs.report import Block, Gallery, Headline, Picture, Table, Text
from sim.runs.statistics import Rate
from sim.task.atomic import write_atomically
from sim.task.store import EpisodeStore, to_numpy

_RATES = {"s1": "s1", "success": "success", "hung": "hung", "faults": "fault"}
_MEANINGS = (
    "s1: the left tip is covered after the first primitive. success: s1, and the right tip is "
    "covered after the second. hung: a success that stays on both tips for 2 s, off the table, "
    "with the hook out through the neck. faults: the solver or a motion failed, which counts as a "
    "failure. Each is a share of all episodes."
)
_MOST_GARMENT_ROWS = 200


def read_outcomes(store: EpisodeStore) -> dict[str, np.ndarray]:
    names = [
        "episode",
        "garment",
        "hanger",
        "split",
        "fault_cause",
        "actions",
        "simulator",
        *_RATES.values(),
    ]
    table = store.read(names)
    return {name: to_numpy(table[name]) for name in names}


def summarise(outcomes: Mapping[str, np.ndarray]) -> dict[str, Any]:
    rates = {key: Rate.of(outcomes[column]) for key, column in _RATES.items()}
    rates["s2"] = Rate.of(outcomes["success"][outcomes["s1"]])
    return {
        "episodes": len(outcomes["episode"]),
        **{key: rate.value for key, rate in rates.items()},
        "intervals": {key: rate.interval for key, rate in rates.items()},
    }


def report_blocks(
    outcomes: Mapping[str, np.ndarray], speed: float | None, galleries: list[Gallery]
) -> list[Block]:
    rates = {key: Rate.of(outcomes[column]) for key, column in _RATES.items()}
    kinds = np.array([re.sub(r"^hanger-\d+-", "", name) for name in outcomes["hanger"]])
    blocks: list[Block] = [
        Headline({**rates, "episodes a second": speed}),
        Text("What the rates mean", _MEANINGS),
        *galleries,
        _rates_by("Split", outcomes["split"], outcomes),
        _rates_by("Hanger", kinds, outcomes),
    ]
    if causes := Counter(outcomes["fault_cause"][outcomes["fault"]]).most_common():
        blocks.append(Table("Faults", ("Cause", "Episodes"), causes))
    if len(set(outcomes["garment"])) <= min(_MOST_GARMENT_ROWS, len(kinds) / 2):
        blocks.append(_rates_by("Garment", outcomes["garment"], outcomes))
    return blocks


def film_examples(
    collector: Collector, outcomes: Mapping[str, np.ndarray], count: int, folder: Path
) -> list[Gallery]:
    """Animations of the first successes and failures, which are also kept in `folder`."""
    # On another device or with other code, an episode could end otherwise than its caption says.
    repeatable = outcomes["simulator"] == collector.cell.version
    chosen = {
        "Successes": np.flatnonzero(repeatable & outcomes["success"])[:count].tolist(),
        "Failures": np.flatnonzero(repeatable & ~outcomes["success"])[:count].tolist(),
    }
    paths = {
        row: folder / f"{outcomes['episode'][row]}.webp" for rows in chosen.values() for row in rows
    }
    missing = [row for row, path in paths.items() if not path.exists()]
    batch = min(collector.cell.num_envs, 8)  # Frames take 40 MB an episode.
    for first in range(0, len(missing), batch):
        rows = missing[first : first + batch]
        folder.mkdir(exist_ok=True)
        films = collector.film(outcomes["episode"][rows].tolist(), outcomes["actions"][rows])
        for row, frames in zip(rows, films, strict=True):
            with write_atomically(paths[row]) as file:
                file.write(encode_animation(frames, fps=10))
    return [
        Gallery(title, [Picture(paths[row].read_bytes(), _caption(outcomes, row)) for row in rows])
        for title, rows in chosen.items()
        if rows
    ]


def _caption(outcomes: Mapping[str, np.ndarray], row: int) -> str:
    if outcomes["fault"][row]:
        result = outcomes["fault_cause"][row]
    elif outcomes["success"][row]:
        result = "hung" if outcomes["hung"][row] else "both tips in, but not hung"
    else:
        result = f"the {'right' if outcomes['s1'][row] else 'left'} tip is not covered"
    return f"Episode {outcomes['episode'][row]}, {outcomes['garment'][row]}: {result}"


def _rates_by(title: str, groups: np.ndarray, outcomes: Mapping[str, np.ndarray]) -> Table:
    rows = [
        (str(group), *(Rate.of(outcomes[column][groups == group]) for column in _RATES.values()))
        for group in np.unique(groups)
    ]
    return Table(f"By {title.lower()}", (title, *_RATES), rows)
