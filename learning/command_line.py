"""The command that repeats a run, which its checkpoint keeps."""

import shlex
from collections.abc import Iterator
from dataclasses import fields, is_dataclass
from typing import Any

_OF_THE_MACHINE = ("out", "start_cache", "data", "garment_dir", "hanger", "ray")


def command_line(command: str, config: Any) -> str:
    """With a flag for each setting of the dataclass that is not at its default."""
    return " ".join([f"python -m {command}", *_flags(config, "")])


def _flags(config: Any, prefix: str) -> Iterator[str]:
    defaults = type(config)()
    for field in fields(config):
        name, value = field.name.replace("_", "-"), getattr(config, field.name)
        if is_dataclass(value):
            yield from _flags(value, f"{prefix}{name}.")
        elif field.name in _OF_THE_MACHINE or value == getattr(defaults, field.name):
            continue
        elif isinstance(value, bool):
            yield f"--{prefix}{'' if value else 'no-'}{name}"
        else:
            yield f"--{prefix}{name} {shlex.quote(str(value))}"
