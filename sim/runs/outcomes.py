"""The summary and the report of a run's episodes, whatever their task."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from sim.runs.folder import RunFolder
from sim.runs.report import Block, Headline, Table
from sim.runs.statistics import Rate

type Outcomes = Mapping[str, np.ndarray]
"""Some scalar columns of a store, each (episodes,). A figure without its column is left out."""

RATES = {"s1": "s1", "success": "success", "hung": "hung", "faults": "fault"}
"""The column behind each share of a summary."""


def rates_of(outcomes: Outcomes) -> dict[str, Rate]:
    return {key: Rate.of(outcomes[column]) for key, column in RATES.items() if column in outcomes}


def summarise(outcomes: Outcomes) -> dict[str, Any]:
    rates = rates_of(outcomes)
    if "s1" in outcomes:
        rates["s2"] = Rate.of(outcomes["success"][outcomes["s1"]])
    summary: dict[str, Any] = {
        "episodes": len(outcomes["episode"]),
        **{key: rate.value for key, rate in rates.items()},
        "intervals": {key: rate.interval for key, rate in rates.items()},
    }
    if "retries" in outcomes:
        summary["retried"] = Rate.of(outcomes["retries"] > 0).value
    if "steps" in outcomes:
        summary["mean_seconds"] = (outcomes["steps"] / outcomes["rate"]).mean()
    if "failure" in outcomes:
        summary["failures"] = dict(_counts(outcomes["failure"]))
    return summary


def speed_of(run: RunFolder, made: int, seconds: float, **facts: Any) -> dict[str, Any]:
    """`episodes_per_second` and the `facts`, or with no episode `made`, those of the last time."""
    facts = {"episodes_per_second": made / seconds if made else None, **facts}
    earlier = {} if made else run.read_summary()
    return {key: earlier.get(key, value) for key, value in facts.items()}


def report_blocks(outcomes: Outcomes, speed: float | None, blocks: Sequence[Block]) -> list[Block]:
    """The rates, then `blocks`, and then the causes of failures and faults."""
    rates = rates_of(outcomes)
    if "retries" in outcomes and outcomes["retries"].any():
        rates["retried"] = Rate.of(outcomes["retries"] > 0)
    causes = [
        Table(title, ("Cause", "Episodes"), counts)
        for title, column in (("Failures", "failure"), ("Faults", "fault_cause"))
        if column in outcomes and (counts := _counts(outcomes[column]))
    ]
    return [Headline({**rates, "episodes a second": speed}), *blocks, *causes]


def report_episodes(
    run: RunFolder,
    title: str,
    outcomes: Outcomes,
    summary: Mapping[str, Any],
    blocks: Sequence[Block] = (),
    *,
    subtitle: str,
) -> None:
    """Write the report, and print the rates and where everything is."""
    blocks = report_blocks(outcomes, summary["episodes_per_second"], blocks)
    report = run.write_report(title, blocks, subtitle=subtitle)
    print(", ".join(f"{key} {rate.value:.3f}" for key, rate in rates_of(outcomes).items()))
    print(f"{summary['episodes']} episodes in {run.path / 'episodes'}")
    if (run.path / "animations").exists():
        print(f"Animations: {run.path / 'animations'}")
    print(f"Report: {report}")


def _counts(causes: np.ndarray) -> list[tuple[str, int]]:
    return Counter(causes[causes != ""]).most_common()
