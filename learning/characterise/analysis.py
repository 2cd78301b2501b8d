"""A channel's figures, in the form that summary.json has them."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from assets.errors import InputError
from learning.characterise.pose import pose_dependence
from learning.characterise.readings import SUMMARIES, Readings
from learning.characterise.statistics import Estimate, describe, effect


def analyse(readings: Readings, reference: str | None, rng: np.random.Generator) -> dict[str, Any]:
    """A figure `x` that has an interval has it under `intervals["x"]` beside it."""
    sample, names = readings.sample, readings.names
    estimates = describe(readings.sums, readings.centre)
    quantiles = np.append(np.quantile(sample, 0.995, axis=0), np.quantile(sample, 0.995))
    *entries, overall = (
        _figures(estimates, at) | {"q99_5": quantiles[at], "max": readings.maximum[at]}
        for at in range(len(names) + 1)
    )
    explained, means = pose_dependence(sample, readings.sample_poses, readings.sample_episodes, rng)
    for at, entry in enumerate(entries):
        pose = _figures({"pose_share": explained}, at)
        entry["intervals"] |= pose.pop("intervals")
        entry |= pose | {"pose_means": np.sort(means[:, at]).tolist()}
    known = [name for conditions in readings.conditions.values() for name in conditions]
    if reference is not None and reference.casefold() not in map(str.casefold, known):
        raise InputError(f"No condition {reference!r}. Choose from: {', '.join(known)}.")
    return {
        "frames": int(readings.sums[0, :, 0].sum()),
        "skipped_frames": readings.skipped,
        "overall": overall,
        "entries": dict(zip(names, entries, strict=True)),
        "by": {
            grouping: _compare(conditions, reference, names)
            for grouping, conditions in readings.conditions.items()
            if len(conditions) > 1
        },
    }


def _compare(
    conditions: Mapping[str, np.ndarray], wanted: str | None, names: Sequence[str]
) -> dict[str, Any]:
    reference = min(
        conditions, key=lambda name: wanted is None or name.casefold() != wanted.casefold()
    )
    found: dict[str, dict[str, Any]] = {}
    for condition, values in conditions.items():
        found[condition] = {"episodes": int(np.isfinite(values[0, :, 0]).sum())}
        for summary, own, other in zip(SUMMARIES, values, conditions[reference], strict=True):
            estimates = {} if condition == reference else {"d": effect(own, other)}
            found[condition][summary] = {
                name: {"mean": np.nanmean(own[:, at])} | _figures(estimates, at)
                for at, name in enumerate(names)
            }
    return {"reference": reference, "conditions": found}


def _figures(estimates: Mapping[str, Estimate], at: int) -> dict[str, Any]:
    return {key: float(each.value[at]) for key, each in estimates.items()} | {
        "intervals": {key: [each.low[at], each.high[at]] for key, each in estimates.items()}
    }
