"""Run by the older Python, 3.10 at the least: serves the released rustypot until stdin closes."""

import io
import itertools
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
_handles = itertools.count(MODULE + 1)
_locks: dict[int, threading.Lock] = defaultdict(threading.Lock)


class _Pickler(pickle.Pickler):
    def __init__(self, file: io.BytesIO, handle_of: Callable[[Any], int | None]) -> None:
        super().__init__(file)
        self._handle_of = handle_of

    def persistent_id(self, value: Any) -> int | None:
        return self._handle_of(value)

    def reducer_override(self, value: Any) -> Any:
        """The child has neither NumPy nor the caller's enums."""
        if hasattr(type(value), "tolist"):
            return type(plain := value.tolist()), (plain,)
        return (int, (int(value),)) if isinstance(value, int) else NotImplemented


class _Unpickler(pickle.Unpickler):
    def __init__(self, file: io.BytesIO, object_of: Callable[[int], Any]) -> None:
        super().__init__(file)
        self._object_of = object_of

    def persistent_load(self, handle: int) -> Any:
        return self._object_of(handle)


def send(connection: Connection, value: Any, handle_of: Callable[[Any], int | None]) -> None:
    _Pickler(file := io.BytesIO(), handle_of).dump(value)
    connection.send_bytes(file.getvalue())


def receive(connection: Connection, object_of: Callable[[int], Any]) -> Any:
    return _Unpickler(io.BytesIO(connection.recv_bytes()), object_of).load()


def _handle_of(value: Any) -> int | None:
    if isinstance(value, _COPIED) or (isinstance(value, type) and issubclass(value, Exception)):
        return None
    _objects[handle := next(_handles)] = value
    return handle


def _call(connection: Connection) -> tuple[Any, Any]:
    """The result and the error of the next call, of which one is None."""
    for dropped in connection.recv():
        del _objects[dropped]
    try:
        function, args, kwargs = receive(connection, _objects.__getitem__)
    except (ImportError, AttributeError, KeyError) as error:
        return None, TypeError(f"an argument cannot be passed to rustypot: {error}")
    try:
        # A call that its caller has abandoned may still be using the bus.
        with _locks[id(getattr(function, "__self__", function))]:
            return function(*args, **kwargs), None
    except Exception as error:
        return None, error


def _serve(connection: Connection) -> None:
    with connection, suppress(EOFError, ConnectionError):
        while True:
            send(connection, _call(connection), _handle_of)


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
