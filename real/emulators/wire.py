"""The emulators' ends of sockets and serial lines. They exist on loopback only."""

import os
import secrets
import selectors
import socket
import threading
import time
import tty
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial

type Handler = Callable[["Line"], None]
"""Called when bytes have arrived. It deletes from `received` what it has understood."""

_HEARTBEAT = 0.2  # [s]


@dataclass(eq=False)
class Line:
    """One connection or serial line."""

    descriptor: int
    wire: Wire
    received: bytearray = field(default_factory=bytearray)
    is_open: bool = True

    def send(self, data: bytes) -> None:
        """What a full or closed line cannot take is lost."""
        if self.is_open and not self.wire.silent:
            with suppress(OSError):
                while data:
                    data = data[os.write(self.descriptor, data) :]


class Switchboard:
    """Serves all lines from one thread. Whoever touches an emulator holds `lock`."""

    def __init__(self, keep_alive: Callable[[], None]) -> None:
        self.lock, self.selector = threading.RLock(), selectors.DefaultSelector()
        threading.Thread(target=self._serve, args=(keep_alive,), daemon=True).start()

    def drain(self) -> None:
        """Handle all that has arrived."""
        with self.lock:
            while ready := self.selector.select(0):
                for key, _ in ready:
                    key.data()

    def _serve(self, keep_alive: Callable[[], None]) -> None:
        due = time.monotonic() + _HEARTBEAT
        while True:
            self.selector.select(_HEARTBEAT)
            with self.lock:
                self.drain()
                if time.monotonic() > due:
                    due = time.monotonic() + _HEARTBEAT
                    keep_alive()


class Wire:
    """The lines of one device, which has a loopback address of its own."""

    def __init__(self, switchboard: Switchboard) -> None:
        self._switchboard = switchboard
        self.host = "127." + ".".join(str(1 + secrets.randbelow(254)) for _ in range(3))
        """Drawn at random, as some clients have fixed ports and runs may be side by side."""
        self.silent = False
        """Whether the link has dropped: nothing passes either way, and nothing says so."""

    def listen(self, handler: Handler, port: int = 0, greeting: bytes = b"") -> tuple[str, int]:
        """Accept TCP connections, and return where."""
        server = socket.create_server((self.host, port))
        self._watch(server, partial(self._accept, server, handler, greeting))
        return server.getsockname()

    def terminal(self, handler: Handler) -> str:
        """Open a serial line, and return the path of its other end."""
        ours, theirs = os.openpty()  # Holding theirs lets a driver close and reopen it.
        tty.setraw(theirs)
        os.set_blocking(ours, False)
        self._watch(ours, partial(self._receive, Line(ours, self), handler))
        return os.ttyname(theirs)

    def _watch(self, source: socket.socket | int, callback: Callable[[], None]) -> None:
        self._switchboard.selector.register(source, selectors.EVENT_READ, callback)

    def _accept(self, server: socket.socket, handler: Handler, greeting: bytes) -> None:
        connection = server.accept()[0]
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        connection.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, 2**22)
        connection.setblocking(False)
        line = Line(connection.fileno(), self)
        self._watch(line.descriptor, partial(self._acknowledge, connection, line, handler))
        line.send(greeting)

    def _acknowledge(self, connection: socket.socket, line: Line, handler: Handler) -> None:
        self._receive(line, handler)
        if not line.is_open:
            connection.close()
        elif hasattr(socket, "TCP_QUICKACK"):
            # ur_rtde holds a target back until the last one is acknowledged.
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_QUICKACK, 1)

    def _receive(self, line: Line, handler: Handler) -> None:
        try:
            data = os.read(line.descriptor, 2**16)
        except BlockingIOError:
            return
        except OSError:
            data = b""
        if not data:
            self._switchboard.selector.unregister(line.descriptor)
            line.is_open = False
        elif not self.silent:
            line.received += data
            handler(line)
