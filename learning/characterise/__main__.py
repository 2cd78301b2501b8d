"""Characterise the extra sensor channels of a dataset."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import tyro

from assets.errors import InputError, require_at_least
from sim.runs.command import run_command


@dataclass(frozen=True, kw_only=True)
class CharacteriseConfig:
    """Report how a sensor channel is distributed, and how pose and conditions change it."""

    datasets: tyro.conf.Positional[tuple[str, ...]]
    """Recordings of a control task: run folders, their episodes folders, or URIs of either."""
    channel: tuple[str, ...] = ()
    """Such as current or infrared. Default: every recorded vector but the state and the actions."""
    by: tuple[str, ...] = ()
    """What gives the conditions: a label of each step, a column with a value for each episode, or
    dataset. Default: dataset, phase and success, where they vary."""
    reference: str | None = None
    """The condition that the others are compared with. Default: the first."""
    where: tuple[str, ...] = ()
    """Use only the episodes that meet these conditions: success, 'steps<300'."""
    out: Path = Path("runs/characterise")
    """The run folder. A later report replaces its results."""
    seed: int = 0
    """Decides the groups of poses, and the frames that are sampled from a large dataset."""

    def __post_init__(self) -> None:
        require_at_least(self, seed=0)
        if not 0 < len(self.datasets) == len(set(self.datasets)):
            raise InputError("Give one or more datasets, each once.")


def characterise(config: CharacteriseConfig) -> dict[str, Any]:
    """Write the summary and the report, and return the summary."""
    # Imported here, so that --help is quick.
    import numpy as np

    from learning.characterise.analysis import analyse
    from learning.characterise.readings import Sources
    from learning.characterise.report import report_blocks, summary_lines
    from sim.runs.folder import RunFolder

    sources, rng = Sources(config.datasets, config.where), np.random.default_rng(config.seed)
    by = config.by or sources.default_groupings()
    summary: dict[str, Any] = {"episodes": sources.episodes, "channels": {}}
    blocks = []
    with RunFolder.open(config.out, config, may_differ=tuple(vars(config))) as run:
        for channel in config.channel or sources.channels():
            readings = sources.read(channel, by, rng)
            summary["channels"][channel] = found = analyse(readings, config.reference, rng)
            blocks += report_blocks(channel, found, readings)
            print(*summary_lines(channel, found), sep="\n")
        run.write_summary(summary)
        subtitle = f"{sources.episodes} episodes of {', '.join(config.datasets)}"
        print(f"Report: {run.write_report('Sensor channels', blocks, subtitle=subtitle)}")
    return summary


if __name__ == "__main__":
    run_command(CharacteriseConfig, characterise)
