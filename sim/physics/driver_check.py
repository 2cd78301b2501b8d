"""Finds the software Vulkan driver of older Mesa releases, which cannot run long kernels."""

import numpy as np
import quadrants as qd

from sim.device import start_device

_ROUNDS = 100_000


@qd.kernel(fastcache=True)
def _count(totals: qd.types.NDArray[qd.i32, 1], rounds: int) -> None:
    for thread in totals:
        for _ in range(rounds):
            qd.atomic_add(totals[thread], 1)


def cuts_loops_short() -> bool:
    """Whether the driver silently ends a thread's loops after 65,535 rounds, as 22.3 does."""
    if start_device() != "vulkan":
        return False
    totals = np.zeros(1, np.int32)
    _count(totals, _ROUNDS)
    return bool(totals[0] != _ROUNDS)
