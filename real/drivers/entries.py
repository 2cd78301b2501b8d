"""Checks a device's entry of the calibration file."""

from collections.abc import Mapping
from typing import Any

from pydantic import BaseModel, ConfigDict, ValidationError

from real.device import Fault


class Entry(BaseModel):
    """Measured values, in SI units. Fields that a later release adds are ignored."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)


def parse_entry[E: Entry](model: type[E], values: Mapping[str, Any], owner: str, step: str) -> E:
    """`owner` names the device or the file, and `step` the command that measures the values."""
    try:
        return model.model_validate(values)
    except ValidationError as error:
        first = error.errors()[0]
        where = ".".join(str(part) for part in first["loc"])
        state = (
            f"has a bad calibration ({where}: {first['msg']})" if values else "is not calibrated"
        )
        raise Fault(f"{owner} {state}. Run `python -m real.calibrate {step}`.") from None
