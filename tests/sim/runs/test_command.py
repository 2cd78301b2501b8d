from dataclasses import dataclass

import pytest

from assets.errors import InputError
from sim.runs.command import run_command


@dataclass(frozen=True)
class Config:
    garments: int = 1

    def __post_init__(self):
        if self.garments < 1:
            raise InputError("--garments must be at least 1.")


def raising(error):
    def main(config):
        raise error

    return main


def test_flags_become_the_config():
    seen = []
    run_command(Config, seen.append, ["--garments", "7"])
    assert seen == [Config(7)]


@pytest.mark.parametrize(
    ("main", "status", "message"),
    [
        (raising(InputError("No [neck].\nAdd one.")), 2, "error: No [neck]. Add one."),
        (raising(KeyboardInterrupt()), 130, "Stopped. Repeat the same command to resume."),
    ],
)
def test_expected_failures_are_one_line(capsys, main, status, message):
    with pytest.raises(SystemExit) as stop:
        run_command(Config, main, [])
    assert (stop.value.code, capsys.readouterr().err.strip()) == (status, message)


def test_a_bug_keeps_its_traceback():
    with pytest.raises(ValueError, match="bug"):
        run_command(Config, raising(ValueError("bug")), [])


def test_a_value_that_the_config_refuses_is_explained(capsys):
    with pytest.raises(SystemExit) as stop:
        run_command(Config, print, ["--garments", "0"])
    assert stop.value.code == 2
    assert "--garments must be at least 1." in capsys.readouterr().err
