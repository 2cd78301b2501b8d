"""The tables of a cell file, and their values, each of which is written with its unit."""

import math
import re
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, ValidationInfo

_LENGTH = {"m": 1.0, "cm": 0.01, "mm": 0.001}
_ANGLE = {"rad": 1.0, "deg": math.pi / 180, "°": math.pi / 180}
_NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
# A comma needs a space after it, so that a decimal comma is never read as two numbers.
_QUANTITY = re.compile(rf"\s*({_NUMBER}(?:\s*,\s+{_NUMBER})*)\s*([^\d\s,.].*?)\s*")
_AFTER_A_UNIT = re.compile(r"(?<=[^\d\s.]), ")
_MINUS = "\N{MINUS SIGN}"


class Section(BaseModel):
    """A table of the cell file. Defaults and parsed values are in SI units."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, str_strip_whitespace=True
    )


def _numbers(units: Mapping[str, float], value: Any) -> tuple[float, ...]:
    if isinstance(value, str) and _AFTER_A_UNIT.search(value):
        value = _AFTER_A_UNIT.split(value)
    if isinstance(value, list):
        return tuple(_number(units, each) for each in value)
    names = ", ".join(units)
    if not (isinstance(value, str) and (match := _QUANTITY.fullmatch(value.replace(_MINUS, "-")))):
        raise ValueError(
            f'write it in quotes with a decimal point and a unit ({names}), as in "1.5 '
            f'{next(iter(units))}", with ", " between numbers'
        )
    factor = {name.lower(): each for name, each in units.items()}.get(match[2].lower())
    if factor is None:
        raise ValueError(f"{match[2]!r} is the wrong unit; use one of {names}")
    return tuple(float(number) * factor for number in match[1].split(","))


def _number(units: Mapping[str, float], value: Any) -> float:
    if len(numbers := _numbers(units, value)) != 1:
        raise ValueError("give one value")
    return numbers[0]


def _in(units: Mapping[str, float]) -> BeforeValidator:
    return BeforeValidator(partial(_number, units))


def _within(most: float, limit: str, values: tuple[float, ...]) -> tuple[float, ...]:
    """Millimetres written as metres, or degrees as radians, would move a base or lift a limit."""
    if max(map(abs, values), default=0.0) > most:
        raise ValueError(f"that is beyond {limit}; check the unit")
    return values


def _per_second(units: Mapping[str, float]) -> dict[str, float]:
    return {f"{name}/s": factor for name, factor in units.items()}


def _beside_the_file(path: Path, info: ValidationInfo) -> Path:
    return (info.context or {}).get("folder", Path()) / path.expanduser()


def count(entries: int) -> Any:
    """For `Annotated`: a list has exactly so many entries."""
    return Field(min_length=entries, max_length=entries)


LINK = "reaches hardware"

Link = Annotated[str, Field(min_length=1), LINK]
"""An address, port or serial number. Under emulation every one is replaced."""
CellPath = Annotated[Path, AfterValidator(_beside_the_file)]
Metres = Annotated[float, _in(_LENGTH)]
Radians = Annotated[float, _in(_ANGLE)]
Seconds = Annotated[float, _in({"s": 1.0, "ms": 0.001})]
Hertz = Annotated[float, _in({"Hz": 1.0})]
Celsius = Annotated[float, _in({"degC": 1.0, "°C": 1.0})]
Newtons = Annotated[float, _in({"N": 1.0})]
MetresPerSecond = Annotated[float, _in(_per_second(_LENGTH))]
RadiansPerSecond = Annotated[float, _in(_per_second(_ANGLE))]
MetresList = Annotated[
    tuple[float, ...],
    BeforeValidator(partial(_numbers, _LENGTH)),
    AfterValidator(partial(_within, 5.0, "5 m")),
]
RadiansList = Annotated[
    tuple[float, ...],
    BeforeValidator(partial(_numbers, _ANGLE)),
    AfterValidator(partial(_within, 6.3, "a whole turn")),
]
