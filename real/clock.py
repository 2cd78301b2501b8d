"""The time that drivers and the safety loop run on: the wall's, or that of the emulators."""

import threading
import time
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from typing import Protocol

SAME_TIME = 1e-6
"""Times that differ by less [s] are one moment."""

_SLOWEST_DELIVERY = 10.0  # [s] of wall time


def next_multiple(period: float, now: float) -> float:
    return period * ((now + SAME_TIME) // period + 1)


@dataclass(eq=False)
class Job:
    """A function that a clock calls at a fixed rate."""

    period: float
    run: Callable[[], object]
    due: float
    cancelled: threading.Event = field(default_factory=threading.Event)
    thread: threading.Thread | None = None

    def cancel(self) -> None:
        """Return once it runs no more, so that what it uses can be closed."""
        self.cancelled.set()
        if self.thread not in (None, threading.current_thread()):
            self.thread.join(timeout=2.0)


class Clock(Protocol):
    def now(self) -> float:
        """[s]"""

    def sleep(self, seconds: float) -> None: ...

    def every(self, period: float, run: Callable[[], object]) -> Job:
        """Call `run` every `period` [s], the first time within one period."""

    def patience(self, seconds: float) -> float:
        """The wall time [s] to wait for an answer that a device gives within `seconds`."""

    def await_delivery(self, device: str, arrived: Callable[[], bool]) -> None:
        """Let a message that an emulator has already sent arrive. Hardware is not waited for."""


class WallClock:
    """Each job has a thread, so one that blocks holds up no other."""

    def now(self) -> float:
        return time.monotonic()

    def sleep(self, seconds: float) -> None:
        time.sleep(max(seconds, 0.0))

    def every(self, period: float, run: Callable[[], object]) -> Job:
        job = Job(period, run, self.now() + period)
        job.thread = threading.Thread(target=self._repeat, args=(job,), daemon=True)
        job.thread.start()
        return job

    def patience(self, seconds: float) -> float:
        return seconds

    def await_delivery(self, device: str, arrived: Callable[[], bool]) -> None:
        pass

    def _repeat(self, job: Job) -> None:
        while not job.cancelled.wait(job.due - self.now()):
            job.run()
            job.due = max(job.due + job.period, self.now())


class LockstepClock:
    """Emulator time, which passes only in `sleep`: a slow machine changes no outcome."""

    def __init__(self, advance_to: Callable[[float], Collection[str]]) -> None:
        """`advance_to` brings the emulators to a time, and says which of them send nothing."""
        self._advance_to, self._now = advance_to, 0.0
        self._silent: Collection[str] = ()
        self._jobs: list[Job] = []

    def now(self) -> float:
        return self._now

    def sleep(self, seconds: float) -> None:
        end = self._now + seconds
        while self._now < end - SAME_TIME:
            self._jobs = [job for job in self._jobs if not job.cancelled.is_set()]
            self._now = min([end, *(job.due for job in self._jobs)])
            self._silent = self._advance_to(self._now)
            for job in self._jobs:
                if job.due < self._now + SAME_TIME and not job.cancelled.is_set():
                    job.due += job.period
                    job.run()

    def every(self, period: float, run: Callable[[], object]) -> Job:
        """Jobs fall on whole periods, so their phases do not depend on when they were started."""
        self._jobs.append(job := Job(period, run, next_multiple(period, self._now)))
        return job

    def patience(self, seconds: float) -> float:
        return 1.0 + 50 * seconds

    def await_delivery(self, device: str, arrived: Callable[[], bool]) -> None:
        deadline = time.monotonic() + _SLOWEST_DELIVERY
        while device not in self._silent and not arrived() and time.monotonic() < deadline:
            time.sleep(0.0002)
