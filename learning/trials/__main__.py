"""Compare policies in matched trials, report on a table of trials, or plan how many to run."""

import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import tyro

from learning.trials.protocol import DEFAULT_THRESHOLD, check_threshold
from learning.trials.simulated import TableScene, TrialsConfig, simulate_trials
from sim.control.scenes import PRIMITIVES_ENV, chosen_env, scene_class
from sim.runs.command import run_command
from sim.runs.folder import RunFolder
from sim.runs.report import Headline, Table
from sim.runs.statistics import trials_needed


@dataclass(frozen=True, kw_only=True)
class TableConfig:
    """Report on trials that are kept in a CSV file."""

    table: tyro.conf.Positional[Path]
    """A row for each trial: policy and success, and optionally sitting, block, pair and failure."""
    baseline: str | None = None
    """The policy that the others are compared with. Default: the first in the table."""
    threshold: float = DEFAULT_THRESHOLD
    """The smallest difference in success that matters in practice; 0.1 is ten points."""
    out: Path = Path("runs/trial-report")
    """The run folder. A later report with the same threshold replaces its results."""
    seed: int = 0
    """Has no effect, as nothing is drawn at random."""

    def __post_init__(self) -> None:
        check_threshold(self.threshold)


@dataclass(frozen=True, kw_only=True)
class PlanConfig:
    """Say how many trials of each policy an effect needs."""

    baseline: float = 0.5
    """The baseline's success, from 0 to 1."""
    effect: float = DEFAULT_THRESHOLD
    """What the candidate adds to that; 0.1 is ten points."""
    power: float = 0.8
    """How often Fisher's test should find the effect, at p < 0.05."""
    out: Path = Path("runs/trial-plan")
    """The run folder. A later plan replaces its results."""
    seed: int = 0
    """Has no effect, as nothing is drawn at random."""


def report_table(config: TableConfig) -> dict[str, Any]:
    # Imported here, so that --help is quick.
    from learning.trials.report import report_trials
    from learning.trials.table import read_trials

    results = read_trials(config.table)
    with RunFolder.open(config.out, config, may_differ=("table", "baseline", "seed")) as run:
        subtitle = f"The trials in {config.table.name}"
        return report_trials(
            run, results, config.threshold, baseline=config.baseline, subtitle=subtitle
        )


def plan(config: PlanConfig) -> dict[str, Any]:
    needed = trials_needed(config.baseline, config.effect, config.power)
    others = [
        (f"{points:+}", trials_needed(config.baseline, points / 100, config.power))
        for points in (-30, -20, -10, -5, 5, 10, 20, 30)
        if 0 <= config.baseline + points / 100 <= 1
    ]
    summary = {"trials_per_policy": needed}
    may_differ = ("baseline", "effect", "power", "seed")
    with RunFolder.open(config.out, config, may_differ=may_differ) as run:
        run.write_summary(summary)
        table = Table("Other effects", ("Points", "Trials of each policy"), others)
        run.write_report("Trials needed", [Headline({"trials of each policy": needed}), table])
    print(
        f"{needed} trials of each policy tell {100 * (config.baseline + config.effect):g} % from "
        f"{100 * config.baseline:g} % with a power of {config.power:g}."
    )
    return summary


def main(config: TrialsConfig | TableConfig | PlanConfig) -> dict[str, Any]:
    if isinstance(config, TrialsConfig):
        return simulate_trials(config)
    return report_table(config) if isinstance(config, TableConfig) else plan(config)


if __name__ == "__main__":
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    scene: Any = TableScene
    default: Any = tyro.MISSING_NONPROP
    if (env := chosen_env()) != PRIMITIVES_ENV:
        scene = scene_class(env)
        default = TrialsConfig(env=env, scene=scene().for_testing())
    commands: Any = (
        Annotated[TrialsConfig[scene], tyro.conf.subcommand("run", default=default)]
        | Annotated[TableConfig, tyro.conf.subcommand("report")]
        | Annotated[PlanConfig, tyro.conf.subcommand("plan")]
    )
    run_command(commands, main)
