import re
import shutil
from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from assets.errors import InputError
from learning import trainer
from learning.evaluate import EvaluateConfig, evaluate
from learning.il.config import IlConfig
from learning.loading import load_trained
from learning.sac.config import SacConfig
from learning.stored_episodes import choose_episodes
from learning.train import train
from learning.value_maps.samples import Samples
from sim.task.actions import action_to_points, points_to_action
from sim.task.collar import NOMINAL
from sim.task.primitives import PRIMITIVES
from sim.task.store import EpisodeStore
from sim.task.top_down import pixel_to_world

pytest.importorskip("stable_baselines3")

from learning.sac.networks import SIZES, Encoding
from learning.sac.replay import StoredTransitions

BOXES = PRIMITIVES["improved"].boxes
GOOD, BAD = (
    NOMINAL[:2] + BOXES[:, :, 0] + share * np.diff(BOXES, axis=2)[:, :, 0] for share in (0.7, 0.2)
)
MASKS = np.zeros((2, 3, 128, 128), np.uint8)
SEEN = {
    "height": np.zeros((2, 128, 128), np.float32),
    "masks": MASKS,
    "collar": np.tile(NOMINAL, (2, 1)),
}


def episode(number):
    """In turn: a fault in the first primitive, a failure in the second, and a success."""
    s1, success = number % 3 > 0, number % 3 > 1
    actions = points_to_action([(GOOD if s1 else BAD)[0], (GOOD if success else BAD)[1]])
    actions[1] = actions[1] if s1 else np.nan
    labels = {"garment": f"shirt {number}", "split": "test" if number > 8 else "train"}
    outcomes = {"s1": s1, "success": success, "hung": success, "fault": not s1}
    return (
        {"episode": number, "actions": actions, "primitives": "improved"} | SEEN | labels | outcomes
    )


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    folder = tmp_path_factory.mktemp("data")
    EpisodeStore(folder / "episodes").append([episode(number) for number in range(12)])
    return folder


def chosen_points(folder):
    policy, _ = load_trained(folder, "improved")
    return action_to_points(policy(SEEN | {"stage": np.arange(2)}), [0, 1], NOMINAL)


@pytest.mark.parametrize(("kind", "steps", "batch"), [(IlConfig, 60, 2), (SacConfig, 200, 8)])
def test_a_baseline_learns_the_points_that_succeed(kind, steps, batch, data, tmp_path):
    summary = train(kind(out=tmp_path / "run", data=data, steps=steps, batch=batch))
    assert (summary["episodes"], summary["successes"]) == (9, 3)
    points = chosen_points(tmp_path / "run")
    assert np.linalg.norm(points - GOOD, axis=2).mean() < 0.03
    assert (np.linalg.norm(points - GOOD, axis=2) < np.linalg.norm(points - BAD, axis=2)).all()
    assert not [path for path in (tmp_path / "run").iterdir() if path.suffix in (".zip", ".pt")]


@pytest.mark.parametrize("kind", [IlConfig, SacConfig])
def test_the_paper_profile_trains_and_is_evaluated(kind, data, tmp_path):
    train(kind(out=tmp_path / "run", data=data, profile="paper", steps=1, batch=2))
    scene = {"edge_length": 0.04, "start_cache": None, "keypoints": "none", "animations": 0}
    config = EvaluateConfig(
        out=tmp_path / "test", policy=str(tmp_path / "run"), episodes=1, **scene
    )
    assert evaluate(config)["episodes"] == 1
    with pytest.raises(InputError, match="trained with the improved primitives"):
        load_trained(tmp_path / "run", "paper")


def test_sac_resumes_exactly_after_its_data_has_moved(data, tmp_path, monkeypatch):
    whole = SacConfig(out=tmp_path / "whole", data=data, steps=6, batch=2)
    train(whole)
    calls, sample = [], StoredTransitions.sample

    def stopping(*arguments, **keywords):
        calls.append(None)
        if len(calls) == 4:
            raise KeyboardInterrupt
        return sample(*arguments, **keywords)

    monkeypatch.setattr(trainer, "SECONDS_BETWEEN_SAVES", 0.0)
    monkeypatch.setattr(StoredTransitions, "sample", stopping)
    with pytest.raises(KeyboardInterrupt):
        train(replace(whole, out=tmp_path / "parts"))
    train(replace(whole, out=tmp_path / "parts", data=shutil.copytree(data, tmp_path / "moved")))
    assert len(calls) == 7
    files = [(tmp_path / run / "sac.safetensors").read_bytes() for run in ("whole", "parts")]
    assert files[0] == files[1]


def test_transitions_have_the_envs_rewards_and_go_on_after_the_first_tip(data):
    samples = [Samples(stage, "improved") for stage in range(2)]
    for each in samples:
        each.add(EpisodeStore.find(data))
    replay = StoredTransitions(samples, Encoding("improved", SIZES["small"]), 0.0, "cpu")
    batch = replay.sample(64)
    stages = batch.observations[:, -1, 0, 0]
    columns = (stages, batch.rewards[:, 0], batch.dones[:, 0])
    kinds = set(zip(*(column.tolist() for column in columns), strict=True))
    assert kinds == {(0, -1, 1), (0, 1, 0), (1, 0, 1), (1, 1, 1)}
    assert (batch.next_observations[:, -1] == 1).all()


@settings(derandomize=True, max_examples=20, deadline=None)
@given(st.lists(st.floats(-1, 1), min_size=4, max_size=4), st.integers(0, 1))
def test_an_action_lies_in_its_boxes_and_its_image_is_the_inverse_distance(action, stage):
    encoding = Encoding("improved", SIZES["paper"])
    seen, actions = (
        encoding.observations(torch.zeros(1, 4, 128, 128), stage),
        torch.tensor([action]),
    )
    places, view = encoding.places(seen, actions), encoding.views[stage]
    np.testing.assert_allclose(encoding.actions(places, stage), actions, atol=1e-5)
    points = view.to_table(places.numpy(), np.zeros((1, 3)))[0]
    assert (abs(points - points.clip(BOXES[stage, :, 0], BOXES[stage, :, 1])) < 1e-6).all()
    pixel = view.centre + pixel_to_world([70.5, 50.5]) - pixel_to_world([64, 64])
    expected = 0.02 / (np.linalg.norm(points - pixel, axis=1) + 0.02)
    np.testing.assert_allclose(encoding.action_images(seen, actions)[0, :, 50, 70], expected, 2e-3)


def test_test_garments_and_held_out_ones_are_never_learnt_from(data):
    assert choose_episodes(data, "improved", None).keys == set(range(9))
    assert choose_episodes(data, "improved", 3, held_out=["shirt 1"]).keys == {0, 2, 3}


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"episodes": 10}, "has 9 episodes"),
        ({"episodes": 2}, "None of the 2 episodes"),
        ({"primitives": "paper"}, "with the improved primitives"),
        ({"learning_rate": 0.0}, "learning_rate"),
        ({"pessimism": 1.0}, "pessimism"),
        ({"profile": "huge"}, "No profile"),
    ],
)
def test_what_cannot_be_learnt_from_is_refused(changes, cause, data, tmp_path):
    with pytest.raises(InputError, match=re.escape(cause)):
        train(SacConfig(out=tmp_path, data=data, **changes))
