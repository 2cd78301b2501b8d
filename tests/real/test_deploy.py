import json
import subprocess
import sys
import time

import numpy as np
import pytest

from assets.errors import InputError
from learning.trials.protocol import TrialProtocol
from real.deploy import DeployConfig, deploy
from sim.task.store import EpisodeStore

EMULATED = {"emulate": True, "device": "cpu"}


def test_the_pretrained_policy_hangs_a_shirt_through_the_drivers(tmp_path):
    for episodes in (1, 2, 3):  # Cloth is chaotic, so another CPU may fail at the first.
        if (summary := deploy(DeployConfig(episodes=episodes, out=tmp_path, **EMULATED)))["hung"]:
            break
    assert (summary["episodes"], summary["hung"]) == (episodes, pytest.approx(1 / episodes))
    *_, row = EpisodeStore(tmp_path / "episodes").rows()
    assert row["masks"].shape == (2, 3, 128, 128) and np.isfinite(row["actions"]).all()
    assert "emulators" in (tmp_path / "report.html").read_text()


def test_a_dry_run_plans_at_the_collar(tmp_path):
    summary = deploy(DeployConfig(dry_run=True, out=tmp_path, **EMULATED))
    points = {name: np.array(point) for name, *point in summary["plan"]}
    assert np.linalg.norm(points["press"] - (0.0, 0.5, 0.0)) < 0.15
    assert 0.3 < np.linalg.norm(points["left tip"] - points["right tip"]) < 0.5
    assert summary["objection"] == ""
    assert (tmp_path / "plan.png").exists() and not (tmp_path / "episodes").exists()


def test_trials_that_were_killed_keep_what_was_finished_and_resume(tmp_path):
    flags = "--emulate --cell peg --policy heuristic Heuristic --names a b --device cpu"
    flags += f" --blocks 1 --trials-per-block 2 --out {tmp_path}"
    store = EpisodeStore(tmp_path / "episodes")
    with subprocess.Popen([sys.executable, "-m", "real.deploy", *flags.split()]) as process:
        while process.poll() is None and not (tmp_path / "trials.csv").exists():
            time.sleep(0.05)
        process.kill()
    kept = list(store.rows())
    assert 1 <= len(kept) < 4

    protocol = TrialProtocol(blocks=1, trials_per_block=2)
    policies = {"policy": ("heuristic", "heuristic"), "names": ("a", "b")}
    deploy(DeployConfig(cell="peg", protocol=protocol, out=tmp_path, **policies, **EMULATED))
    rows = sorted(store.rows(), key=lambda row: row["episode"])
    assert [row["policy"] for row in rows] == ["a", "b", "b", "a"]
    assert all(row["success"] and row["block_temperature"] < 50 for row in rows)
    assert rows[0]["ended"] == kept[0]["ended"]
    # A pair starts alike, and in emulator time even two processes give the same episode.
    np.testing.assert_array_equal(rows[0]["state"].values, rows[1]["state"].values)
    assert json.loads((tmp_path / "summary.json").read_text())["episodes"] == 4


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({}, "--emulate, or --cell"),
        ({"emulate": True, "cell": "peg"}, "No policy 'pretrained' of joint targets"),
        ({"emulate": True, "policy": ("heuristic",)}, "No policy 'heuristic'"),
        ({"emulate": True, "policy": ("a", "b"), "episodes": 3}, "--trials-per-block"),
        ({"latency": 0.27}, "needs --emulate"),
    ],
)
def test_bad_settings_are_refused_before_anything_is_written(tmp_path, settings, message):
    with pytest.raises(InputError, match=message):
        deploy(DeployConfig(out=tmp_path / "run", device="cpu", **settings))
    assert not (tmp_path / "run").exists()


def test_a_missing_extra_is_named_before_anything_is_written(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "serial", None)
    with pytest.raises(InputError, match="extra `robot`"):
        deploy(DeployConfig(out=tmp_path / "run", **EMULATED))
    assert not (tmp_path / "run").exists()
