"""Train and compare the policies of the instrumented-hanger study."""

from pathlib import Path
from typing import Any

from benchmarks.instrumentation.config import InstrumentationConfig
from benchmarks.instrumentation.tables import tabulate
from benchmarks.studies.study import Study
from sim.runs.command import run_command


def _plot(rows: Path) -> dict[str, Any]:
    from benchmarks.instrumentation.plots import plot  # Imported here, so that --help is quick.

    return plot(rows)


STUDY = Study(
    name="instrumentation",
    title="The instrumented hanger",
    page="docs/instrumented-hanger.md",
    tabulate=tabulate,
    plot=_plot,
)


def main(config: InstrumentationConfig) -> dict[str, Any]:
    def make_rows(out: Path, rows: Path) -> dict[str, Any]:
        from benchmarks.instrumentation.experiments import Experiments
        from benchmarks.instrumentation.rows import write_all

        return write_all(Experiments(config, out), rows)

    return STUDY.run(config, make_rows, may_differ=("device", "threads", "episodes", "policies"))


if __name__ == "__main__":
    run_command(InstrumentationConfig, main)
