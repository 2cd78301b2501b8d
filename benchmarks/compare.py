"""Compare two success rates, given as counts or as run folders."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np
import tyro

from assets.errors import InputError
from sim.runs import statistics
from sim.runs.command import run_command
from sim.runs.folder import RunFolder
from sim.runs.report import Headline
from sim.runs.statistics import Rate

type Episodes = dict[str, np.ndarray]


@dataclass(frozen=True, kw_only=True)
class CompareConfig:
    """Compare two success rates, such as 19/30 8/30, or those of two runs."""

    first: tyro.conf.Positional[str]
    """Successes/trials, or a run folder with episodes."""
    second: tyro.conf.Positional[str]
    """The same. Two runs from the same seeds are compared in pairs."""
    outcome: Literal["success", "hung", "s1"] = "success"
    """What counts in a run."""
    out: Path = Path("runs/compare")
    """The run folder. A later comparison replaces its results."""
    seed: int = 0
    """Has no effect, as the tests are exact."""


def compare(config: CompareConfig) -> dict[str, Any]:
    first, ours = _read(config.first, config.outcome)
    second, theirs = _read(config.second, config.outcome)
    summary: dict[str, Any] = {
        "fisher_p": statistics.fisher_p(first, second),
        "p_first_better": statistics.probability_better(first, second),
    }
    tests = {
        "p of Fisher's exact test, two-sided": f"{summary['fisher_p']:.3g}",
        "probability that the first is better": f"{100 * summary['p_first_better']:.1f} %",
    }
    if ours and theirs and np.array_equal(ours["seed"], theirs["seed"]):
        pairs = ours[config.outcome], theirs[config.outcome]
        gap = statistics.paired_difference(*pairs)
        summary["mcnemar_p"] = statistics.mcnemar_p(*pairs)
        tests[f"p of McNemar's test, {first.trials} pairs"] = f"{summary['mcnemar_p']:.3g}"
    else:
        gap = statistics.difference(first, second)
    estimates: dict[str, Any] = {"first": first, "second": second, "difference": gap}
    for name, estimate in estimates.items():
        summary[name] = {"value": estimate.value, "interval": estimate.interval}
    figures = estimates | tests
    with RunFolder.open(config.out, config, may_differ=tuple(vars(config))) as run:
        run.write_summary(summary)
        subtitle = f"{config.first} against {config.second}"
        run.write_report("Two rates", [Headline(figures)], subtitle=subtitle)
    for name, figure in figures.items():
        print(f"{name}: {figure}")
    return summary


def _read(text: str, outcome: str) -> tuple[Rate, Episodes]:
    """The rate, and for a run its episodes."""
    if counts := re.fullmatch(r"\s*(\d{1,7})\s*/\s*(\d{1,7})\s*", text):
        return Rate(int(counts[1]), int(counts[2])), {}
    if not (folder := Path(text).expanduser()).is_dir():
        raise InputError(
            f"{text!r} is neither a rate nor a folder. Give successes/trials below 10 million, as "
            "in 19/30, or the --out of learning.evaluate or real.deploy."
        )
    from sim.task.store import EpisodeStore  # Imported here, so that --help is quick.

    episodes = EpisodeStore.find(folder).scalars()
    if outcome not in episodes:
        raise InputError(f"The episodes in {folder} have no {outcome}. Give another --outcome.")
    if len(set(episodes.get("policy", ()))) > 1:
        raise InputError(
            f"{folder} has trials of several policies, which its report compares. Give the counts "
            "of one, as in 19/30."
        )
    if "seed" not in episodes:
        return Rate.of(episodes[outcome]), {}
    return Rate.of(episodes[outcome]), episodes


if __name__ == "__main__":
    run_command(CompareConfig, compare)
