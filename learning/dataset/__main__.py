"""Inspect, merge, filter and delete episodes, and exchange datasets with LeRobot."""

import pkgutil
from functools import reduce
from operator import or_
from typing import Annotated, Any

import tyro

from learning.dataset import config as configs
from sim.runs.command import run_command

_COMMANDS: dict[type, tuple[str, str]] = {
    configs.InspectConfig: ("inspect", "inspection:inspect"),
    configs.MergeConfig: ("merge", "editing:merge"),
    configs.FilterConfig: ("filter", "editing:filter_episodes"),
    configs.DeleteConfig: ("delete", "editing:delete_episodes"),
    configs.ExportConfig: ("export", "lerobot_export:export"),
    configs.ImportConfig: ("import", "lerobot_import:import_dataset"),
}
"""The functions are named rather than imported, so that --help is quick."""


def main(config: object) -> dict[str, Any]:
    return pkgutil.resolve_name(f"learning.dataset.{_COMMANDS[type(config)][1]}")(config)


if __name__ == "__main__":
    choices: Any = [
        Annotated[config, tyro.conf.subcommand(name)] for config, (name, _) in _COMMANDS.items()
    ]
    run_command(reduce(or_, choices), main)
