import json
import signal
import subprocess
import sys
import time
from dataclasses import replace
from functools import partialmethod

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest
import trimesh
from hypothesis import given, settings
from hypothesis import strategies as st

from assets.errors import InputError
from assets.procedural.garments import make_garment
from assets.procedural.hangers import make_hanger
from sim.generate import GenerateConfig, generate
from sim.scene_config import SceneConfig
from sim.table.cell import SimulatedWorkcell
from sim.table.plan import EpisodePlan
from sim.task.camera import look_at
from sim.task.store import EpisodeStore
from sim.wardrobe import Wardrobe


def small(out, **changes):
    config = GenerateConfig(out=out, garments=3, edge_length=0.04, animations=0, start_cache=None)
    return replace(config, **changes)


def contents(run):
    table = EpisodeStore(run / "episodes").read()
    return repr(table.to_pydict())


def test_a_run_has_a_dataset_meshes_a_summary_and_an_animated_report(tmp_path, monkeypatch):
    tiny = look_at((0.1, -0.25, 0.85), (0.0, 0.4, 0.0), focal_length=30.0, size=(32, 32))
    monkeypatch.setattr(
        SimulatedWorkcell, "picture", partialmethod(SimulatedWorkcell.picture, camera=tiny)
    )
    generate(small(tmp_path, save_meshes=True, animations=1, episodes_per_garment=2))
    frame = pd.read_parquet(tmp_path / "episodes")
    summary = json.loads((tmp_path / "summary.json").read_text())
    assert (summary["episodes"], summary["device"]) == (6, "cpu")
    assert summary["episodes_per_second"] > 0
    for key, column in (
        ("s1", "s1"),
        ("success", "success"),
        ("hung", "hung"),
        ("faults", "fault"),
    ):
        assert summary[key] == pytest.approx(frame[column].mean())
    assert (frame.hung <= frame.success).all()
    assert (frame.success <= frame.s1).all()
    assert (frame.s1 == [np.isfinite(actions).all() for actions in frame.actions]).all()
    assert frame.seed.is_unique
    assert "data:image/webp" in (tmp_path / "report.html").read_text()

    folder = tmp_path / "meshes" / "4"
    rest, final = (
        trimesh.load(folder / f"{name}.obj", process=False) for name in ("rest", "garment")
    )
    np.testing.assert_allclose(rest.vertices, make_garment(1, edge_length=0.04).vertices, atol=1e-6)
    assert np.array_equal(rest.faces, final.faces)
    hanger, tips = (
        trimesh.load(folder / "hanger.obj"),
        json.loads((folder / "tips.json").read_text()),
    )
    assert np.linalg.norm(hanger.vertices - tips["left"], axis=1).min() < 0.012


def test_a_killed_run_resumes_to_the_same_dataset_at_any_batch_size(tmp_path):
    flags = (
        "--garments 3 --episodes-per-garment 2 --edge-length 0.04 --animations 0 --start-cache None"
    )
    command = [sys.executable, "-m", "sim.generate", *flags.split(), "--out", tmp_path / "killed"]
    with subprocess.Popen(
        [*command, "--batch", "1", "--threads", "1", "--device", "cpu"]
    ) as process:
        while process.poll() is None and not list(tmp_path.glob("killed/episodes/shard*")):
            time.sleep(0.02)
        process.send_signal(signal.SIGKILL)
    assert 0 < len(EpisodeStore(tmp_path / "killed/episodes").finished_episodes()) < 6
    generate(small(tmp_path / "killed", episodes_per_garment=2, batch=4))
    generate(small(tmp_path / "whole", episodes_per_garment=2))
    assert contents(tmp_path / "killed") == contents(tmp_path / "whole")


def test_repeating_a_run_changes_nothing_and_another_run_is_refused(tmp_path):
    first = generate(small(tmp_path, garments=1))
    stored = contents(tmp_path)
    assert (
        generate(small(tmp_path, garments=1))["episodes_per_second"] == first["episodes_per_second"]
    )
    with pytest.raises(InputError, match="seed was 0, now 1"):
        generate(small(tmp_path, garments=1, seed=1))
    assert contents(tmp_path) == stored


def test_branches_share_a_start_that_is_settled_once_and_differ_in_actions(tmp_path):
    summary = generate(small(tmp_path, garments=1, branches=3))
    frame = pd.read_parquet(tmp_path / "episodes")
    assert summary["cached_starts"] == 2
    assert len({height[: 128 * 128].tobytes() for height in frame.height}) == 1
    assert len({actions.tobytes() for actions in frame.actions}) == 3


@settings(derandomize=True, deadline=None, max_examples=10)
@given(st.integers(0, 99), st.integers(2, 4))
def test_branches_never_straddle_the_validation_split(seed, branches):
    plan = EpisodePlan(Wardrobe(SceneConfig(garments=60, split="all")), seed, 2, branches)
    frame = pd.DataFrame(map(plan.labels, range(len(plan))))
    assert (frame.groupby("state").validation.nunique() == 1).all()
    assert 0 < frame.validation.mean() < 0.3
    assert not frame.validation[frame.split == "test"].any()


def test_users_meshes_run_and_a_changed_file_is_another_run(tmp_path):
    folder = tmp_path / "clothes"
    folder.mkdir()
    garment, hanger = make_garment(2, edge_length=0.04), make_hanger(0)
    trimesh.Trimesh(garment.vertices * 1000, garment.faces).export(folder / "<b>tee.PLY", "ply")
    trimesh.Trimesh(hanger.vertices, hanger.faces).export(folder / "wire.stl")
    config = small(
        tmp_path / "run", garment_dir=folder, hanger=folder / "wire.stl", episodes_per_garment=2
    )
    generate(config)
    frame = pd.read_parquet(tmp_path / "run/episodes")
    assert (set(frame.garment), set(frame.hanger)) == ({"<b>tee"}, {"wire"})
    assert "&lt;b&gt;tee" in (tmp_path / "run/report.html").read_text()
    trimesh.Trimesh(garment.vertices * 1010, garment.faces).export(folder / "<b>tee.PLY", "ply")
    with pytest.raises(InputError, match="different run"):
        generate(config)


def test_what_is_no_garment_is_refused_before_anything_is_written(tmp_path):
    trimesh.creation.icosphere(radius=0.3).export(tmp_path / "ball.obj")
    with pytest.raises(InputError, match=r"ball\.obj"):
        generate(small(tmp_path / "run", garment_dir=tmp_path))
    assert not (tmp_path / "run").exists()


def test_a_named_device_that_is_missing_is_a_one_line_error(tmp_path):
    missing = "cuda" if sys.platform == "darwin" else "metal"
    command = [sys.executable, "-m", "sim.generate", "--device", missing, "--out", tmp_path / "run"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 2
    assert result.stderr.startswith(f"error: No {missing} device")


def test_a_hanger_file_makes_another_run_whatever_its_name(tmp_path):
    generate(small(tmp_path / "run", garments=1))
    hanger = make_hanger(0)
    trimesh.Trimesh(hanger.vertices, hanger.faces).export(tmp_path / "hanger.obj")
    with pytest.raises(InputError, match="hanger file was absent"):
        generate(small(tmp_path / "run", garments=1, hanger=tmp_path / "hanger.obj"))


def test_a_stored_episode_plays_again_through_the_env(tmp_path):
    generate(small(tmp_path))
    row = pd.read_parquet(tmp_path / "episodes").iloc[2]
    env = gym.make("HangerInsert-v0", garments=3, split="all", edge_length=0.04)
    env.reset(seed=int(row.seed), options={"garment": row.garment_number})
    observation, _, _, _, info = env.step(row.actions[:4])
    assert info["coverage"] == row.coverage[0]
    assert np.array_equal(observation["height"].ravel(), row.height[128 * 128 :])
