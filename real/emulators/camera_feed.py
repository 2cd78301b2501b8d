"""The driver's end of the line to a camera's emulator."""

import io
import socket
from collections.abc import Callable

import numpy as np

from real.device import Channels

ALIVE, FRAME, MORE = b"a", b"f", b"m"
CHUNK = 2**16
"""A frame is sent in pieces, each asked for, so that none overfills the socket."""

_DRAWING = 120.0  # [s] The first picture may have to compile kernels.


class Feed:
    """After one unanswered request it stays dead, as a stalled camera does until it is reopened."""

    def __init__(self, address: tuple[str, int], patience: float) -> None:
        self._socket, self._patience = socket.create_connection(address), patience
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._file = self._socket.makefile("rb")
        self.last: Channels = {}
        """The frame that was last fetched."""

    def is_alive(self) -> bool:
        return self._attempt(lambda: self._ask(ALIVE, 1, self._patience))

    def fetch(self) -> bool:
        """Whether a new frame has come."""
        return self.is_alive() and self._attempt(self._download)

    def close(self) -> None:
        self._file.close()
        self._socket.close()

    def _download(self) -> None:
        size = int.from_bytes(self._ask(FRAME, 4, _DRAWING))
        pieces = [self._ask(MORE, min(CHUNK, size - at), _DRAWING) for at in range(0, size, CHUNK)]
        self.last = dict(np.load(io.BytesIO(b"".join(pieces)), allow_pickle=False))

    def _ask(self, request: bytes, length: int, timeout: float) -> bytes:
        self._socket.settimeout(timeout)
        self._socket.sendall(request)
        if len(answer := self._file.read(length)) < length:
            raise ConnectionError
        return answer

    def _attempt(self, action: Callable[[], object]) -> bool:
        try:
            action()
        except OSError:
            self.close()
            return False
        return True
