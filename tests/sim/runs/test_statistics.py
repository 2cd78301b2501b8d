import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from assets.errors import InputError
from sim.runs.statistics import Rate, paired_difference


def pairs(counts):
    """Outcomes with so many cases of: both, only the first, only the second, neither."""
    return np.repeat([1, 1, 0, 0], counts), np.repeat([1, 0, 1, 0], counts)


def test_wilson_intervals_match_published_ones():
    assert str(Rate(19, 30)) == "63.3 % [45.5, 78.1]"
    assert str(Rate.of([True] * 8 + [False] * 22)) == "26.7 % [14.2, 44.4]"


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
