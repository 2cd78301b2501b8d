"""Keeps settled start states, so that none is simulated twice."""

from collections import OrderedDict
from pathlib import Path

import numpy as np

from sim.task.atomic import write_atomically

_DISK_BYTES = 2**30


class StartCache:
    """Positions and velocities (2, V, 3) by key: the latest in memory, and all in `folder`.

    The folder is cut back to 1 GiB, oldest first, when it is opened. It is safe to delete.
    """

    def __init__(self, folder: Path | None, in_memory: int) -> None:
        self._folder = None if folder is None else Path(folder)
        self._recent: OrderedDict[str, np.ndarray] = OrderedDict()
        self._in_memory = in_memory
        if self._folder is not None:
            self._folder.mkdir(parents=True, exist_ok=True)
            _trim(self._folder)

    def get(self, key: str) -> np.ndarray | None:
        if key in self._recent or self._folder is None:
            return self._recent.get(key)
        try:
            return np.load(self._folder / f"{key}.start.npy")
        except (OSError, ValueError, EOFError):
            return None  # Missing or damaged: it is simulated again.

    def put(self, key: str, state: np.ndarray) -> None:
        self._recent[key] = state
        if len(self._recent) > self._in_memory:
            self._recent.popitem(last=False)
        if self._folder is not None:
            with write_atomically(self._folder / f"{key}.start.npy") as file:
                np.save(file, state)


def _trim(folder: Path) -> None:
    files = {path: path.stat() for path in folder.glob("*.start.npy")}
    total = 0
    for path in sorted(files, key=lambda path: -files[path].st_mtime):
        total += files[path].st_size
        if total > _DISK_BYTES:
            path.unlink(missing_ok=True)
