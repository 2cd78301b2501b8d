import subprocess
import sys
from dataclasses import replace

import pytest
import tyro

from learning.command_line import command_line
from learning.keypoints.config import KeypointsConfig
from learning.train import _COMMANDS
from learning.value_maps.config import LossWeights, ValueMapsConfig


@pytest.mark.parametrize(
    ("name", "config"),
    [
        ("keypoints", KeypointsConfig(seed=3, learning_rate=0.01)),
        (
            "value-maps",
            ValueMapsConfig(neckline=False, start="wide", loss=LossWeights(pessimism=0)),
        ),
    ],
)
def test_a_checkpoints_command_gives_its_settings_again(name, config, tmp_path):
    words = command_line(f"learning.train {name}", replace(config, out=tmp_path)).split()
    assert tyro.cli(_COMMANDS, args=words[3:]) == config


def test_the_commands_import_nothing_heavy_before_they_run():
    code = "import sys, learning.train, learning.evaluate; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"torch", "quadrants"} & set(modules)
