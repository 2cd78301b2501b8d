"""The processes of a training run under torchrun. All run the command, and the first one writes.

Until `join_processes`, there is one.
"""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from datetime import timedelta

_LONGEST_WAIT = timedelta(days=30)
"""The others wait while the first plays a round's episodes. torchrun ends all if one dies."""

_rank, _count = 0, 1


def process_number() -> int:
    return _rank


def process_count() -> int:
    return _count


def is_leader() -> bool:
    return _rank == 0


@contextmanager
def join_processes() -> Iterator[int]:
    """Meet the others that torchrun has started, if any; yield how many run on this machine."""
    global _rank, _count
    if "TORCHELASTIC_RUN_ID" not in os.environ:
        yield 1
        return
    place, here = int(os.environ["LOCAL_RANK"]), int(os.environ["LOCAL_WORLD_SIZE"])
    # Each sees one GPU, so that the simulator and torch agree on which is theirs.
    gpus = os.environ.get("CUDA_VISIBLE_DEVICES", ",".join(map(str, range(here)))).split(",")
    os.environ["CUDA_VISIBLE_DEVICES"] = gpus[place % len(gpus)]
    if here == int(os.environ["WORLD_SIZE"]):
        os.environ.setdefault("GLOO_SOCKET_IFNAME", "lo0" if sys.platform == "darwin" else "lo")
    import torch
    from torch import distributed

    backend = "cpu:gloo,cuda:nccl" if torch.cuda.is_available() else "gloo"
    distributed.init_process_group(backend, timeout=_LONGEST_WAIT)
    _rank, _count = distributed.get_rank(), distributed.get_world_size()
    try:
        with redirect_stdout(sys.stdout if is_leader() else None):
            yield here
        wait_for_all()
    finally:
        distributed.destroy_process_group()
        _rank, _count = 0, 1


def wait_for_all() -> None:
    """Go on when every process has come here, and so has written what it had to."""
    if _count > 1:
        import torch

        torch.distributed.all_reduce(torch.zeros(1))
