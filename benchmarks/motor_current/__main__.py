"""Compare policies with and without motor current on the simulated SO-101."""

from pathlib import Path
from typing import Any

from benchmarks.motor_current.config import MotorCurrentConfig
from benchmarks.motor_current.tables import plot, tabulate
from benchmarks.studies.study import Study
from sim.runs.command import run_command

STUDY = Study(
    name="motor_current",
    title="Motor current on the SO-101",
    page="docs/motor-current.md",
    tabulate=tabulate,
    plot=plot,
)


def run_study(config: MotorCurrentConfig) -> dict[str, Any]:
    def make_rows(out: Path, rows: Path) -> dict[str, Any]:
        # Imported here, so that --help and --verify are quick.
        from benchmarks.motor_current.experiments import Experiments

        return Experiments(config, out, rows).run()

    return STUDY.run(config, make_rows, may_differ=("device", "threads"))


if __name__ == "__main__":
    run_command(MotorCurrentConfig, run_study)
