import json
import shutil
from dataclasses import replace

import pandas as pd
import pytest

from assets.errors import InputError
from learning.checkpoints import PRETRAINED
from learning.evaluate import EvaluateConfig, evaluate
from learning.loading import load_detector, load_policy
from learning.value_maps.policy import CHECKPOINT_NAME


def small(out, **changes):
    config = EvaluateConfig(out=out, episodes=2, edge_length=0.04, animations=0, start_cache=None)
    return replace(config, **changes)


def test_the_shipped_networks_pick_up_hangers_and_hang_unseen_shirts(tmp_path):
    config = small(tmp_path, episodes=8, edge_length=0.02, animations=1, save_meshes=True)
    summary = evaluate(config)
    assert summary["hung"] >= 0.75
    assert set(pd.read_parquet(tmp_path / "episodes").split) == {"test"}
    assert len(summary["by_garment"]) == 8
    assert sum(kind["episodes"] for kind in summary["by_hanger"].values()) == 8
    assert list(tmp_path.glob("animations/*.webp"))
    assert (tmp_path / "meshes/7/garment.obj").exists()


def test_the_shipped_weights_fit_in_six_megabytes():
    assert sum(path.stat().st_size for path in PRETRAINED.iterdir()) < 6e6


def test_policies_meet_the_same_starts_and_failures_are_shown(tmp_path):
    frames = []
    for policy in ("Random", "fixed"):
        evaluate(small(tmp_path / policy, policy=policy, episodes=3, keypoints="none"))
        frames.append(pd.read_parquet(tmp_path / policy / "episodes"))
    assert frames[0].seed.equals(frames[1].seed)
    assert all(
        (a[: 128**2] == b[: 128**2]).all() for a, b in zip(*(f.height for f in frames), strict=True)
    )
    assert "Failures as the policy saw them" in (tmp_path / "Random/report.html").read_text()


def test_more_episodes_extend_a_run_and_another_policy_is_refused(tmp_path):
    moved = shutil.copytree(PRETRAINED, tmp_path / "my run")
    evaluate(small(tmp_path / "run", episodes=1))
    assert evaluate(small(tmp_path / "run", policy=str(moved)))["episodes"] == 2
    with pytest.raises(InputError, match="the policy was"):
        evaluate(small(tmp_path / "run", policy="fixed"))
    assert json.loads((tmp_path / "run/summary.json").read_text())["episodes"] == 2


def test_weights_of_an_unfinished_training_are_named_as_such(tmp_path, caplog):
    (tmp_path / "config.json").touch()
    (tmp_path / "state.safetensors").touch()
    with pytest.raises(InputError, match="unfinished, and has no weights yet"):
        load_policy(str(tmp_path))
    shutil.copytree(PRETRAINED, tmp_path, dirs_exist_ok=True)
    assert load_policy(str(tmp_path)).description.endswith("had not finished")
    load_detector(str(tmp_path))
    (tmp_path / "summary.json").touch()
    assert "had not finished" not in load_policy(str(tmp_path)).description
    assert caplog.text.count("not its final weights") == 2


def test_what_cannot_be_run_is_refused_with_its_cause_before_anything_is_written(tmp_path):
    broken = shutil.copytree(PRETRAINED, tmp_path / "broken")
    (broken / CHECKPOINT_NAME).write_bytes((broken / CHECKPOINT_NAME).read_bytes()[:-9] + bytes(9))
    for changes, cause in (
        ({"policy": "pretrianed"}, "Give pretrained, heuristic, fixed, random"),
        ({"policy": ""}, "No policy"),
        ({"policy": str(tmp_path)}, "There is no"),
        ({"policy": str(broken)}, "damaged"),
        ({"keypoints": "exact"}, "Give pretrained, none"),
        ({"primitives": "paper"}, "trained with the improved primitives"),
    ):
        with pytest.raises(InputError, match=cause):
            evaluate(small(tmp_path / "run", **changes))
    assert not (tmp_path / "run").exists()
