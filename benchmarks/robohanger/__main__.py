"""Train what is missing, and build RoboHanger's tables."""

from functools import partial
from typing import Any

from benchmarks.robohanger.config import RoboHangerConfig
from benchmarks.robohanger.tables import STUDY
from sim.runs.command import run_command


def benchmark(config: RoboHangerConfig) -> dict[str, Any]:
    """Do what `config.out` lacks, and return the summary."""
    if config.verify:
        return STUDY.run(config, lambda _out, _rows: None)
    # Imported here, so that --help and --verify need no simulator.
    from benchmarks.robohanger.runs import make_rows

    may_differ = ("episodes", "only", "device", "threads")
    return STUDY.run(config, partial(make_rows, config), may_differ)


if __name__ == "__main__":
    run_command(RoboHangerConfig, benchmark)
