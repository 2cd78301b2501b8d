"""Keeps settled start states, so that none is simulated twice."""

import logging
from collections import OrderedDict
from contextlib import suppress
from pathlib import Path

import numpy as np

from sim.task.atomic import write_atomically

_DISK_BYTES = 2**30


class StartCache:
    """Positions and velocities (2, V, 3) by key: the latest in memory, and all in `folder`.

    The folder is cut back to 1 GiB, oldest first, when it is opened. Processes may share it, it is
    safe to delete, and if it cannot be written the run goes on without it.
    """

    def __init__(self, folder: Path | None, in_memory: int) -> None:
        self._folder, self._in_memory = folder, in_memory
        self._recent: OrderedDict[str, np.ndarray] = OrderedDict()
        if folder is not None:
            with suppress(OSError):  # Missing, or being cut back by another process.
                _trim(folder)

    def get(self, key: str) -> np.ndarray | None:
        if key in self._recent or self._folder is None:
            return self._recent.get(key)
        try:
            return np.load(self._folder / f"{key}.start.npy")
        except OSError, ValueError, EOFError:
            return None  # Missing or damaged: it is simulated again.

    def put(self, key: str, state: np.ndarray) -> None:
        self._recent[key] = state
        if len(self._recent) > self._in_memory:
            self._recent.popitem(last=False)
        if self._folder is None:
            return
        try:
            self._folder.mkdir(parents=True, exist_ok=True)
            with write_atomically(self._folder / f"{key}.start.npy") as file:
                np.save(file, state)
        except OSError as error:
            logging.getLogger(__name__).warning("Start states are not kept on disk: %s", error)
            self._folder = None


def _trim(folder: Path) -> None:
    files = {path: path.stat() for path in folder.glob("*.start.npy*")}
    total = 0
    for path in sorted(files, key=lambda path: -files[path].st_mtime):
        total += files[path].st_size
        if total > _DISK_BYTES:
            path.unlink(missing_ok=True)
