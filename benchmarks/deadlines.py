"""Count the deadlines that the real cells' control loops miss while a slow policy plans."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from assets.errors import InputError
from sim.runs.command import run_command


@dataclass(frozen=True, kw_only=True)
class DeadlinesConfig:
    """Run the 10 Hz and the 30 Hz loop in real time on emulators, with a slow stand-in network."""

    out: Path = Path("runs/deadlines")
    """The run folder."""
    seed: int = 0
    """Nothing here is random."""
    seconds: float = 60.0
    """Of each loop."""
    inference: float = 0.27
    """How long each plan keeps a core and its interpreter busy [s]."""

    def __post_init__(self) -> None:
        if not (1 <= self.seconds <= 3600 and 0 <= self.inference <= 5):
            raise InputError("seconds must be from 1 to 3600, and inference from 0 to 5.")


def measure_deadlines(config: DeadlinesConfig) -> dict[str, Any]:
    # Imported here, so that --help is quick.
    from benchmarks.deadline_loop import run_loop
    from sim.runs.folder import RunFolder
    from sim.runs.report import Table
    from sim.runs.statistics import Rate

    with RunFolder.open(config.out, config) as run:
        summary, rows = run.read_summary(), []
        for cell in ("air", "peg"):
            if cell not in summary:
                summary[cell] = run_loop(cell, config.seconds, config.inference)
                run.write_summary(summary)
            loop = summary[cell]
            missed = Rate(loop["missed"], loop["steps"])
            rows.append(
                (cell, loop["rate"], missed, loop["starved"], *loop["late_ms"], loop["fault"])
            )
            print(
                f"{loop['rate']:g} Hz: {missed} missed, {loop['starved']} starved {loop['fault']}"
            )
        columns = ("Cell", "Hz", "Missed", "Starved", "Late, median [ms]", "p99", "most", "Fault")
        table = Table("Steps", columns, rows)
        print(f"Report: {run.write_report('Deadlines', [table], subtitle='On emulators')}")
    return summary


if __name__ == "__main__":
    run_command(DeadlinesConfig, measure_deadlines)
