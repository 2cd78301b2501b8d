"""The summary and the tables that describe any store."""

from collections import Counter
from typing import Any

import numpy as np

from sim.runs.outcomes import rates_of
from sim.runs.report import Block, Headline, Table
from sim.task.frames import Frames
from sim.task.store import EpisodeStore

_MOST_VALUES_SHOWN = 5


def describe(store: EpisodeStore) -> tuple[dict[str, Any], list[Block]]:
    """Reads the columns with one value an episode, and one whole episode."""
    labels = store.scalars()
    rates = rates_of(labels)
    counts = {"episodes": len(labels["episode"])}
    if "steps" in labels:
        counts["steps"] = int(labels["steps"].sum())
    columns = {
        name: _values(labels[name]) if name in labels else _layout(value)
        for name, value in next(store.rows()).items()
    }
    summary = counts | {key: rate.value for key, rate in rates.items()} | {"columns": columns}
    table = Table("Columns", ("Column", "Content"), list(columns.items()))
    return summary, [Headline({**counts, **rates}), table]


def _layout(value: Frames | np.ndarray) -> str:
    if not isinstance(value, Frames):
        return f"{value.dtype}{list(value.shape)}"
    return f"{value.layout}: {', '.join(value.names)}" if value.names else value.layout


def _values(values: np.ndarray) -> str:
    if values.dtype == bool:
        return f"true in {values.sum()} of {len(values)}"
    if values.dtype == object:
        counts = Counter(values)
        shown = [f"{text!r} ({count})" for text, count in counts.most_common(_MOST_VALUES_SHOWN)]
        more = len(counts) - len(shown)
        return ", ".join(shown) + (f" and {more} more" if more else "")
    ends = np.fmin.reduce(values), np.fmax.reduce(values)
    return " to ".join(
        dict.fromkeys(f"{end:.4g}" if values.dtype.kind == "f" else str(end) for end in ends)
    )
