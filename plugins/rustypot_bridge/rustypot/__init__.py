"""Forwards every attribute to the released rustypot, which runs in a child process."""

import fcntl
import functools
import subprocess
import sys
import threading
from importlib import metadata
from multiprocessing.connection import Client
from pathlib import Path
from typing import Any

from uv import find_uv_bin

from rustypot import child

_PYTHONS_WITH_A_WHEEL = ">=3.10,<3.14"

_starting, _thread = threading.Lock(), threading.local()


class _Remote:
    """An object that stays in the child."""

    def __init__(self, handle: int) -> None:
        self._handle = handle

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        value = _ask(getattr, self, name)
        if isinstance(value, _Remote):
            setattr(self, name, value)  # The child keeps each object that it hands out.
        return value

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return _ask(self, *args, **kwargs)


def __getattr__(name: str) -> Any:
    return getattr(_MODULE, name)


def _older_python() -> Path:
    """An environment with the released wheel, which is made at the first use."""
    version = metadata.version("rustypot")
    folder = Path(sys.prefix) / f"rustypot-{version}"
    with Path(__file__).open() as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (folder / "complete").exists():
            for arguments in (
                ("venv", "--no-project", "--clear", "--python", _PYTHONS_WITH_A_WHEEL, folder),
                ("pip", "install", "--no-config", "--python", folder, f"rustypot=={version}"),
            ):
                subprocess.run([find_uv_bin(), "--quiet", *arguments], check=True)
            (folder / "complete").touch()
    return folder / "bin" / "python"


@functools.cache
def _start_child() -> tuple[subprocess.Popen[str], str]:
    """The process and its socket. In its own session it outlives a Ctrl-C, to stop the servos."""
    process = subprocess.Popen(
        [_older_python(), "-I", child.__file__],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
        start_new_session=True,
    )
    assert process.stdout is not None
    return process, process.stdout.readline().strip()


def _ask(function: Any, /, *args: Any, **kwargs: Any) -> Any:
    # A connection is put back only after a whole exchange, so an interrupt leaves no stale reply.
    connection = vars(_thread).pop("connection", None)
    if connection is None:
        with _starting:
            connection = Client(_start_child()[1])
    try:
        child.send(connection, (function, args, kwargs), _handle_of)
        result, error = child.receive(connection, _Remote)
    except EOFError:
        raise OSError("rustypot's process has ended") from None
    _thread.connection = connection
    if error is not None:
        raise error
    return result


def _handle_of(value: Any) -> int | None:
    return value._handle if isinstance(value, _Remote) else None


_MODULE = _Remote(child.MODULE)
