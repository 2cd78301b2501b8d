import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import binomtest

from assets.errors import InputError
from sim.runs.statistics import (
    Rate,
    difference,
    fisher_p,
    mcnemar_p,
    paired_difference,
    probability_better,
    resampled_interval,
    trials_needed,
)


def pairs(counts):
    """Outcomes with so many cases of: both, only the first, only the second, neither."""
    return np.repeat([1, 1, 0, 0], counts), np.repeat([1, 0, 1, 0], counts)


def test_wilson_intervals_match_published_ones():
    assert str(Rate(19, 30)) == "63.3 % [45.5, 78.1]"
    assert str(Rate.of([True] * 8 + [False] * 22)) == "26.7 % [14.2, 44.4]"


@pytest.mark.parametrize("counts", [(0, 1), (1, 1), (0, 480), (3, 7), (451, 480), (480, 480)])
def test_wilson_intervals_match_scipys(counts):
    expected = binomtest(*counts).proportion_ci(method="wilson")
    assert Rate(*counts).interval == pytest.approx(expected, abs=1e-15)


def test_resampling_draws_whole_groups():
    groups = [np.zeros(100), np.ones(100)]
    assert resampled_interval(groups, np.mean, resamples=200, seed=0).tolist() == [0.0, 1.0]


def test_no_trials_say_nothing():
    assert math.isnan(Rate.of([]).value)
    assert Rate.of([]).interval == (0.0, 1.0)


@settings(derandomize=True, max_examples=30, deadline=None)
@given(st.lists(st.integers(0, 30), min_size=4, max_size=4).filter(sum))
def test_a_paired_interval_surrounds_the_difference_and_mirrors(counts):
    first, second = pairs(counts)
    difference = paired_difference(first, second)
    low, high = difference.interval
    assert difference.value == pytest.approx(first.mean() - second.mean())
    assert -1 - 1e-12 <= low <= difference.value <= high <= 1 + 1e-12
    assert low < high
    assert paired_difference(second, first).interval == pytest.approx((-high, -low))


def test_paired_intervals_cover_the_true_difference_without_being_wide():
    draws = np.random.default_rng(0).multinomial(100, [0.55, 0.12, 0.05, 0.28], size=300)
    low, high = np.transpose([paired_difference(*pairs(counts)).interval for counts in draws])
    assert np.mean((low <= 0.07) & (high >= 0.07)) == pytest.approx(0.95, abs=0.03)
    assert np.mean(high - low) == pytest.approx(2 * 1.96 * math.sqrt(0.1651 / 100), rel=0.1)


@pytest.mark.parametrize(
    "call",
    [lambda: Rate(4, 3), lambda: Rate.of([0.4, 1.0]), lambda: paired_difference([1], [1, 0])],
)
def test_what_is_no_rate_is_refused(call):
    with pytest.raises(InputError):
        call()


def test_fishers_test_gives_the_studies_values():
    assert fisher_p(Rate(19, 30), Rate(8, 30)) == pytest.approx(0.0089, abs=5e-5)
    assert fisher_p(Rate(7, 30), Rate(12, 30)) == pytest.approx(0.267, abs=5e-4)


@pytest.mark.parametrize(
    ("first", "second", "percent"),
    [
        ((7, 20), (2, 20), 96.7),
        ((7, 20), (4, 20), 84.7),
        ((23, 30), (19, 30), 86.5),
        ((30, 40), (19, 30), 85.3),
    ],
)
def test_the_probability_of_being_better_gives_the_studies_values(first, second, percent):
    assert 100 * probability_better(Rate(*first), Rate(*second)) == pytest.approx(percent, abs=0.1)
    assert 100 * probability_better(Rate(*second), Rate(*first)) == pytest.approx(
        100 - percent, abs=0.1
    )


def test_an_unpaired_difference_gives_newcombes_worked_example():
    assert difference(Rate(56, 70), Rate(48, 80)).interval == pytest.approx(
        (0.0524, 0.3339), abs=1e-4
    )


def test_mcnemars_test_counts_only_the_pairs_that_disagree():
    assert mcnemar_p(*pairs([20, 6, 0, 4])) == pytest.approx(2 / 2**6)
    assert mcnemar_p(*pairs([20, 0, 0, 4])) == 1


@pytest.mark.parametrize(("baseline", "effect"), [(0.3, 0.4), (0.9, -0.3)])
def test_the_trials_needed_give_fishers_test_its_power(baseline, effect):
    trials = trials_needed(baseline, effect)
    draws = np.random.default_rng(0).binomial(trials, [baseline, baseline + effect], (2000, 2))
    outcomes, counts = np.unique(draws, axis=0, return_counts=True)
    found = [fisher_p(Rate(a, trials), Rate(b, trials)) < 0.05 for a, b in outcomes]
    assert np.average(found, weights=counts) == pytest.approx(0.8, abs=0.05)
