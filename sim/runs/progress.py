"""Shows how far long work has come, on a terminal or in a log."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta

from sim.runs.processes import is_leader

SECONDS_BETWEEN_LOG_LINES = 15.0


@contextmanager
def show_progress(label: str, total: int, *, done: int = 0) -> Iterator[Callable[[float], None]]:
    """Yield `advance(amount)`, which moves a bar on stderr, or prints sparse lines to a log.

    `done` is the work that an earlier run finished. A batch under way may advance by fractions.
    """
    if not is_leader():
        yield lambda _amount: None
        return
    if not sys.stderr.isatty():
        yield _ProgressLog(label, total, done).advance
        return

    from rich import console, progress

    columns = (
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeElapsedColumn(),
        progress.TimeRemainingColumn(),
    )
    with progress.Progress(
        *columns,
        console=console.Console(stderr=True),
        refresh_per_second=2,
        speed_estimate_period=600,  # The default is shorter than one batch on a CPU.
        redirect_stdout=sys.stdout.isatty(),
    ) as bar:
        task = bar.add_task(label, total=total, completed=done)
        yield lambda amount: bar.advance(task, amount)


class _ProgressLog:
    def __init__(self, label: str, total: int, done: int) -> None:
        self._label, self._total = label, total
        self._done_at_start = done
        self._done: float = done
        self._started = self._last_line = time.monotonic()
        print(f"{label}: {done}/{total}", file=sys.stderr, flush=True)

    def advance(self, amount: float) -> None:
        before, self._done = self._done, self._done + amount
        finished = round(before, 6) < self._total <= round(self._done, 6)
        now = time.monotonic()
        if not finished and (amount <= 0 or now - self._last_line < SECONDS_BETWEEN_LOG_LINES):
            return
        self._last_line = now
        elapsed = now - self._started
        line = f"{self._label}: {int(round(self._done, 6))}/{self._total} after {_clock(elapsed)}"
        if not finished:
            left = elapsed * (self._total - self._done) / (self._done - self._done_at_start)
            line += f", about {_clock(left)} left"
        print(line, file=sys.stderr, flush=True)


def _clock(seconds: float) -> timedelta:
    return timedelta(seconds=round(seconds))
