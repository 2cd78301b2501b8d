"""Imports a library that only the `benchmarks` extra installs."""

import importlib
from types import ModuleType

from assets.errors import InputError


def import_extra(name: str) -> ModuleType:
    try:
        return importlib.import_module(name)
    except ModuleNotFoundError as error:
        raise InputError(
            f"{error.name} is not installed. It comes with the extra `benchmarks`: in the project "
            'folder, run `uv sync --extra benchmarks` or `pip install ".[benchmarks]"`.'
        ) from error
