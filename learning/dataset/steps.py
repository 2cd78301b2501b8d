"""Both kinds of row as a sequence of steps: control recordings, and pairs of primitives."""

from typing import Literal

import numpy as np

from sim.task.frames import Frames
from sim.task.playing import Row

type Steps = dict[str, Frames]

_OF_A_PRIMITIVE = {
    "height": "height",
    "masks": "masks",
    "collar": "collar",
    "actions": "action",
    "coverage": "coverage",
}
"""The columns of `HangerInsert-v0` with a value for each primitive, and their names as steps."""
_UNTRIED = "untried_"
_SMALLEST_PICTURE = 16


def split(row: Row) -> tuple[Steps, Row]:
    """The steps that were taken, and the rest of the row. `join` puts them together again."""
    if not row.keys() >= _OF_A_PRIMITIVE.keys():
        steps = {name: value for name, value in row.items() if isinstance(value, Frames)}
        return steps, {name: value for name, value in row.items() if name not in steps}
    tried = 1 + int(np.isfinite(row["actions"][1]).all())
    steps, rest = {}, dict(row)
    for column, name in _OF_A_PRIMITIVE.items():
        values = rest.pop(column)
        steps[name] = Frames(values[:tried])
        rest[_UNTRIED + column] = values[1] if tried == 1 else np.zeros_like(values[1])
    return steps, rest


def join(steps: Steps, rest: Row) -> Row:
    row = dict(rest)
    if _UNTRIED + "actions" not in row:
        return row | steps
    for column, name in _OF_A_PRIMITIVE.items():
        row[column] = np.stack([*steps[name].values, row.pop(_UNTRIED + column)][:2])
    return row


def kind_of_steps(values: np.ndarray) -> Literal["colour", "depth", "masks", "numbers"]:
    """What a column (steps, ...) shows, by the conventions of `ControlTask`."""
    shape = values.shape[1:]
    if values.dtype == np.uint8 and len(shape) == 3:
        return "colour" if shape[-1] == 3 else "masks"
    is_picture = len(shape) == 2 and min(shape) >= _SMALLEST_PICTURE
    return "depth" if values.dtype == np.float32 and is_picture else "numbers"
