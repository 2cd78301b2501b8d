"""Chooses episodes by conditions on their columns, or by number."""

import operator
import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from assets.errors import InputError

_OPERATORS = {
    "<=": operator.le,
    ">=": operator.ge,
    "!=": operator.ne,
    "==": operator.eq,
    "=": operator.eq,
    "<": operator.lt,
    ">": operator.gt,
}
_CONDITION = re.compile(rf"\s*([\w.]+)\s*(?:({'|'.join(_OPERATORS)})(.*))?", re.DOTALL)
_BOOLEANS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}


def meeting(columns: Mapping[str, np.ndarray], conditions: Sequence[str]) -> np.ndarray:
    """Which episodes meet all conditions, such as `success`, `steps<300` or `split!=test`."""
    chosen = np.ones(len(columns["episode"]), bool)
    for condition in conditions:
        if not (parts := _CONDITION.fullmatch(condition)):
            raise InputError(f"{condition!r} is no condition. Write, say, success or 'steps<300'.")
        name, sign, text = parts[1], parts[2] or "=", parts[3]
        if name not in columns:
            raise InputError(f"No column {name!r} with one value an episode: {', '.join(columns)}.")
        values = columns[name]
        if text is None and values.dtype != bool:
            raise InputError(f"{name} is not true or false. Compare it: {name}={values[0]}.")
        wanted = True if text is None else _like(values, name, text.strip())
        chosen &= _OPERATORS[sign](values, wanted)
    return chosen


def numbered(episodes: np.ndarray, numbers: Sequence[str]) -> np.ndarray:
    """Which of `episodes` are among `numbers`, such as `3` or `10-19`, which includes both ends."""
    chosen = np.zeros(len(episodes), bool)
    for text in ",".join(numbers).replace(",", " ").split():
        if not (ends := re.fullmatch(r"(\d{1,18})(?:-(\d{1,18}))?", text)):
            raise InputError(f"{text!r} is no episode. Give numbers such as 3, or ranges: 10-19.")
        within = (episodes >= int(ends[1])) & (episodes <= int(ends[2] or ends[1]))
        if not within.any():
            raise InputError(
                f"No episode {text}. They run from {episodes.min()} to {episodes.max()}."
            )
        chosen |= within
    return chosen


def _like(values: np.ndarray, name: str, text: str) -> Any:
    if values.dtype == object:
        # Or else `split!=Test` would keep the test garments.
        alike = (value for value in values if value.casefold() == text.casefold())
        return text if text in values else next(alike, text)
    try:
        if values.dtype == bool:
            return _BOOLEANS[text.lower()]
        # A seed has more digits than a float.
        return int(text) if text.isdigit() else float(text)
    except KeyError, ValueError:
        kind = "true or false" if values.dtype == bool else "a number"
        raise InputError(f"{name} is {kind}, and cannot be compared with {text!r}.") from None
