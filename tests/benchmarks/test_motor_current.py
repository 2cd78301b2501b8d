import json

import pytest

from assets.errors import InputError
from benchmarks.motor_current import experiments
from benchmarks.motor_current.__main__ import STUDY, run_study
from benchmarks.motor_current.config import POLICIES, MotorCurrentConfig
from learning.trials.protocol import TrialProtocol


def test_the_docs_follow_from_the_committed_rows(tmp_path):
    tables = run_study(MotorCurrentConfig(out=tmp_path, verify=True))["tables"]
    assert [row["Pairs"] for row in tables["benefit"]] == [100] * 4
    assert (tmp_path / "tables/motor-current-forest.png").exists()
    assert all(path.suffix == ".csv" for path in STUDY.published_rows.iterdir())


def test_a_tiny_run_goes_from_demonstrations_to_tables(tmp_path, monkeypatch):
    monkeypatch.setattr(experiments, "_PROBE_TRIALS", 3)
    monkeypatch.setattr(experiments, "_UNSEEN_EPISODES", 1)
    brief = TrialProtocol(blocks=1, trials_per_block=1, timeout=0.5)
    monkeypatch.setattr(MotorCurrentConfig, "protocol", brief)
    config = MotorCurrentConfig(out=tmp_path, demonstrations=2, steps=2, device="cpu")
    summary = run_study(config)
    assert summary["episodes"] == 8
    for row in summary["tables"]["use"]:
        assert row["z_curr"].startswith("0.000 ") or POLICIES[row["Policy"]].route
    trained = json.loads((tmp_path / "policies/DP-M/summary.json").read_text())
    assert trained["training_episodes"] == 2


def test_a_run_without_trials_is_refused():
    with pytest.raises(InputError, match="blocks must be at least 1"):
        MotorCurrentConfig(blocks=0)
