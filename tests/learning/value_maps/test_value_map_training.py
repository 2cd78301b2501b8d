import shutil
from dataclasses import replace
from unittest.mock import Mock

import pandas as pd
import pytest
import trimesh
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from assets.errors import InputError
from assets.procedural.garments import make_garment
from learning import trainer
from learning.loading import load_policy
from learning.value_maps import training
from learning.value_maps.config import LossWeights, ValueMapsConfig
from learning.value_maps.policy import CHECKPOINT_NAME
from learning.value_maps.rollouts import Rollouts, Sources
from learning.value_maps.training import train_value_maps
from sim.task.store import EpisodeStore


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    config = ValueMapsConfig(
        out=tmp_path_factory.mktemp("value-maps"),
        garments=6,
        edge_length=0.04,
        offline_episodes=8,
        offline_steps=20,
        rounds=1,
        round_episodes=4,
        round_steps=4,
        validation_episodes=2,
        batch=2,
        start_cache=None,
    )
    return config, train_value_maps(config)


def frames(run, purpose):
    return pd.concat(pd.read_parquet(folder) for folder in sorted((run / purpose).iterdir()))


def test_a_run_leaves_its_phases_curves_and_maps(finished):
    config, summary = finished
    assert [phase["training_episodes"] for phase in summary["phases"]] == [8, 12]
    assert summary["hung"] == max(phase["validation"]["hung"] for phase in summary["phases"])
    assert "Value maps on validation garments" in (config.out / "report.html").read_text()
    events = EventAccumulator(str(config.out / "tensorboard")).Reload()
    assert [event.step for event in events.Scalars("validation/hung")] == [20, 24]
    assert events.Scalars("loss/press")[0].value > 0


def test_validation_garments_are_training_split_ones_that_are_never_trained_on(finished):
    played, validation = (frames(finished[0].out, name) for name in ("episodes", "validation"))
    assert (len(played), len(validation)) == (12, 4)
    assert {*played.split, *validation.split} == {"train"}
    assert validation.validation.all() and not played.validation.any()
    assert not set(played.garment) & set(validation.garment)


def test_a_run_stopped_while_it_learns_and_while_it_plays_resumes_exactly(
    finished, tmp_path, monkeypatch
):
    whole, _ = finished
    config = replace(whole, out=tmp_path)

    def stop_at(owner, name, call):
        calls, function = [], getattr(owner, name)

        def stopping(*arguments):
            calls.append(None)
            if len(calls) == call:
                raise KeyboardInterrupt
            return function(*arguments)

        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
            patch.setattr(trainer, "SECONDS_BETWEEN_SAVES", 0.0)
            patch.setattr(owner, name, stopping)
            train_value_maps(config)

    stop_at(training, "pair_losses", 7)
    stop_at(EpisodeStore, "append", 4)
    stop_at(training, "pair_losses", 3)
    train_value_maps(config)
    assert (tmp_path / CHECKPOINT_NAME).read_bytes() == (whole.out / CHECKPOINT_NAME).read_bytes()
    for purpose in ("episodes", "validation"):
        actions = [repr(frames(run, purpose).actions.tolist()) for run in (tmp_path, whole.out)]
        assert actions[0] == actions[1]


def test_lost_episodes_are_made_again_or_missed_and_fewer_rounds_refused(finished, tmp_path):
    config = replace(finished[0], out=shutil.copytree(finished[0].out, tmp_path / "run"))
    with pytest.raises(InputError, match="more than 0 rounds"):
        train_value_maps(replace(config, rounds=0))
    for store in ("0-wide", "1-wide"):
        next((config.out / "episodes" / store).iterdir()).unlink()
    with pytest.raises(InputError, match="round 1 are missing"):
        train_value_maps(config)
    assert len(EpisodeStore(config.out / "episodes/0-wide").finished_episodes()) == 4


def test_a_run_takes_its_offline_episodes_from_a_store(finished, tmp_path, caplog):
    source = EpisodeStore(tmp_path / "data")
    for purpose, first in (("validation", 0), ("episodes", 100)):
        rows = EpisodeStore(finished[0].out / purpose / "0-paper").rows()
        source.append([row | {"episode": first + at} for at, row in enumerate(rows)])
    (source.folder / "config.json").write_text('{"config": {"density": 0.18, "hanger": null}}')
    changes = {"offline_episodes": 3, "offline_steps": 1, "rounds": 0, "start": "paper"}
    config = replace(finished[0], out=tmp_path / "run", data=source.folder, **changes)
    train_value_maps(config)
    assert frames(config.out, "episodes").episode.tolist() == [100, 101, 102]
    assert "was made with --density 0.18. Give that here too" in caplog.text
    assert Sources.open(replace(config, offline_episodes=None)).offline_episodes == 4


def test_a_run_with_more_rounds_is_unfinished_until_it_has_played_them(
    finished, tmp_path, monkeypatch
):
    config = replace(finished[0], out=shutil.copytree(finished[0].out, tmp_path / "run"), rounds=2)
    monkeypatch.setattr(Rollouts, "train", Mock(side_effect=KeyboardInterrupt))
    with pytest.raises(KeyboardInterrupt):
        train_value_maps(config)
    assert "had not finished" in load_policy(str(config.out)).description


def test_a_users_garments_and_fabric_reach_every_start_and_identify_the_run(tmp_path):
    garment = make_garment(0, edge_length=0.04)
    mesh = trimesh.Trimesh(garment.vertices, garment.faces, process=False)
    config = ValueMapsConfig(garment_dir=tmp_path, density=0.18, edge_length=0.04)
    mesh.export(tmp_path / "a.obj")
    with pytest.raises(InputError, match="has one garment"):
        Sources.open(replace(config, start="paper"))
    mesh.export(tmp_path / "b.obj")
    sources = Sources.open(config)
    assert [(len(each), each.draw(0).fabric.density) for each in sources.wardrobes] == [
        (2, 0.18)
    ] * 2
    assert list(sources.fingerprints()) == ["garment a.obj", "garment b.obj"]


def test_other_settings_cannot_resume_a_run(finished):
    with pytest.raises(InputError, match=r"loss\.pessimism was 0\.3"):
        train_value_maps(replace(finished[0], loss=LossWeights(pessimism=0.0)))


@pytest.mark.parametrize(
    "setting", [{"garments": 1}, {"offline_episodes": 1}, {"temperature": -1.0}, {"mistakes": 25.0}]
)
def test_bad_settings_are_refused(setting):
    with pytest.raises(InputError, match=next(iter(setting))):
        ValueMapsConfig(**setting)
