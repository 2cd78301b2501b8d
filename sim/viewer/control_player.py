"""Plays a control task on a screen, with actions from a policy or a stored row."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from sim.shapes import Shapes
from sim.task.control import ControlPolicy, JointWorkcell
from sim.task.frames import Frames
from sim.task.playing import Row, Start, play
from sim.viewer.moments import Moment, Screen
from sim.viewer.pictures import sensor_picture


class StoredActions:
    """A `ControlPolicy` that repeats a recording's, and then holds the last."""

    period = 1

    def __init__(self, actions: np.ndarray) -> None:
        self._actions, self._step = actions, 0

    def reset(self, cell: Any, envs: np.ndarray, seeds: np.ndarray) -> None:
        self._step = 0

    def act(self, cell: Any, envs: np.ndarray) -> np.ndarray:
        self._step += 1
        return self._actions[None, min(self._step, len(self._actions)) - 1]


def play_control(
    screen: Screen,
    title: str,
    cell: JointWorkcell,
    policy: ControlPolicy,
    start: Start,
    row: Row | None = None,
) -> Row:
    """Return the outcome. Sensors show what the `row` has recorded, or else what the cell reads."""
    recorded = _recordings(row or {})
    names = {"state": cell.task.names, "phase": cell.task.phases}

    def show(envs: np.ndarray, _starts: Sequence[Start], steps: np.ndarray) -> None:
        shapes = cell.shapes(0) if hasattr(cell, "shapes") else {}
        if recorded:
            screen.show(_moment(shapes, recorded, steps[0]))
            return
        readings = cell.read(envs, list(cell.task.observation_space)) | cell.labels(envs)
        frames = {key: Frames(each.copy(), names.get(key, ())) for key, each in readings.items()}
        screen.show(_moment(shapes, frames, 0))

    screen.begin(title, 1 / cell.task.rate)
    limit = None if row is None else row["steps"] / cell.task.rate
    return next(play(cell, policy, [start], watch=show, time_limit=limit))


def show_recording(screen: Screen, title: str, row: Row) -> None:
    """Its traces and pictures alone."""
    screen.begin(title, 1 / row["rate"])
    recorded = _recordings(row)
    for step in range(row["steps"] if recorded else 0):
        screen.show(_moment({}, recorded, step))


def _recordings(row: Row) -> dict[str, Frames]:
    return {key: each for key, each in row.items() if isinstance(each, Frames)}


def _moment(shapes: Shapes, columns: Mapping[str, Frames], step: int) -> Moment:
    signals, pictures, captions = {}, {}, []
    for key, frames in columns.items():
        value = frames.values[step]
        if value.ndim > 1:
            pictures[key] = sensor_picture(value)
        elif value.ndim == 0 and 0 <= value < len(frames.names):
            captions.append(frames.names[int(value)])
        else:
            signals[key] = Frames(value.reshape(1, -1), frames.names)
    return Moment(shapes=shapes, signals=signals, pictures=pictures, caption=", ".join(captions))
