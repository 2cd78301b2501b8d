from dataclasses import replace

import numpy as np
import pytest
import torch

from assets.errors import InputError
from learning.evaluate_control import EvaluateControlConfig, evaluate_control
from learning.imitation import profiles
from learning.imitation.loader import Loader
from learning.imitation.policy import CHECKPOINT_NAME, ChunkPolicy
from learning.imitation.recordings import Recordings
from learning.sensitivity import SensitivityConfig, sensitivity
from learning.trainer import Trainer
from sim.task.playing import play
from sim.task.store import EpisodeStore
from tests.dot_task import TASK, DotCell, DotScene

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


def test_a_policy_refuses_another_task(train):
    cell = DotCell(1)
    cell.task = replace(TASK, env_id="PegInsert-v0")
    with pytest.raises(InputError, match="is for Dot-v0"):
        ChunkPolicy.load(train("act")).reset(cell, np.array([0]), np.array([0]))
