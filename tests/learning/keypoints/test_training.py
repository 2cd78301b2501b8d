import json
import subprocess
import sys
from dataclasses import replace

import pytest

from assets.errors import InputError
from learning import trainer
from learning.keypoints.config import KeypointsConfig
from learning.keypoints.examples import Examples
from learning.keypoints.training import train_keypoints


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    out = tmp_path_factory.mktemp("keypoints")
    config = KeypointsConfig(out=out, hangers=20, views=2, steps=60, batch=8, validate_every=20)
    return config, train_keypoints(config)


def test_a_run_learns_and_leaves_its_records(finished):
    config, summary = finished
    assert summary["mean_error"] < 0.03  # Untrained, it is about 0.14.
    assert (summary["training_hangers"], summary["hangers"], summary["views"]) == (16, 2, 4)
    assert json.loads((config.out / "summary.json").read_text()).items() >= summary.items()
    assert "The worst" in (config.out / "report.html").read_text()
    assert list((config.out / "tensorboard").iterdir())


def test_an_interrupted_run_resumes_exactly(finished, tmp_path, monkeypatch):
    whole, summary = finished
    config, losses, calls = replace(whole, out=tmp_path), Examples.losses, []

    def interrupt_once(*arguments):
        calls.append(None)
        if len(calls) == 25:
            raise KeyboardInterrupt
        return losses(*arguments)

    monkeypatch.setattr(Examples, "losses", interrupt_once)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(trainer, "SECONDS_BETWEEN_SAVES", 0.0)
        train_keypoints(config)
    assert train_keypoints(config) == summary
    assert len(calls) == config.steps + 1
    for name in ("keypoints.safetensors", "state.safetensors"):
        assert (config.out / name).read_bytes() == (whole.out / name).read_bytes()


def test_other_settings_cannot_resume_a_run(finished):
    with pytest.raises(InputError, match="steps was 60, now 61"):
        train_keypoints(replace(finished[0], steps=61))


def test_hangers_are_split_without_overlap():
    assert KeypointsConfig().split() == (range(800), range(800, 900), range(900, 1000))


@pytest.mark.parametrize("setting", [{"hangers": 9}, {"steps": 0}, {"learning_rate": float("nan")}])
def test_bad_settings_are_refused(setting):
    with pytest.raises(InputError, match=next(iter(setting))):
        KeypointsConfig(**setting)


def test_the_config_imports_nothing_heavy():
    code = (
        "import sys, learning.keypoints.config; assert not {'torch', 'quadrants'} & {*sys.modules}"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
