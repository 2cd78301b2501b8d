"""Forwards every attribute to the released rustypot, which runs in a child process."""

import fcntl
import subprocess
import sys
import threading
import weakref
from contextlib import suppress
from functools import partial
from importlib import metadata
from multiprocessing.connection import Client
from pathlib import Path
from typing import Any, Self

from uv import find_uv_bin

from rustypot import child

_PYTHONS_WITH_A_WHEEL = ">=3.10,<3.14"
_ENDED = "the rustypot bridge's process has ended, so connect again"


class _Remote:
    """An object that stays in the child, for as long as this is kept."""

    def __init__(self, owner: _Child, handle: int) -> None:
        self._owner, self._handle = owner, handle
        # A __del__ or any other callback in Python would swallow a Ctrl-C that fell into it.
        owner.handles[weakref.ref(self, owner.dropped.append)] = handle

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        value = self._owner.ask(getattr, self, name)
        if isinstance(value, _Remote):
            setattr(self, name, value)  # It spares each later call of a method one exchange.
        return value

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self._owner.ask(self, *args, **kwargs)

    def close(self) -> None:
        with suppress(ChildProcessError):  # The port was closed when the process ended.
            self._owner.ask(getattr, self, "close")()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class _Child:
    """In its own session it outlives a Ctrl-C, so that the servos can still be stopped."""

    def __init__(self) -> None:
        python = _older_python()
        self.process = subprocess.Popen(
            [python, "-I", child.__file__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            start_new_session=True,
        )
        assert self.process.stdout is not None
        self._address, self._thread = self.process.stdout.readline().strip(), threading.local()
        if not self._address:
            raise OSError(f"rustypot does not start. Delete {python.parents[1]} and try again.")
        self.handles: dict[weakref.ref[_Remote], int] = {}
        self.dropped: list[weakref.ref[_Remote]] = []
        self.module = _Remote(self, child.MODULE)

    def ask(self, function: Any, /, *args: Any, **kwargs: Any) -> Any:
        dropped = []
        with suppress(IndexError):
            while True:
                dropped.append(self.handles.pop(self.dropped.pop()))
        try:
            # It is put back only after a whole exchange, so an interrupt leaves no stale reply.
            connection = vars(self._thread).pop("connection", None) or Client(self._address)
            connection.send(dropped)
            child.send(connection, (function, args, kwargs), self._handle_of)
            result, error = child.receive(connection, partial(_Remote, self))
        except EOFError, ConnectionError, FileNotFoundError:
            raise ChildProcessError(_ENDED) from None
        self._thread.connection = connection
        if error is None:
            return result
        try:
            raise error
        finally:
            del error  # Its cycle with this frame would keep a dropped bus open.

    def _handle_of(self, value: Any) -> int | None:
        if not isinstance(value, _Remote):
            return None
        if value._owner is not self:
            raise ChildProcessError(_ENDED)
        return value._handle


_starting = threading.Lock()
_child: _Child | None = None


def __getattr__(name: str) -> Any:
    global _child
    if name.startswith("_"):
        raise AttributeError(name)
    with _starting:
        if _child is None or _child.process.poll() is not None:
            _child = _Child()
    return getattr(_child.module, name)


def _older_python() -> Path:
    """An environment with the released wheel, which is made at the first use."""
    version = metadata.version("rustypot")
    folder = Path(sys.prefix) / f"rustypot-{version}"
    python, complete = folder / "bin" / "python", folder / "complete"
    with Path(__file__).open() as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (complete.exists() and python.exists()):
            for arguments in (
                ("venv", "--no-project", "--clear", "--python", _PYTHONS_WITH_A_WHEEL, folder),
                ("pip", "install", "--no-config", "--python", folder, f"rustypot=={version}"),
            ):
                if subprocess.run([find_uv_bin(), "--quiet", *arguments]).returncode:
                    raise OSError(
                        f"cannot install rustypot {version} into {folder}; uv says why above. The "
                        f"first use needs PyPI, and a Python {_PYTHONS_WITH_A_WHEEL} that is "
                        "installed or that uv can download."
                    )
            complete.touch()
    return python
