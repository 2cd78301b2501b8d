"""Success rates, and differences between them, with 95 % confidence intervals.

scipy and statsmodels are slow to import, and only needed once a run has ended.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import astuple, dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from assets.errors import InputError

CONFIDENCE = 0.95


@dataclass(frozen=True)
class Rate:
    """`successes` out of `trials`."""

    successes: int
    trials: int

    def __post_init__(self) -> None:
        if not 0 <= self.successes <= self.trials:
            raise InputError(
                f"{self.successes}/{self.trials} is no rate: successes must be from 0 to trials."
            )

    @classmethod
    def of(cls, outcomes: ArrayLike) -> Rate:
        """The rate of a sequence of booleans."""
        flags = _as_flags(outcomes)
        return cls(int(flags.sum()), len(flags))

    @property
    def value(self) -> float:
        """From 0 to 1, or NaN without trials."""
        return self.successes / self.trials if self.trials else math.nan

    @property
    def interval(self) -> tuple[float, float]:
        """Wilson's score interval."""
        if self.trials == 0:
            return 0.0, 1.0
        # Every run needs this one, and scipy.stats takes half a second to import.
        from scipy.special import ndtri

        z, n, p = float(ndtri(0.5 + 0.5 * CONFIDENCE)), self.trials, self.value
        scale = 2 * (n + z**2)
        centre, half = (2 * n * p + z**2) / scale, z / scale * math.sqrt(4 * n * p * (1 - p) + z**2)
        return 0.0 if p == 0 else float(centre - half), 1.0 if p == 1 else float(centre + half)

    def __str__(self) -> str:
        if self.trials == 0:
            return "no trials"
        low, high = self.interval
        return f"{100 * self.value:.1f} % [{100 * low:.1f}, {100 * high:.1f}]"


@dataclass(frozen=True)
class Difference:
    """One rate minus another, from -1 to 1."""

    value: float
    interval: tuple[float, float]

    def __str__(self) -> str:
        low, high = self.interval
        return f"{100 * self.value:+.1f} points [{100 * low:+.1f}, {100 * high:+.1f}]"


def paired_difference(first: ArrayLike, second: ArrayLike) -> Difference:
    """The rate of `first` minus that of `second`, for booleans from the same episodes in order.

    The interval is Newcombe's for paired data: the two Wilson intervals, combined with the
    outcomes' continuity-corrected correlation. It keeps a width when all pairs agree.
    Neither scipy nor statsmodels has it.
    """
    both, only_a, only_b, neither = _count_pairs(first, second)
    association: float = both * neither - only_a * only_b
    if association > 0:
        association = max(association - (both + only_a + only_b + neither) / 2, 0.0)
    margins = (both + only_a) * (only_b + neither) * (both + only_b) * (only_a + neither)
    correlation = association / math.sqrt(margins) if margins else 0.0
    return _newcombe(Rate.of(first), Rate.of(second), correlation)


def difference(first: Rate, second: Rate) -> Difference:
    """One rate minus another from independent trials, with Newcombe's interval."""
    from statsmodels.stats.proportion import confint_proportions_2indep

    _require_trials(first, second)
    low, high = confint_proportions_2indep(
        *astuple(first), *astuple(second), method="newcomb", alpha=1 - CONFIDENCE
    )
    return Difference(first.value - second.value, (float(low), float(high)))


def fisher_p(first: Rate, second: Rate) -> float:
    """The two-sided p-value of Fisher's exact test."""
    from scipy.stats import fisher_exact

    _require_trials(first, second)
    table = [(rate.successes, rate.trials - rate.successes) for rate in (first, second)]
    return float(fisher_exact(table).pvalue)


def probability_better(first: Rate, second: Rate) -> float:
    """The posterior probability that the first rate is the higher, under uniform priors."""
    from scipy.stats import hypergeom

    _require_trials(first, second)
    # Each posterior is that of an order statistic of uniform draws, so this counts orderings.
    draws, rank = first.trials + second.trials + 2, first.successes + second.successes + 1
    return float(hypergeom.cdf(first.successes, draws, first.trials + 1, rank))


def mcnemar_p(first: ArrayLike, second: ArrayLike) -> float:
    """The two-sided p-value of McNemar's exact test, for booleans from the same starts in order."""
    from statsmodels.stats.contingency_tables import mcnemar

    return float(mcnemar(np.reshape(_count_pairs(first, second), (2, 2)), exact=True).pvalue)


def trend_p(rates: Sequence[Rate]) -> float:
    """The two-sided p-value for a linear trend along evenly spaced rates, or NaN for just one."""
    from statsmodels.stats.contingency_tables import Table

    if len(rates) < 2:
        return math.nan
    counts = np.array([(rate.successes, rate.trials - rate.successes) for rate in rates])
    if not counts.any(axis=0).all():
        return 1.0
    return float(Table(counts, shift_zeros=False).test_ordinal_association().pvalue)


def trials_needed(baseline: float, effect: float, power: float = 0.8) -> int:
    """Of each policy, for Fisher's test to tell `baseline + effect` from `baseline` that often."""
    from statsmodels.stats.proportion import samplesize_proportions_2indep_onetail

    if not (0 <= baseline <= 1 and 0 <= round(baseline + effect, 9) <= 1 and abs(effect) >= 1e-6):
        raise InputError(
            "The baseline, and the baseline plus the effect, must be different shares from 0 to 1, "
            f"where 0.1 is ten points; got {baseline} and {baseline + effect:g}."
        )
    if not 0.5 <= power < 1:
        raise InputError(f"power must be at least 0.5 and below 1, got {power}.")
    size = samplesize_proportions_2indep_onetail(effect, baseline, power, alpha=1 - CONFIDENCE)
    # Fleiss's continuity correction: the exact test needs more than the normal approximation.
    return math.ceil(size / 4 * (1 + math.sqrt(1 + 4 / (size * abs(effect)))) ** 2)


def resampled_interval(
    groups: Sequence[NDArray], figure: Callable[[NDArray], ArrayLike], resamples: int, seed: int
) -> NDArray:
    """The interval (..., 2) of `figure` of all values, from drawing whole groups with replacement.

    The values of a group, such as the frames of one episode, need not be independent.
    """
    drawn = np.random.default_rng(seed).integers(len(groups), size=(resamples, len(groups)))
    figures = [figure(np.concatenate([groups[at] for at in each])) for each in drawn]
    return np.quantile(np.array(figures), [(1 - CONFIDENCE) / 2, (1 + CONFIDENCE) / 2], axis=0).T


def _count_pairs(first: ArrayLike, second: ArrayLike) -> list[int]:
    """In how many both succeed, only the first, only the second, and neither."""
    a, b = _as_flags(first), _as_flags(second)
    if len(a) != len(b) or len(a) == 0:
        raise InputError(f"Pairing needs equally many outcomes, got {len(a)} and {len(b)}.")
    return [int(each.sum()) for each in (a & b, a & ~b, ~a & b, ~a & ~b)]


def _newcombe(first: Rate, second: Rate, correlation: float) -> Difference:
    def combine(x: float, y: float) -> float:
        return math.sqrt(x * x - 2 * correlation * x * y + y * y)

    (low_a, high_a), (low_b, high_b) = first.interval, second.interval
    value = first.value - second.value
    below = combine(first.value - low_a, high_b - second.value)
    above = combine(high_a - first.value, second.value - low_b)
    return Difference(value, (value - below, value + above))


def _require_trials(*rates: Rate) -> None:
    if not all(rate.trials for rate in rates):
        raise InputError("A comparison needs at least one trial on each side.")


def _as_flags(outcomes: ArrayLike) -> NDArray:
    array = np.asarray(outcomes)
    if array.ndim != 1 or not np.isin(array, (0, 1)).all():
        raise InputError("Outcomes must be a flat sequence of booleans, one for each trial.")
    return array.astype(bool)
