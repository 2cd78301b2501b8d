from dataclasses import replace

import numpy as np
import pytest
import torch
from pyarrow import csv

from assets.errors import InputError
from learning.checkpoints import PRETRAINED
from learning.evaluate import EvaluateControlConfig, evaluate_control
from learning.imitation import profiles
from learning.imitation.loader import Loader
from learning.imitation.policy import CHECKPOINT_NAME, ChunkPolicy
from learning.imitation.recordings import Recordings
from learning.loading import load_policy
from learning.sensitivity import SensitivityConfig, sensitivity
from learning.trainer import Trainer
from sim.task.frames import Frames
from sim.task.playing import play
from sim.task.store import EpisodeStore
from tests.dot_task import TASK, DotCell, DotScene
from tests.stores import load, save

CPU = torch.device("cpu")


def sensitivity_of(run, dots):
    out = run.with_name(f"{run.name}-z")
    return sensitivity(SensitivityConfig(policy=run, dataset=str(dots), out=out, frames=60))


@pytest.mark.parametrize("model", ["act", "diffusion"])
def test_a_small_policy_learns_from_pictures(model, train, tmp_path):
    run = train(model, steps=200, batch=32)
    config = EvaluateControlConfig(
        env="Dot-v0",
        scene=DotScene(),
        policy=str(run),
        out=tmp_path / "test",
        episodes=30,
        animations=0,
    )
    assert evaluate_control(config)["success"] >= 0.7


@pytest.mark.parametrize("rate", [10.0, 10 / 3])
def test_a_policy_sees_what_the_loader_gives(rate, train, tmp_path, monkeypatch):
    monkeypatch.setitem(profiles.SMALL, "act", replace(profiles.SMALL["act"], rate=rate))
    policy, planned = ChunkPolicy.load(train("act", channel="pull", route="temporal")), []
    plan = policy.plan
    monkeypatch.setattr(
        policy, "plan", lambda seen, seeds: planned.append(seen) or plan(seen, seeds)
    )
    starts = DotScene().starts(0, 1, testing=True)
    EpisodeStore(tmp_path / "own").append(list(play(DotCell(1), policy, starts, record=True)))
    loader = Loader(Recordings.open([tmp_path / "own"], failures=True), policy.blueprint, tmp_path)
    assert len(planned) > 1
    for number, seen in enumerate(planned):
        windows = loader.windows(np.array([number * policy.period]), CPU)
        assert set(windows) == {*seen, "action"}
        for key, values in seen.items():
            np.testing.assert_array_equal(values, windows[key])


@pytest.mark.parametrize(
    ("model", "route", "senses"),
    [
        ("act", None, False),
        ("act", "direct", True),
        ("act", "temporal", True),
        ("diffusion", None, False),
        ("diffusion", "temporal", True),
        ("diffusion", "pretrained", False),
        ("diffusion", "auxiliary", False),
    ],
)
def test_z_curr_is_exactly_zero_unless_the_policy_senses(model, route, senses, train, dots):
    run = train(model, **({"channel": "pull", "route": route} if route else {}))
    summary = sensitivity_of(run, dots)
    assert (summary["z_curr"] > 0) == senses and summary["z_pos"] > 0
    assert sum(summary["phases"][phase]["frames"] for phase in TASK.phases) == 60


def test_film_starts_equal_to_its_base_and_leaves_it_alone(train, dots, tmp_path):
    base_run = train("diffusion", "base")
    run = train("diffusion", channel="pull", route="film", base=base_run)
    base, trained = (ChunkPolicy.load(each).network for each in (base_run, run))
    for name, value in base.state_dict().items():
        assert torch.equal(value, trained.state_dict()[name]), name
    fresh = type(trained)(trained.blueprint).eval()
    fresh.build_on(base)
    windows = Loader(Recordings.open([dots]), trained.blueprint, tmp_path).windows(
        np.arange(9), CPU
    )
    outputs = [each.actions(windows, range(9)) for each in (base, fresh, trained)]
    assert torch.equal(outputs[0], outputs[1]) and not torch.equal(outputs[0], outputs[2])


def test_a_soft_sensor_stands_in_for_the_channel(train, dots, tmp_path):
    base = train("diffusion", "base", channel="pull")
    run = train("diffusion", channel="pull", route="soft-sensor", base=base, steps=160)
    network = ChunkPolicy.load(run).network
    windows = Loader(Recordings.open([dots]), network.blueprint, tmp_path).windows(
        np.arange(500), CPU
    )
    assert network.sensor_losses(windows)["sensors"] < 0.2
    assert sensitivity_of(run, dots)["z_curr"] == 0


def test_the_cap_comes_from_the_training_episodes_alone(train, dots):
    scale = ChunkPolicy.load(train("act", channel="pull", route="winsorised", validation=0.5))
    pulls = [row["pull"].values for row in EpisodeStore.find(dots).rows(["pull"])]
    training = np.concatenate([pulls[at] for at in np.random.default_rng(0).permutation(80)[40:]])
    cap = scale.network.channel_scale.cap
    np.testing.assert_allclose(cap, np.quantile(training, 0.995, axis=0), rtol=1e-5)
    assert torch.equal(*scale.network.channel_scale(torch.stack([cap, 100 * cap])))


def test_an_interrupted_run_ends_with_the_same_weights(train, monkeypatch):
    whole, save = train("diffusion", "whole", steps=5), Trainer.save

    def save_and_stop(trainer):
        save(trainer)
        if trainer.step == 2:
            raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Trainer, "save", save_and_stop)
        train("diffusion", steps=5)
    resumed = train("diffusion", steps=5)
    assert (whole / CHECKPOINT_NAME).read_bytes() == (resumed / CHECKPOINT_NAME).read_bytes()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"channel": "infrared"}, "The data has: pull"),
        ({"route": "film", "channel": "pull"}, "--base"),
        ({"execute": 17}, "from 1 to 16"),
        ({"profile": "paper"}, "--profile small"),
        ({"dataset": ("nowhere",)}, "No episodes in nowhere"),
    ],
)
def test_bad_settings_are_explained(settings, message, train):
    with pytest.raises(InputError, match=message):
        train("diffusion", **settings)


def test_a_dataset_cannot_be_given_twice(dots):
    with pytest.raises(InputError, match="given twice"):
        Recordings.open([dots, dots / "episodes"])


def test_a_policy_refuses_another_task_and_other_joints(train):
    policy, cell = ChunkPolicy.load(train("act")), DotCell(1)
    for change, message in (
        ({"env_id": "PegInsert-v0"}, "is for Dot-v0"),
        ({"names": TASK.names[::-1]}, "moves x, y, and the env has y, x"),
    ):
        cell.task = replace(TASK, **change)
        with pytest.raises(InputError, match=message):
            policy.reset(cell, np.array([0]), np.array([0]))


def edited(dots, folder, edit):
    """Four of the demonstrations, with the columns that `edit` gives."""
    return (save(folder, (row | edit(row) for row in load(dots)[:4])),)


def evaluate_on_dots(policy, out):
    settings = {"env": "Dot-v0", "scene": DotScene(), "episodes": 1, "animations": 0}
    return evaluate_control(EvaluateControlConfig(policy=str(policy), out=out, **settings))


def test_a_policy_refuses_another_rate_before_the_run_folder_is_taken(train, dots, tmp_path):
    run = train("act", dataset=edited(dots, tmp_path / "slow", lambda row: {"rate": 5.0}))
    with pytest.raises(InputError, match="learnt at 5 Hz and the env is at 10 Hz"):
        evaluate_on_dots(run, tmp_path / "test")
    assert not (tmp_path / "test").exists()
    with pytest.raises(InputError, match="learnt at 5 Hz"):
        sensitivity_of(run, dots)


def test_a_folder_of_the_other_kind_of_policy_says_what_to_do(train, tmp_path):
    with pytest.raises(InputError, match="Add --env Dot-v0"):
        load_policy(str(train("act")))
    with pytest.raises(InputError, match="leave out --env"):
        evaluate_on_dots(PRETRAINED, tmp_path / "test")


def test_the_same_episodes_in_other_units_are_another_run(train, dots, tmp_path):
    def in_degrees(row):
        return {"action": Frames(np.degrees(row["action"].values), TASK.names)}

    for copy in "ab":
        train("act", dataset=edited(dots, tmp_path / copy, lambda row: {}))
    with pytest.raises(InputError, match="another version of these demonstrations"):
        train("act", dataset=edited(dots, tmp_path / "degrees", in_degrees))


def test_joints_need_no_names_but_each_needs_a_target(train, dots, tmp_path):
    def state(entries):
        return lambda row: {"state": Frames(row["state"].values[:, entries])}

    run = train("act", dataset=edited(dots, tmp_path / "unnamed", state([0, 1])))
    assert ChunkPolicy.load(run).blueprint.names == ["0", "1"]
    ChunkPolicy.load(run).require_fit(TASK)
    with pytest.raises(InputError, match="a target for each entry"):
        train("act", dataset=edited(dots, tmp_path / "wide", state([0, 1, 1])))


def test_a_base_must_see_every_camera_of_the_dataset(train, dots, tmp_path):
    dataset = edited(dots, tmp_path / "two", lambda row: {"side": row["view"]})
    base = train("diffusion", "base")
    with pytest.raises(InputError, match="does not see side"):
        train("diffusion", dataset=dataset, channel="pull", route="film", base=base)


def test_each_frame_of_z_curr_traces_to_its_episode_and_step(train, dots, tmp_path):
    rows = {7: load(dots)[0] | {"episode": 7}, 3: load(dots)[1] | {"episode": 3}}
    run = train("act", channel="pull")
    summary = sensitivity_of(run, save(tmp_path / "two", rows.values()))
    frames = csv.read_csv(tmp_path / "run-z" / "frames.csv").to_pylist()
    assert {frame["episode"] for frame in frames} == {3, 7}
    for frame in frames:
        assert frame["phase"] == TASK.phases[rows[frame["episode"]]["phase"].values[frame["step"]]]
    assert np.isnan(summary["z_curr_interval"]).all(), "Two episodes give no interval."
