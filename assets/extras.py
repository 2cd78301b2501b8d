"""Imports a library that only one of the project's extras installs."""

import importlib
import re
from importlib import metadata
from types import ModuleType

from assets.errors import InputError


def import_extra(name: str, extra: str) -> ModuleType:
    try:
        return importlib.import_module(name)
    except ModuleNotFoundError as error:
        # Without --inexact, uv would remove the extras that the user already has.
        fix = f"in a clone, run `.tools/uv sync --extra {extra} --inexact`"
        if requirements := _requirements(extra):
            fix += f"; elsewhere, `pip install {' '.join(requirements)}`"
        raise InputError(
            f"{error.name} is not installed. It comes with the extra `{extra}`: {fix}."
        ) from error


def _requirements(extra: str) -> list[str]:
    """What the extra installs, quoted for a shell; nothing if the project is not installed."""
    return [
        f'"{line.partition(";")[0].strip()}"'
        for project in list(metadata.distributions(name="clotheshorse"))[:1]
        for line in project.requires or []
        if re.search(rf"extra == ['\"]{extra}['\"]", line)
    ]
