"""The summary and report of a store of hanger insertions."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

import numpy as np

from assets.procedural.hangers import hanger_kind
from sim.runs.report import Block, Gallery, Headline, Table, Text
from sim.runs.statistics import Rate
from sim.task.store import EpisodeStore, to_numpy

_RATES = {"s1": "s1", "success": "success", "hung": "hung", "faults": "fault"}
_COLUMNS = (
    *("episode", "garment", "hanger", "split", "fault_cause", "simulator", "retries"),
    *_RATES.values(),
)
_MEANINGS = (
    "s1: the left tip is covered after the first primitive. success: s1, and the right tip is "
    "covered after the second. hung: a success that stays on both tips for 2 s, off the table, "
    "with the hook out through the neck. faults: the solver or a motion failed, which counts as a "
    "failure. Each is a share of all episodes."
)
_MOST_GARMENT_ROWS = 200


def read_outcomes(*stores: EpisodeStore) -> dict[str, np.ndarray]:
    """The labels of each store's episodes in turn."""
    tables = [store.read(_COLUMNS) for store in stores]
    return {name: np.concatenate([to_numpy(table[name]) for table in tables]) for name in _COLUMNS}


def summarise(outcomes: Mapping[str, np.ndarray]) -> dict[str, Any]:
    rates = {key: Rate.of(outcomes[column]) for key, column in _RATES.items()}
    rates["s2"] = Rate.of(outcomes["success"][outcomes["s1"]])
    return {
        "episodes": len(outcomes["episode"]),
        **{key: rate.value for key, rate in rates.items()},
        "retried": Rate.of(outcomes["retries"] > 0).value,
        "intervals": {key: rate.interval for key, rate in rates.items()},
    }


def summarise_groups(outcomes: Mapping[str, np.ndarray]) -> dict[str, Any]:
    """The number of episodes and their rates, by kind of hanger and by garment."""
    return {
        f"by_{name}": {
            str(group): {"episodes": int((groups == group).sum())}
            | {key: outcomes[column][groups == group].mean() for key, column in _RATES.items()}
            for group in np.unique(groups)
        }
        for name, groups in _groups(outcomes).items()
    }


def report_blocks(
    outcomes: Mapping[str, np.ndarray], speed: float | None, galleries: list[Gallery]
) -> list[Block]:
    rates = {key: Rate.of(outcomes[column]) for key, column in _RATES.items()}
    if outcomes["retries"].any():
        rates["retried"] = Rate.of(outcomes["retries"] > 0)
    blocks: list[Block] = [
        Headline({**rates, "episodes a second": speed}),
        Text("What the rates mean", _MEANINGS),
        *galleries,
        _rates_by("Split", outcomes["split"], outcomes),
        *(_rates_by(name.title(), groups, outcomes) for name, groups in _groups(outcomes).items()),
    ]
    if causes := Counter(outcomes["fault_cause"][outcomes["fault"]]).most_common():
        blocks.append(Table("Faults", ("Cause", "Episodes"), causes))
    return blocks


def _groups(outcomes: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    groups = {"hanger": np.array([hanger_kind(name) for name in outcomes["hanger"]])}
    if len(set(outcomes["garment"])) <= _MOST_GARMENT_ROWS:
        groups["garment"] = outcomes["garment"]
    return groups


def _rates_by(title: str, groups: np.ndarray, outcomes: Mapping[str, np.ndarray]) -> Table:
    rows = [
        (str(group), *(Rate.of(outcomes[column][groups == group]) for column in _RATES.values()))
        for group in np.unique(groups)
    ]
    return Table(f"By {title.lower()}", (title, *_RATES), rows)
