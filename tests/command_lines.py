"""Parses command lines with the commands' own code, and runs nothing."""

import io
import json
import re
import runpy
import sys
import warnings
from contextlib import redirect_stdout
from unittest.mock import patch

from sim import SCENES
from sim.runs import command


def parse(module, *args):
    """The config that `python -m module args` would run. Like the command, it may exit instead."""
    configs, run_command = [], command.run_command

    def only_parse(config_class, _main, **options):
        run_command(config_class, configs.append, **options)

    with (
        patch.object(command, "run_command", only_parse),
        patch.object(sys, "argv", [module, *args]),
        warnings.catch_warnings(),
    ):
        warnings.filterwarnings("ignore", ".*found in sys.modules", RuntimeWarning)
        runpy.run_module(module, run_name="__main__", alter_sys=True)
    (config,) = configs
    return config


def ask_for_help(*words):
    """Yield each line that gets help, with the packages that it is the first to load."""
    before = set(sys.modules)
    with redirect_stdout(io.TextIOWrapper(io.BytesIO(), "utf-8")) as output:
        try:
            parse(*words, "--help")
        except SystemExit as stop:
            assert stop.code == 0, words
    output.seek(0)
    text = output.read()
    yield " ".join(words), sorted(name for name in set(sys.modules) - before if "." not in name)
    if subcommands := re.search(r"\A[^{]*?\[-h\]\s+\{([\w,-]+)\}\s*\n\n", text):
        for name in subcommands[1].split(","):
            yield from ask_for_help(*words, name)
    elif "--env" in text and "--env" not in words:
        for env in SCENES:
            yield from ask_for_help(*words, "--env", env)


if __name__ == "__main__":
    loaded = {"import sim": [name for name in sys.modules if "." not in name]}
    for module in sys.argv[1:]:
        loaded |= dict(ask_for_help(module))
    print(json.dumps(loaded))
