"""Success rates, and differences between them, with 95 % confidence intervals."""

import math
from dataclasses import dataclass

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
    def of(cls, outcomes: ArrayLike) -> "Rate":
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
        from scipy.stats import binomtest  # Slow to import, and only needed once a run has ended.

        low, high = binomtest(self.successes, self.trials).proportion_ci(CONFIDENCE, "wilson")
        return float(low), float(high)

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
    """
    a, b = _as_flags(first), _as_flags(second)
    if len(a) != len(b) or len(a) == 0:
        raise InputError(f"Pairing needs equally many outcomes, got {len(a)} and {len(b)}.")
    both, only_a, only_b, neither = (int(x.sum()) for x in (a & b, a & ~b, ~a & b, ~a & ~b))
    association: float = both * neither - only_a * only_b
    if association > 0:
        association = max(association - len(a) / 2, 0.0)
    margins = (both + only_a) * (only_b + neither) * (both + only_b) * (only_a + neither)
    correlation = association / math.sqrt(margins) if margins else 0.0
    return _newcombe(Rate.of(a), Rate.of(b), correlation)


def difference(first: Rate, second: Rate) -> Difference:
    """One rate minus another from independent trials, with Newcombe's interval."""
    _require_trials(first, second)
    return _newcombe(first, second, correlation=0.0)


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
