"""The calibration file: what `real.calibrate` has measured, by device."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from assets.errors import InputError
from sim.task.atomic import write_atomically

FORMAT_VERSION = 1

_VERSION_FIELD = "clotheshorse_format_version"

type Calibration = dict[str, dict[str, Any]]


def read_calibration(path: Path) -> Calibration:
    """Each device's entry. A cell that has not been calibrated has none."""
    if not path.exists():
        return {}
    try:
        entries = json.loads(path.read_bytes())
        newer = entries.pop(_VERSION_FIELD) > FORMAT_VERSION
    except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
        raise InputError(
            f"{path} is not a calibration file ({error!r}). Restore it, or delete it and run "
            "`python -m real.calibrate` again."
        ) from error
    if newer:
        raise InputError(f"{path} is from a newer release. Upgrade Clotheshorse to read it.")
    return entries


def update_calibration(path: Path, device: str, entries: Mapping[str, Any]) -> None:
    """Add to one device's entry, and keep all else. Values may be NumPy's."""
    calibration = read_calibration(path)
    calibration[device] = {**calibration.get(device, {}), **entries}
    content = {_VERSION_FIELD: FORMAT_VERSION, **calibration}
    text = json.dumps(content, indent=2, allow_nan=False, default=lambda value: value.tolist())
    with write_atomically(path) as file:
        file.write(f"{text}\n".encode())
