"""Starts Quadrants on the one device that a process computes on."""

import os
from typing import Literal

from assets.errors import InputError

DeviceName = Literal["auto", "cpu", "cuda", "vulkan", "metal"]

_started: str | None = None


def start_device(name: DeviceName = "auto", threads: int | None = None) -> str:
    """Start the device, unless it runs already, and return its name."""
    global _started
    if _started is None:
        os.environ.setdefault("ENABLE_QUADRANTS_HEADER_PRINT", "False")
        import quadrants as qd

        _started = "cpu" if name == "auto" else name
        qd.init(arch=getattr(qd, _started), enable_fallback=False, cpu_max_num_threads=threads or 2)
    if name not in ("auto", _started):
        raise InputError(f"This process already computes on {_started}; {name} needs another.")
    return _started
