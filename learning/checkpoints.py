"""Checkpoints: safetensors files that say what they hold and notice when they are damaged."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import safetensors
import safetensors.torch
import torch

from assets.errors import InputError
from sim.runs.processes import is_leader
from sim.task.atomic import write_atomically

FORMAT_VERSION = 1
PRETRAINED = Path(__file__).parent / "pretrained"
"""The folder of the shipped checkpoints, which are named as in a training run's folder."""

_HEADER = "clotheshorse"
_RESTORE = "Restore it from a copy, or train again."


@dataclass(frozen=True, eq=False)
class Checkpoint:
    path: Path
    tensors: dict[str, torch.Tensor]
    facts: dict[str, Any]
    """Whatever else is needed to use the tensors, and how they were made."""

    def load_into(self, network: torch.nn.Module) -> None:
        needed = {name: tuple(value.shape) for name, value in network.state_dict().items()}
        stored = {name: tuple(value.shape) for name, value in self.tensors.items()}
        for name in needed | stored:
            if needed.get(name) != stored.get(name):
                raise InputError(
                    f"{self.path} does not fit the network: {name} is {stored.get(name, 'absent')} "
                    f"in the file and {needed.get(name, 'absent')} in the network. {_RESTORE}"
                )
        network.load_state_dict(self.tensors)


def half_precision(network: torch.nn.Module) -> dict[str, torch.Tensor]:
    """The network's state with its matrices and kernels in 16 bits, for half the file size."""
    return {
        name: value.half() if value.ndim > 1 else value
        for name, value in network.state_dict().items()
    }


def save_checkpoint(
    path: Path, kind: str, tensors: Mapping[str, torch.Tensor], facts: Mapping[str, Any]
) -> None:
    """Write all of it or nothing. `facts` must be what JSON can hold."""
    if not is_leader():
        return
    stored = {name: value.detach().cpu().contiguous() for name, value in tensors.items()}
    header = json.dumps({"format_version": FORMAT_VERSION, "kind": kind, "facts": facts})
    # One entry, because safetensors writes several in a random order.
    metadata = {_HEADER: f"{_digest(stored, header)} {header}"}
    with write_atomically(path) as file:
        file.write(safetensors.torch.save(stored, metadata))


def load_checkpoint(path: Path, kind: str) -> Checkpoint:
    """Read a checkpoint of that kind onto the CPU."""
    if not path.is_file():
        raise InputError(f"There is no {path}. Give the folder of a finished {kind} training run.")
    try:
        with safetensors.safe_open(path, "pt") as file:
            metadata = file.metadata() or {}
            tensors = {name: file.get_tensor(name).clone() for name in file.keys()}  # noqa: SIM118
        if _HEADER not in metadata:
            raise InputError(f"{path} is not a Clotheshorse checkpoint. Give a {kind} run's.")
        digest, header = metadata[_HEADER].split(" ", 1)
        version, stored_kind, facts = map(
            json.loads(header).__getitem__, ("format_version", "kind", "facts")
        )
    except InputError:
        raise
    except (safetensors.SafetensorError, OSError, ValueError, KeyError) as error:
        raise InputError(f"{path} is damaged ({error}). {_RESTORE}") from error
    if version > FORMAT_VERSION:
        raise InputError(
            f"{path} has format version {version}, and this release reads up to {FORMAT_VERSION}. "
            "Upgrade Clotheshorse to open it."
        )
    if digest != _digest(tensors, header):
        raise InputError(f"{path} is damaged: its content does not match its checksum. {_RESTORE}")
    if stored_kind != kind:
        raise InputError(f"{path} holds {stored_kind}, not {kind}. Give a {kind} run's checkpoint.")
    if broken := [name for name, value in tensors.items() if not value.isfinite().all()]:
        raise InputError(f"{path} has weights that are not finite, in {broken[0]}. {_RESTORE}")
    return Checkpoint(path, tensors, facts)


def fingerprint(path: Path) -> str:
    """What identifies a checkpoint wherever it is."""
    return hashlib.sha256(path.read_bytes()).hexdigest()[:16]


def _digest(tensors: Mapping[str, torch.Tensor], header: str) -> str:
    digest = hashlib.sha256(header.encode())
    for name, value in sorted(tensors.items()):
        digest.update(f"{name}{value.dtype}{list(value.shape)}".encode())
        digest.update(value.reshape(-1).view(torch.uint8).numpy().data)
    return digest.hexdigest()
