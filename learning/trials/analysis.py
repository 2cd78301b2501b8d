"""Compares each policy with the baseline of its own sitting. Sittings are never pooled."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from assets.errors import InputError
from learning.trials.protocol import name_key
from learning.trials.table import Result
from sim.runs import statistics
from sim.runs.statistics import Difference, Rate

type Sitting = dict[str, list[Result]]
"""The trials of each policy, the baseline's first."""


@dataclass(frozen=True, kw_only=True)
class Comparison:
    sitting: str
    baseline: str
    candidate: str
    baseline_rate: Rate
    candidate_rate: Rate
    difference: Difference
    """Candidate minus baseline: paired if every trial has its match, and else `unpaired`."""
    unpaired: Difference
    fisher_p: float
    mcnemar_p: float | None
    """None unless every trial has its match."""
    p_better: float
    """The probability, under uniform priors, that the candidate's rate is the higher."""
    verdict: str
    trials_needed: int
    """Of each policy, to detect a difference of the threshold from this baseline."""


def by_sitting(results: Sequence[Result], baseline: str | None = None) -> dict[str, Sitting]:
    """Without `baseline`, or in a sitting that lacks it, the earliest in `results` is that."""
    policies = list(dict.fromkeys(result.policy for result in results))
    if baseline is not None:
        policies.sort(key=lambda name: name_key(name) != name_key(baseline))
        if name_key(policies[0]) != name_key(baseline):
            raise InputError(f"No trials of {baseline!r}. Choose from: {', '.join(policies)}.")
    sittings: dict[str, Sitting] = defaultdict(lambda: defaultdict(list))
    for result in results:
        sittings[result.sitting][result.policy].append(result)
    return {
        name: {policy: sitting[policy] for policy in policies if policy in sitting}
        for name, sitting in sittings.items()
    }


def compare(
    results: Sequence[Result], threshold: float, baseline: str | None = None
) -> list[Comparison]:
    """One for each sitting and each of its policies but the baseline."""
    comparisons = []
    for sitting in by_sitting(results, baseline).values():
        first, *others = sitting.values()
        comparisons += [_compare(first, other, threshold) for other in others]
    return comparisons


def rate_of(results: Sequence[Result]) -> Rate:
    return Rate.of([result.success for result in results])


def by_block(results: Sequence[Result]) -> dict[int, Rate]:
    blocks = sorted({result.block for result in results if result.block is not None})
    return {block: rate_of([each for each in results if each.block == block]) for block in blocks}


def drift_p(sitting: Sitting) -> float:
    """For a trend across the blocks in the success of all policies together."""
    rates = by_block([result for results in sitting.values() for result in results])
    return statistics.trend_p(list(rates.values()))


def verdict(difference: Difference, threshold: float) -> str:
    """What the interval shows, against zero and against the practical threshold."""
    low, high = difference.interval
    direction = "better" if low > 0 else "worse" if high < 0 else ""
    if -threshold < low and high < threshold:
        return f"{direction}, by less than the threshold" if direction else "equivalent"
    if low >= threshold or high <= -threshold:
        return f"{direction}, by more than the threshold"
    return direction or "inconclusive"


def _compare(baseline: list[Result], candidate: list[Result], threshold: float) -> Comparison:
    old, new = rate_of(baseline), rate_of(candidate)
    difference = unpaired = statistics.difference(new, old)
    mcnemar_p = None
    before, after = (
        {(each.block, each.pair): each.success for each in results if each.pair}
        for results in (baseline, candidate)
    )
    if before.keys() == after.keys() and len(before) == old.trials == new.trials:
        outcomes = [after[pair] for pair in before], list(before.values())
        difference = statistics.paired_difference(*outcomes)
        mcnemar_p = statistics.mcnemar_p(*outcomes)
    # A baseline too near 1 to gain the threshold is sized for losing it.
    start = old.value if round(old.value + threshold, 9) <= 1 else max(old.value - threshold, 0.0)
    return Comparison(
        sitting=baseline[0].sitting,
        baseline=baseline[0].policy,
        candidate=candidate[0].policy,
        baseline_rate=old,
        candidate_rate=new,
        difference=difference,
        unpaired=unpaired,
        fisher_p=statistics.fisher_p(new, old),
        mcnemar_p=mcnemar_p,
        p_better=statistics.probability_better(new, old),
        verdict=verdict(difference, threshold),
        trials_needed=statistics.trials_needed(start, threshold),
    )
