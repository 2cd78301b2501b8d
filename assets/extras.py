"""Imports a library that only one of the project's extras installs."""

import importlib
from types import ModuleType

from assets.errors import InputError


def import_extra(name: str, extra: str) -> ModuleType:
    try:
        return importlib.import_module(name)
    except ModuleNotFoundError as error:
        # Without --inexact, uv would remove the extras that the user already has.
        raise InputError(
            f"{error.name} is not installed. It comes with the extra `{extra}`: in the project "
            f'folder, run `uv sync --extra {extra} --inexact` or `pip install ".[{extra}]"`.'
        ) from error
