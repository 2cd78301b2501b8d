"""LeRobot's calibration of an SO-101, and the conversion between counts and angles."""

import json
import os
from pathlib import Path
from typing import Literal, Self

import numpy as np
from pydantic import Field, model_validator

from assets.so101 import JOINT_NAMES, LOWER_LIMITS, RADIANS_PER_COUNT, UPPER_LIMITS
from real.device import Fault
from real.drivers.entries import Entry, parse_entry

LAST_COUNT = 4095
LARGEST_OFFSET = 2047
STORED = {
    "homing_offset": "homing_offset",
    "range_min": "min_position_limit",
    "range_max": "max_position_limit",
}
"""The servo's register for each value of the file that it keeps too."""


class Motor(Entry):
    id: int
    drive_mode: Literal[0, 1]
    homing_offset: int = Field(ge=-LARGEST_OFFSET, le=LARGEST_OFFSET)
    """The servo itself subtracts it from its readings."""
    range_min: int = Field(ge=0)
    range_max: int = Field(le=LAST_COUNT)


class So101Calibration(Entry):
    motors: dict[str, Motor]

    @model_validator(mode="after")
    def _has_every_joint(self) -> Self:
        for servo, name in enumerate(JOINT_NAMES, 1):
            motor = self.motors.get(name)
            if motor is None or motor.id != servo or motor.range_min >= motor.range_max:
                raise ValueError(f"{name} needs the id {servo} and range_min below range_max")
        return self

    @classmethod
    def read(cls, path: Path) -> Self:
        try:
            motors = json.loads(path.read_bytes())
        except (OSError, ValueError) as error:
            raise Fault(
                f"Cannot read LeRobot's calibration {path} ({error}). Correct `lerobot_id` or "
                "`lerobot_file`, or run `python -m real.calibrate so101`."
            ) from error
        return parse_entry(cls, {"motors": motors}, str(path), "so101")

    def column(self, field: str) -> np.ndarray:
        return np.array([getattr(self.motors[name], field) for name in JOINT_NAMES])


class JointScale:
    """As in LeRobot, a joint is zero in the middle of its range, and the gripper spans its own."""

    def __init__(self, calibration: So101Calibration, zero_offsets: tuple[float, ...]) -> None:
        self.lowest, self.highest = (calibration.column(f"range_{end}") for end in ("min", "max"))
        self._middle = (self.lowest + self.highest) / 2
        self._slope = np.full(6, RADIANS_PER_COUNT)
        self._slope[5] = (UPPER_LIMITS - LOWER_LIMITS)[5] / (self.highest - self.lowest)[5]
        if calibration.motors["gripper"].drive_mode:  # LeRobot's degrees ignore the others'.
            self._slope[5] *= -1
        self._centre = np.append(zero_offsets, (UPPER_LIMITS + LOWER_LIMITS)[5] / 2)

    def angles(self, counts: np.ndarray) -> np.ndarray:
        return (counts - self._middle) * self._slope + self._centre

    def counts(self, angles: np.ndarray) -> np.ndarray:
        """Always within the calibrated range."""
        exact = (angles - self._centre) / self._slope + self._middle
        return np.rint(exact).clip(self.lowest, self.highest).astype(int)


def lerobot_path(folder: str, lerobot_id: str) -> Path:
    """Where LeRobot keeps a calibration. Asking LeRobot would import it, which takes seconds."""
    cache = Path(os.environ.get("XDG_CACHE_HOME", "~/.cache"))
    hub = Path(os.environ.get("HF_HOME", cache / "huggingface"))
    home = Path(os.environ.get("HF_LEROBOT_HOME", hub / "lerobot"))
    root = Path(os.environ.get("HF_LEROBOT_CALIBRATION", home / "calibration"))
    return root.expanduser() / folder / f"{lerobot_id}.json"
