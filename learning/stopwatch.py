"""Wall time by activity, summed over every invocation of a run."""

import json
import time
from contextlib import suppress
from pathlib import Path

from sim.runs.processes import is_leader
from sim.task.atomic import write_atomically

_SECONDS_BETWEEN_WRITES = 5.0


class Stopwatch:
    def __init__(self, path: Path) -> None:
        self._path = path
        self.seconds: dict[str, float] = {}
        with suppress(FileNotFoundError):
            self.seconds = json.loads(path.read_bytes())
        self._last_lap = self._last_write = time.perf_counter()

    def lap(self, activity: str) -> None:
        """Count the time since the last lap towards `activity`."""
        now = time.perf_counter()
        self.seconds[activity] = self.seconds.get(activity, 0.0) + now - self._last_lap
        self._last_lap = now
        if now - self._last_write > _SECONDS_BETWEEN_WRITES:
            self.save()

    def save(self) -> None:
        if is_leader():
            with write_atomically(self._path) as file:
                file.write(json.dumps(self.seconds).encode())
        self._last_write = time.perf_counter()
