"""The summary and report of trials, whoever ran them."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any

from learning.plots import as_picture
from learning.trials.analysis import (
    Comparison,
    Sitting,
    by_block,
    by_sitting,
    compare,
    drift_p,
    rate_of,
)
from learning.trials.plots import drift_plot, forest_plot
from learning.trials.table import Result
from sim.runs.folder import RunFolder
from sim.runs.report import Block, Gallery, Headline, Table, Text
from sim.runs.statistics import Rate

_READING = (
    "A difference is the candidate's success minus the baseline's, with Newcombe's 95 % interval, "
    "for paired data where every trial has its match. The verdict sets that interval against zero "
    "and against the practical threshold of {points:g} points; inconclusive does not mean "
    "equivalent. Trials needed is how many of each policy detect a difference of the threshold "
    "four times in five.\n\nSittings are never pooled. No p-value is corrected for the number of "
    "comparisons, and none covers the luck of a training seed."
)


def report_trials(
    run: RunFolder,
    results: Sequence[Result],
    threshold: float,
    *,
    baseline: str | None = None,
    subtitle: str = "",
    facts: Mapping[str, Any] | None = None,
) -> dict[str, Any]:
    """Write summary.json, with `facts` added, and report.html; print and return the summary."""
    sittings, comparisons = by_sitting(results, baseline), compare(results, threshold, baseline)
    summary = {
        "episodes": len(results),
        "faults": Rate.of([bool(result.fault) for result in results]).value,
        "threshold": threshold,
        "comparisons": [asdict(comparison) for comparison in comparisons],
        "sittings": {name: _summarise(sitting) for name, sitting in sittings.items()},
        **(facts or {}),
    }
    run.write_summary(summary)
    blocks = _comparison_blocks(comparisons, threshold) if comparisons else []
    for name, sitting in sittings.items():
        blocks += _sitting_blocks(f"Sitting {name}", sitting)
    report = run.write_report("Trials", blocks, subtitle=subtitle)
    for name, sitting in sittings.items():
        print(f"Sitting {name}")
        for policy, trials in sitting.items():
            print(f"  {policy}: {rate_of(trials)} of {len(trials)}")
        for each in (comparison for comparison in comparisons if comparison.sitting == name):
            print(
                f"  {each.candidate} minus {each.baseline}: {each.difference}, "
                f"Fisher's p {each.fisher_p:.3g}: {each.verdict}"
            )
    if not comparisons:
        print("No sitting has two policies, so nothing is compared.")
    print(f"Report: {report}")
    return summary


def _summarise(sitting: Sitting) -> dict[str, Any]:
    policies = {}
    for policy, results in sitting.items():
        rate = rate_of(results)
        policies[policy] = asdict(rate) | {
            "success": rate.value,
            "interval": rate.interval,
            "faults": Rate.of([bool(result.fault) for result in results]).value,
            "failures": dict(_failures(results)),
            "blocks": {str(block): asdict(each) for block, each in by_block(results).items()},
        }
    return {"policies": policies, "drift_p": drift_p(sitting)}


def _comparison_blocks(comparisons: Sequence[Comparison], threshold: float) -> list[Block]:
    labels = [f"Sitting {each.sitting}: {each.candidate} v {each.baseline}" for each in comparisons]
    columns = ("Comparison", "Difference", "Verdict", "Fisher's p", "McNemar's p")
    rows = [
        (
            label,
            each.difference,
            each.verdict,
            each.fisher_p,
            each.mcnemar_p,
            f"{100 * each.p_better:.1f} %",
            each.trials_needed,
        )
        for label, each in zip(labels, comparisons, strict=True)
    ]
    plot = forest_plot({row[0]: row[1] for row in rows}, threshold)
    caption = "95 % intervals. The band is the practical threshold; a filled marker excludes zero."
    return [
        Table("Comparisons", (*columns, "Chance it is better", "Trials needed"), rows),
        Gallery("Differences", [as_picture(plot, caption)], wide=True),
        Text("How to read them", _READING.format(points=100 * threshold)),
    ]


def _sitting_blocks(title: str, sitting: Sitting) -> list[Block]:
    blocks: list[Block] = [
        Headline({f"{title}: {policy}": rate_of(results) for policy, results in sitting.items()})
    ]
    rates = {policy: by_block(results) for policy, results in sitting.items()}
    if len(numbers := sorted(set().union(*rates.values()))) > 1:
        caption = f"For a trend in all policies together, p = {drift_p(sitting):.3g}."
        rows = [(block, *(each.get(block) for each in rates.values())) for block in numbers]
        blocks += [
            Gallery(f"{title}: drift", [as_picture(drift_plot(rates), caption)], wide=True),
            Table(f"{title}: success by block", ("Block", *sitting), rows),
        ]
    failures = [_failures(results) for results in sitting.values()]
    faults = [Counter(each.fault for each in results if each.fault) for results in sitting.values()]
    for name, heading, counts in (("failures", "Phase", failures), ("faults", "Cause", faults)):
        if causes := sum(counts, Counter()).most_common():
            lines = [(cause, *(each[cause] for each in counts)) for cause, _ in causes]
            blocks.append(Table(f"{title}: {name}", (heading, *sitting), lines))
    return blocks


def _failures(results: Sequence[Result]) -> Counter[str]:
    return Counter(result.failure or "not recorded" for result in results if not result.success)
