import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from assets.errors import InputError
from learning.characterise.__main__ import CharacteriseConfig, characterise
from learning.characterise.pose import pose_dependence
from learning.characterise.statistics import describe, effect, power_sums
from sim.task.frames import Frames
from tests.stores import primitives, recordings, save


def described(episodes):
    centre = episodes[0][0]
    return describe(np.stack([power_sums(each, centre) for each in episodes], axis=1), centre)


def covered(estimate, truth):
    return np.mean((estimate.low <= truth) & (truth <= estimate.high))


@settings(derandomize=True, max_examples=25, deadline=None)
@given(st.lists(st.integers(20, 60), min_size=1, max_size=5), st.sampled_from([0, 250, 1e6]))
def test_moments_are_those_of_all_frames(lengths, offset):
    rng = np.random.default_rng(lengths)
    episodes = [offset + rng.geometric(0.4, (length, 2)) - 1.0 for length in lengths]
    frames, found = np.concatenate(episodes), described(episodes)
    expected = {
        "zero_share": (frames == 0).mean(axis=0),
        "mean": frames.mean(axis=0),
        "deviation": frames.std(axis=0),
        "skew": stats.skew(frames),
        "kurtosis": stats.kurtosis(frames),
    }
    for name, value in expected.items():
        np.testing.assert_allclose(found[name].value, value, rtol=1e-6, atol=1e-8)
    assert np.isnan(found["mean"].low).all() == (len(lengths) < 3)


def test_intervals_hold_when_the_frames_of_an_episode_are_alike():
    # Each of the 600 entries is an experiment of its own.
    rng = np.random.default_rng(0)
    episodes = [
        (rng.normal(size=600) + rng.normal(0, 0.3, (40, 600))).clip(min=0) for _ in range(20)
    ]
    assert covered(described(episodes)["zero_share"], 0.5) == pytest.approx(0.95, abs=0.03)


@pytest.mark.parametrize("design", ["apart", "unequal", "same episodes"])
@pytest.mark.parametrize("d", [0, 1.5, 13])
def test_the_interval_of_d_covers_the_true_effect(design, d):
    rng = np.random.default_rng(0)
    shared = rng.normal(size=(30, 10_000))
    values, reference = (0.8 * shared + 0.6 * rng.normal(size=shared.shape) for _ in range(2))
    if design != "same episodes":
        size = 15 if design == "apart" else 6
        values[size:], reference[:size] = np.nan, np.nan
    assert 0.93 <= covered(effect(values + d, reference), d) <= 0.99


def test_d_is_the_studys_for_its_rigid_grasp():
    unit = stats.zscore(stats.norm.ppf(np.linspace(0.03, 0.97, 15)), ddof=1)[:, None]
    absent = np.full((15, 1), np.nan)
    found = effect(np.vstack([91.5 + 26.7 * unit, absent]), np.vstack([absent, 27.3 + 0.9 * unit]))
    assert found.value == pytest.approx(3.40, abs=0.005)


def test_pose_explains_what_follows_it_and_not_an_episodes_own_offset():
    rng = np.random.default_rng(0)
    episodes = np.repeat(np.arange(12), 50)
    poses = 0.3 * rng.normal(size=(12, 2))[episodes] + rng.uniform(-1, 1, (600, 2))
    values = np.column_stack([5 * poses[:, 0], rng.normal(size=12)[episodes], np.ones(600)])
    share = pose_dependence(values, poses, episodes, rng)[0].value
    assert share[0] > 0.8 and share[1] < 0.05 and np.isnan(share[2])


def test_conditions_come_from_phases_outcomes_columns_and_datasets(tmp_path):
    def with_infrared(rows, level):
        rng = np.random.default_rng(level)
        for row in rows:
            light = rng.normal(level, 3, (row["steps"], 3))
            light[:, 0] -= 100 * row["phase"].values
            light[0, 1] = np.nan
            yield row | {"infrared": Frames(light), "shirt": "$<b>" if row["episode"] % 2 else "a"}

    dark, bright = (
        save(tmp_path / str(level), with_infrared(recordings(6), level)) for level in (150, 200)
    )
    settings = {"channel": ("infrared",), "by": ("phase", "shirt", "dataset"), "reference": "NEAR"}
    characterise(CharacteriseConfig(datasets=(dark, bright), out=tmp_path / "out", **settings))
    found = json.loads((tmp_path / "out/summary.json").read_text())["channels"]["infrared"]
    assert found["skipped_frames"] == 12 and list(found["by"]) == ["phase", "shirt", "dataset"]
    by_phase = found["by"]["phase"]["conditions"]["far"]["mean"]
    assert by_phase["0"]["intervals"]["d"][0] > 2 and abs(by_phase["2"]["d"]) < 0.1
    assert found["by"]["dataset"]["conditions"][bright]["mean"]["2"]["d"] > 10
    assert "<b>" not in (tmp_path / "out/report.html").read_text()


@pytest.mark.parametrize(
    ("make", "settings", "message"),
    [
        (primitives, {}, "no recordings"),
        (recordings, {"channel": ("view",)}, "No 'view'.*pull"),
        (recordings, {"by": ("pull",)}, "No 'pull'.*phase"),
        (recordings, {"reference": "farr"}, "No condition 'farr'.*far, near"),
        (recordings, {"where": ("steps<0",)}, "No episode"),
    ],
)
def test_mistakes_are_explained(tmp_path, make, settings, message):
    datasets = (save(tmp_path / "a", make(2)),)
    with pytest.raises(InputError, match=message):
        characterise(CharacteriseConfig(datasets=datasets, out=tmp_path / "out", **settings))
