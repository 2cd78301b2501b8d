"""An object in a child process, where it can neither hold our interpreter nor block us for ever."""

import os
import pkgutil
import subprocess
import sys
import threading
import time
import traceback
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection, Pipe
from operator import attrgetter
from typing import Any


class Remote:
    """It is built in the background. Its process ends with ours, however ours ends."""

    def __init__(self, factory: str, *args: Any) -> None:
        """`factory` is written `module:name`, and is called there with `args`."""
        self._pipe, theirs = Pipe()
        with theirs:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", __name__, str(theirs.fileno())],
                stdin=subprocess.DEVNULL,
                pass_fds=[theirs.fileno()],
                env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
                # Ctrl-C must reach us alone, as we need the child to stop the arms.
                start_new_session=True,
            )
        self._lock, self._unanswered = threading.RLock(), 0
        self.post(factory, *args)

    def call(self, method: str, *args: Any, timeout: float | None = None) -> Any:
        """Raises what the method raises, TimeoutError, or ConnectionError if the process died."""
        with self._lock:
            self.post(method, *args)
            return self.result(timeout)

    def post(self, method: str, *args: Any) -> None:
        """Start a call without waiting for it. `method` is a dotted path, also to a plain value."""
        with self._lock:
            self._pipe.send((method, args))
            self._unanswered += 1

    def result(self, timeout: float | None = None) -> Any:
        """That of the last call that was posted. After a TimeoutError it can be asked for again."""
        deadline, value = None if timeout is None else time.monotonic() + timeout, None
        with self._lock:
            while self._unanswered:
                if deadline is not None and not self._pipe.poll(deadline - time.monotonic()):
                    raise TimeoutError(f"no answer within {timeout:g} s")
                try:
                    failed, value = self._pipe.recv()
                except EOFError:
                    raise ConnectionError("its process has ended") from None
                self._unanswered -= 1
                if failed and not self._unanswered:
                    raise value
        return value

    def close(self) -> None:
        self._process.kill()
        self._process.wait()
        with self._lock:
            self._pipe.close()


class Proxy:
    """Calls the methods of a `Remote`, or of a part of it, as if they were here."""

    def __init__(self, remote: Remote, *path: str) -> None:
        self._remote, self._path = remote, path

    def __getattr__(self, name: str) -> Any:
        return lambda *args: self._remote.call(".".join([*self._path, name]), *args)


def _serve(pipe: Connection) -> None:
    """The first request builds the object. If that fails, so does every call, for that cause."""
    factory, args = pipe.recv()
    failed, served = _attempt(lambda: pkgutil.resolve_name(factory)(*args))
    pipe.send((failed, served if failed else None))
    while True:
        name, args = pipe.recv()
        pipe.send((failed, served) if failed else _attempt(_use, served, name, args))


def _use(served: Any, name: str, args: tuple) -> Any:
    value = attrgetter(name)(served)
    return value(*args) if callable(value) else value


def _attempt(function: Callable[..., Any], *args: Any) -> tuple[bool, Any]:
    try:
        return False, function(*args)
    except Exception as error:
        error.add_note(traceback.format_exc())
        return True, error


if __name__ == "__main__":
    with suppress(EOFError, ConnectionError):
        _serve(Connection(int(sys.argv[1])))
    os._exit(0)  # A client library's destructor may wait for a device that has gone.
