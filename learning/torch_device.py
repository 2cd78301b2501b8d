"""Where networks run."""

import torch

from assets.errors import InputError
from sim.device import DeviceName, start_device, thread_count


def start_torch(device: DeviceName = "auto", threads: int | None = None) -> torch.device:
    """Start the simulator's device, and return torch's: the same GPU on CUDA, else the CPU."""
    on_cuda = start_device(device, threads) == "cuda" and torch.cuda.is_available()
    if device == "cuda" and not on_cuda:
        raise InputError("This build of PyTorch cannot use CUDA. Install one that can.")
    torch.set_num_threads(thread_count())
    torch.backends.cudnn.deterministic = True
    return torch.device("cuda" if on_cuda else "cpu")


def low_precision(device: torch.device) -> torch.autocast:
    """bfloat16 for training where the hardware has it, as emulating it is slower than float32."""
    native = (
        torch.cuda.is_bf16_supported(including_emulation=False)
        if device.type == "cuda"
        else torch.cpu.get_capabilities().get("avx512_bf16", False)
    )
    return torch.autocast(device.type, torch.bfloat16, enabled=native)
