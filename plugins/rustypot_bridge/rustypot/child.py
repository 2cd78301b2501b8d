"""Run by the older Python, 3.10 at the least: serves the released rustypot until stdin closes."""

import io
import pickle
import sys
import threading
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection, Listener
from typing import Any

MODULE = 0
"""The handle of rustypot itself."""
_COPIED = (type(None), int, float, str, bytes, list, tuple, dict, Exception)

_objects: dict[int, Any] = {}
_locks: dict[int, threading.Lock] = defaultdict(threading.Lock)


def send(connection: Connection, value: Any, handle_of: Callable[[Any], int | None]) -> None:
    class Pickler(pickle.Pickler):
        persistent_id = staticmethod(handle_of)

    Pickler(file := io.BytesIO()).dump(value)
    connection.send_bytes(file.getvalue())


def receive(connection: Connection, object_of: Callable[[int], Any]) -> Any:
    class Unpickler(pickle.Unpickler):
        persistent_load = staticmethod(object_of)

    return Unpickler(io.BytesIO(connection.recv_bytes())).load()


def _handle_of(value: Any) -> int | None:
    if isinstance(value, _COPIED) or (isinstance(value, type) and issubclass(value, Exception)):
        return None
    _objects[id(value)] = value
    return id(value)


def _call(function: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> tuple[Any, Any]:
    """The result and the error, of which one is None."""
    try:
        # A call that its caller has abandoned may still be using the bus.
        with _locks[id(getattr(function, "__self__", function))]:
            return function(*args, **kwargs), None
    except Exception as error:
        return None, error


def _serve(connection: Connection) -> None:
    with connection, suppress(EOFError, ConnectionError):
        while True:
            send(connection, _call(*receive(connection, _objects.__getitem__)), _handle_of)


def _accept(listener: Listener) -> None:
    while True:
        threading.Thread(target=_serve, args=(listener.accept(),), daemon=True).start()


if __name__ == "__main__":
    import rustypot

    _objects[MODULE] = rustypot
    listener = Listener()  # A socket in a folder that only this user can enter.
    threading.Thread(target=_accept, args=(listener,), daemon=True).start()
    print(listener.address, flush=True)
    sys.stdin.read()
