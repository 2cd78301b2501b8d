"""An open camera, and the process of its own in which it is kept."""

import logging
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from real.device import Channels
from real.remote import Remote

_OPENING, _ANSWERING = 60.0, 2.0  # [s]


@dataclass(frozen=True)
class Lens:
    """In OpenCV's convention, in which the centre of the first pixel is at (0, 0)."""

    intrinsics: tuple[float, float, float, float]
    """fx, fy, cx, cy [px]."""
    distortion: tuple[float, ...] = (0.0,) * 5
    """k1, k2, p1, p2, k3."""

    @property
    def matrix(self) -> np.ndarray:
        fx, fy, cx, cy = self.intrinsics
        return np.array([[fx, 0.0, cx], [0.0, fy, cy], [0.0, 0.0, 1.0]])


class Stream(Protocol):
    """An open camera. Its library's errors are `RuntimeError`s."""

    lens: Lens | None
    """As the maker has calibrated it."""

    def capture(self, timeout: float) -> Channels | None:
        """The next frame, or None if none has come."""

    def close(self) -> None: ...


class SeparateStream:
    """A camera's library may hold the interpreter while it waits, or hang when it is stopped."""

    def __init__(self, open_stream: Callable[[], Stream]) -> None:
        self._remote = Remote("operator:call", open_stream)
        try:
            self.lens: Lens | None = self._remote.call("lens", timeout=_OPENING)
        except BaseException:
            self._remote.close()
            raise

    def capture(self, timeout: float) -> Channels | None:
        return self._remote.call("capture", timeout, timeout=timeout + _ANSWERING)

    def close(self) -> None:
        with closing(self._remote):
            try:
                self._remote.call("close", timeout=_ANSWERING)
            except OSError, RuntimeError:
                logging.getLogger(__name__).warning("A camera did not stop. Plug it in again.")
