"""Compare two success rates from independent trials."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import tyro

from assets.errors import InputError
from sim.runs.command import run_command
from sim.runs.folder import RunFolder
from sim.runs.report import Headline
from sim.runs.statistics import Rate, difference, fisher_p, probability_better


@dataclass(frozen=True, kw_only=True)
class CompareConfig:
    """Compare two success rates from independent trials, such as 19/30 8/30."""

    first: tyro.conf.Positional[str]
    """Successes/trials."""
    second: tyro.conf.Positional[str]
    """Successes/trials."""
    out: Path = Path("runs/compare")
    """The run folder. A later comparison replaces its results."""
    seed: int = 0
    """Has no effect, as the tests are exact."""


def compare(config: CompareConfig) -> dict[str, Any]:
    first, second = _parse(config.first), _parse(config.second)
    gap = difference(first, second)
    tests = {
        "fisher_p": fisher_p(first, second),
        "p_first_better": probability_better(first, second),
    }
    estimates: dict[str, Any] = {"first": first, "second": second, "difference": gap}
    summary = tests | {
        name: {"value": estimate.value, "interval": estimate.interval}
        for name, estimate in estimates.items()
    }
    figures = estimates | {
        "p of Fisher's exact test, two-sided": f"{tests['fisher_p']:.3g}",
        "probability that the first is better": f"{100 * tests['p_first_better']:.1f} %",
    }
    with RunFolder.open(config.out, config, may_differ=("first", "second", "seed")) as run:
        run.write_summary(summary)
        run.write_report("Two rates", [Headline(figures)])
    for name, figure in figures.items():
        print(f"{name}: {figure}")
    return summary


def _parse(text: str) -> Rate:
    if not (counts := re.fullmatch(r"\s*(\d{1,7})\s*/\s*(\d{1,7})\s*", text)):
        raise InputError(
            f"{text!r} is no rate. Give successes/trials, as in 19/30, below 10 million."
        )
    return Rate(int(counts[1]), int(counts[2]))


if __name__ == "__main__":
    run_command(CompareConfig, compare)
