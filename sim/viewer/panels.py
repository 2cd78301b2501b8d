"""The sensors' part of the page: pictures, and a trace of each signal with the future shaded."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib import colormaps, colors

from sim.viewer.moments import Moment

_PALETTE = [colors.to_hex(colormaps["tab10"](at)) for at in range(10)]
_FUTURE = {
    "label": "to come",
    "scale": "future",
    "width": 0,
    "fill": "rgba(0,0,0,0.1)",
    "points": {"show": False},
}
_WIDTH = 256


class Panels:
    def __init__(self, gui: Any) -> None:
        self._gui = gui
        self._pictures: dict[str, tuple[np.ndarray, Any]] = {}
        self._plots: dict[str, Any] = {}

    def draw(self, moments: Sequence[Moment], index: int, period: float) -> None:
        now = moments[index]
        for name in self._pictures.keys() - now.pictures.keys():
            self._pictures.pop(name)[1].remove()
        for name, picture in now.pictures.items():
            before, handle = self._pictures.get(name, (None, None))
            if handle is None:
                handle = self._gui.add_image(_widened(picture), label=name, format="png", order=100)
            elif picture is not before:
                handle.image = _widened(picture)
            self._pictures[name] = picture, handle

        steps = np.arange(len(moments), dtype=float)
        for name, signal in now.signals.items():
            values = np.concatenate(
                [moment.signals[name].values for moment in moments], dtype=float
            )
            data = (period * steps, *np.nan_to_num(values).T, (steps >= index).astype(float))
            if name in self._plots:
                self._plots[name].data = data
                continue
            names = signal.names or [str(at + 1) for at in range(values.shape[1])]
            lines = [{"label": each, "stroke": _PALETTE[at % 10]} for at, each in enumerate(names)]
            self._plots[name] = self._gui.add_uplot(
                data,
                ({"label": "time [s]"}, *lines, _FUTURE),
                title=name,
                scales={"x": {"time": False}, "future": {"range": (0, 1)}},
                legend={"live": False},
                height=130,
                order=200 + len(self._plots),
            )


def _widened(picture: np.ndarray) -> np.ndarray:
    factor = max(1, _WIDTH // picture.shape[1])
    return picture.repeat(factor, axis=0).repeat(factor, axis=1)
