import pytest

from learning.imitation.config import ActConfig, DiffusionConfig
from learning.imitation.training import train_imitation
from sim.generate import DemonstrateConfig, demonstrate
from tests.dot_task import DotScene


@pytest.fixture(scope="session")
def dots(tmp_path_factory):
    out = tmp_path_factory.mktemp("dots")
    demonstrate(
        DemonstrateConfig(env="Dot-v0", scene=DotScene(), out=out, episodes=80, animations=0)
    )
    return out


@pytest.fixture
def train(dots, tmp_path):
    def train(model, name="run", **settings):
        config = {"act": ActConfig, "diffusion": DiffusionConfig}[model]
        settings = {"dataset": (dots,), "steps": 3, "batch": 16} | settings
        train_imitation(config(out=tmp_path / name, **settings))
        return tmp_path / name

    return train
