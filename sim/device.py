"""Starts Quadrants on the one device that a process computes on."""

import atexit
import os
from contextlib import redirect_stdout
from typing import Any, Literal, get_args

from assets.errors import InputError, require_choice

DeviceName = Literal["auto", "cpu", "cuda", "vulkan", "metal"]

_ALL_THREADS = 4096

_device: str | None = None
_threads = 0
_process = 0


def start_device(name: DeviceName = "auto", threads: int | None = None) -> str:
    """Start the device, unless it runs already, and return its name.

    `auto` takes CUDA where there is one and the CPU otherwise. Vulkan and Metal have to be named,
    as they may be a software driver or a small display chip. `threads` defaults to every core.
    """
    global _device, _threads, _process
    require_choice("device", name, get_args(DeviceName))
    if threads is not None and threads < 1:
        raise InputError(f"threads must be at least 1, got {threads}.")
    if _device is None:
        _threads, _process = threads or usable_cores(), os.getpid()
        _device = _start_quadrants(name, _threads)
    if _process != os.getpid():
        raise InputError(
            "A forked process cannot use its parent's device. Use gym.make_vec in its default "
            "mode, which is batched and faster, or start processes with the 'spawn' method."
        )
    if name not in ("auto", _device) or threads not in (None, _threads):
        raise InputError(
            f"This process already computes on {_device} with {_threads} threads. "
            "Use a new process for another device or thread count."
        )
    return _device


def stop_device() -> None:
    """For a process that is about to end. Only then do compiled kernels reach the disk cache."""
    if _device is not None:
        import quadrants as qd

        qd.reset()


def thread_count() -> int:
    """How many CPU threads the started device uses."""
    return _threads


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _start_quadrants(name: str, threads: int) -> str:
    os.environ.setdefault("ENABLE_QUADRANTS_HEADER_PRINT", "False")
    os.environ.setdefault("QD_ENABLE_PYBUF", "0")  # It takes a Ray worker for a notebook.
    import quadrants as qd
    from quadrants.lang.misc import is_arch_supported

    qd.set_logging_level(qd.ERROR)
    if name == "auto":
        name = "cuda" if is_arch_supported(qd.cuda) else "cpu"
    elif not is_arch_supported(getattr(qd, name)):
        raise InputError(f"No {name} device was found. Install its driver, or use --device cpu.")
    with redirect_stdout(None):
        qd.init(
            arch=getattr(qd, name),
            enable_fallback=False,
            log_level=qd.ERROR,
            cpu_max_num_threads=threads,
            # Environments differ in cost, so threads take them one at a time.
            cpu_work_scheduling=qd.CPUWorkScheduling.FIXED_SIZE,
        )
    # The pool has its size now, and kernels get no more threads than that. The number that they
    # ask for is in their cache key, so with a fixed one another thread count compiles nothing.
    qd.lang.impl.current_cfg().cpu_max_num_threads = _ALL_THREADS
    atexit.register(stop_device)
    return name


def zero_tensor(shape: tuple[int, ...], dtype: str) -> Any:
    """A torch tensor that kernels write in place on the CPU and CUDA, and by a copy elsewhere."""
    import torch

    on_cuda = start_device() == "cuda"
    tensor = torch.zeros(shape, dtype=getattr(torch, dtype), device="cuda" if on_cuda else "cpu")
    if on_cuda:
        torch.cuda.synchronize()  # Kernels do not wait for torch's stream.
    return tensor
