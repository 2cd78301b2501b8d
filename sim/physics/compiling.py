"""Tells the user why a first run stands still."""

import logging
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

_POLL = 0.25
"""[s]."""


@contextmanager
def announce_compiling(after: float = 2.0) -> Iterator[None]:
    """Warn once the block has taken `after` CPU seconds, which loading cached kernels does not."""
    start, done = time.process_time(), threading.Event()

    def watch() -> None:
        while time.process_time() - start < after:
            if done.wait(_POLL):
                return
        logging.getLogger(__name__).warning(
            "Compiling the solver's kernels. This takes about half a minute, once on each machine."
        )

    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    try:
        yield
    finally:
        done.set()
        watcher.join()
