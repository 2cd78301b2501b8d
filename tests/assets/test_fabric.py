from dataclasses import asdict

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from assets.errors import InputError
from assets.fabric import DENIM, LIGHT_JERSEY, Fabric, sample_fabric


@settings(derandomize=True, deadline=None)
@given(st.integers(0, 2**32))
def test_samples_are_seeded_and_lie_between_jersey_and_denim(seed):
    fabric = sample_fabric(np.random.default_rng(seed))
    assert fabric == sample_fabric(np.random.default_rng(seed))
    for name, value in asdict(fabric).items():
        assert getattr(LIGHT_JERSEY, name) <= value <= getattr(DENIM, name)


def test_heavier_fabrics_tend_to_be_stiffer():
    rng = np.random.default_rng(0)
    samples = np.log([list(asdict(sample_fabric(rng)).values()) for _ in range(300)])
    with_density = np.corrcoef(samples.T)[0, 1:]
    assert ((with_density > 0.8) & (with_density < 0.99)).all()


@pytest.mark.parametrize("name", asdict(Fabric()))
@pytest.mark.parametrize("value", [0.0, -1.0, float("inf"), float("nan")])
def test_unphysical_values_are_refused(name, value):
    with pytest.raises(InputError, match=name):
        Fabric(**{name: value})


@pytest.mark.parametrize(
    ("name", "value", "hint"),
    [
        ("density", 180.0, "g/m"),
        ("density", 5.3, "kg/m"),  # oz/yd^2
        ("stretch_stiffness", 0.2, "N/m"),  # N/mm
        ("stretch_stiffness", 4e5, "times thickness"),  # Pa
        ("bending_stiffness", 0.05, "gf cm"),
        ("bending_stiffness", 20.0, "N m"),  # uN m
    ],
)
def test_values_in_another_unit_are_refused_with_the_right_one(name, value, hint):
    with pytest.raises(InputError, match=f"{name} must be .*{hint}"):
        Fabric(**{name: value})
