"""Moments and effect sizes, with intervals that take the episode as the unit.

Frames of one episode are not independent. So each figure is a function of sums that every episode
adds to, and its interval comes from leaving out one episode at a time: the jackknife.
"""

from collections.abc import Callable
from dataclasses import astuple, dataclass
from math import comb

import numpy as np
from scipy import stats

from sim.runs.statistics import CONFIDENCE

_FEWEST_EPISODES = 3
_D_SCALE = 8**0.5
"""The error of d grows with d, and that of asinh(d / this) does not, so its interval is used."""


@dataclass(frozen=True)
class Estimate:
    """A figure for each entry of a channel, (entries,), with the ends of its interval, or NaN."""

    value: np.ndarray
    low: np.ndarray
    high: np.ndarray


def jackknife(
    sums: np.ndarray,
    figure: Callable[..., np.ndarray],
    *,
    episodes: int | None = None,
    limits: tuple[float, float] = (-np.inf, np.inf),
) -> Estimate:
    """`figure(*totals)` for the totals of `sums`, (terms, episodes, entries).

    `episodes` is the size of the smallest group that it rests on, if that is not all of them.
    """
    count, total = sums.shape[1], sums.sum(axis=1, keepdims=True)
    episodes = count if episodes is None else episodes
    with np.errstate(divide="ignore", invalid="ignore"):
        value = figure(*total)[0]
        value = np.where(np.isfinite(value), value, np.nan)
        error = np.sqrt((count - 1) * figure(*(total - sums)).var(axis=0))
    enough = episodes >= _FEWEST_EPISODES
    margin = error * (stats.t.ppf((1 + CONFIDENCE) / 2, episodes - 1) if enough else np.nan)
    return Estimate(value, (value - margin).clip(*limits), (value + margin).clip(*limits))


def power_sums(values: np.ndarray, centre: np.ndarray) -> np.ndarray:
    """What an episode's `values` (steps, entries) add: (6, entries).

    A `centre` near the values, the same for all episodes, keeps the powers from losing digits.
    """
    offsets = values - centre
    squares = offsets * offsets
    terms = (np.ones_like(offsets), values == 0, offsets, squares, squares * offsets, squares**2)
    return np.stack([term.sum(axis=0) for term in terms])


def describe(sums: np.ndarray, centre: np.ndarray) -> dict[str, Estimate]:
    """From the `power_sums` of each episode, (6, episodes, entries). Kurtosis is the excess."""

    def moment(order: int, count: np.ndarray, _: np.ndarray, *powers: np.ndarray) -> np.ndarray:
        mean, raw = powers[0] / count, [1.0, *(power / count for power in powers)]
        terms = [comb(order, k) * raw[k] * (-mean) ** (order - k) for k in range(1, order + 1)]
        return np.sum(terms, axis=0) + (-mean) ** order

    return {
        "zero_share": jackknife(sums, lambda count, zeros, *_: zeros / count, limits=(0, 1)),
        "mean": jackknife(sums, lambda count, _, total, *__: centre + total / count),
        "deviation": jackknife(sums, lambda *s: np.sqrt(moment(2, *s)), limits=(0, np.inf)),
        "skew": jackknife(sums, lambda *s: moment(3, *s) / moment(2, *s) ** 1.5),
        "kurtosis": jackknife(
            sums, lambda *s: moment(4, *s) / moment(2, *s) ** 2 - 3, limits=(-2, np.inf)
        ),
    }


def effect(values: np.ndarray, reference: np.ndarray) -> Estimate:
    """Cohen's d of one condition against another, NaN where neither varies.

    Each is (episodes, entries), with NaN for an episode that was never in that condition. An
    episode may have been in both.
    """
    terms, counts, gap = [], [], 0.0
    for sign, group in ((1, values), (-1, reference)):
        present, mean = np.isfinite(group), np.nanmean(group, axis=0)
        offsets = np.where(present, group - mean, 0.0)
        offsets[:, np.nanmin(group, axis=0) == np.nanmax(group, axis=0)] = 0.0  # Not 1e-17.
        terms += [present, offsets, offsets**2]
        counts.append(int(present[:, 0].sum()))
        gap += sign * mean

    def steadied_d(*sums: np.ndarray) -> np.ndarray:
        n_a, sum_a, squares_a, n_b, sum_b, squares_b = sums
        scatter = squares_a - sum_a**2 / n_a + squares_b - sum_b**2 / n_b
        d = (gap + sum_a / n_a - sum_b / n_b) / np.sqrt(scatter / (n_a + n_b - 2))
        return np.arcsinh(d / _D_SCALE)

    involved = (terms[0] | terms[3])[:, 0]
    found = jackknife(np.stack(terms)[:, involved], steadied_d, episodes=min(counts))
    return Estimate(*(_D_SCALE * np.sinh(each) for each in astuple(found)))
