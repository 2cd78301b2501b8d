"""A panel for each entry of a channel: its histogram, its poses, and its conditions."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from learning.characterise.readings import Readings
from learning.plots import plain

_PANELS_IN_A_ROW = 3
_BINS = 50
_MOST_POINTS = 200


def histograms(readings: Readings) -> Figure:
    figure = Figure(layout="constrained")
    for panel, values in zip(_panels(figure, readings.names), readings.sample.T, strict=True):
        bins = np.histogram_bin_edges(values, _BINS)
        if (values % 1 == 0).all():  # Counts: each bin holds as many whole values as any other.
            width = np.ptp(values) // _BINS + 1
            bins = np.arange(values.min() - 0.5, values.max() + width, width)
        panel.stairs(*np.histogram(values, bins), fill=True)
        panel.set(yscale="log", ylim=(0.5, None))
    figure.supylabel("frames")
    return figure


def pose_means(means: Mapping[str, Sequence[float]]) -> Figure:
    figure = Figure(figsize=(10, 0.9 + 0.35 * len(means)), layout="constrained")
    panel = figure.subplots()
    for row, values in enumerate(means.values()):
        panel.plot(values, np.full(len(values), row), "o", color="C0", alpha=0.6)
    panel.set_yticks(range(len(means)), map(plain, means))
    panel.set(ylim=(len(means) - 0.5, -0.5), xlabel="mean reading")
    return figure


def by_condition(names: Sequence[str], conditions: Mapping[str, np.ndarray]) -> Figure:
    """`conditions` has each episode's value, (episodes, entries), or NaN."""
    figure = Figure(layout="constrained")
    for entry, panel in enumerate(_panels(figure, names, 0.9 + 0.3 * len(conditions), sharey=True)):
        for row, values in enumerate(conditions.values()):
            known = values[np.isfinite(values[:, entry]), entry]
            shown = known[:: -(-len(known) // _MOST_POINTS)]
            panel.plot(
                shown, row + np.linspace(-0.25, 0.25, len(shown)), ".", color="C0", alpha=0.5
            )
            panel.plot(known.mean(), row, "|", color="C3", markersize=16, markeredgewidth=2)
        panel.set_yticks(range(len(conditions)), map(plain, conditions))
        panel.set_ylim(len(conditions) - 0.5, -0.5)
    return figure


def _panels(
    figure: Figure, names: Sequence[str], height: float = 2.0, *, sharey: bool = False
) -> Iterator[Axes]:
    rows = -(-len(names) // _PANELS_IN_A_ROW)
    figure.set_size_inches(10, height * rows)
    panels = figure.subplots(rows, -(-len(names) // rows), squeeze=False, sharey=sharey).ravel()
    for panel in panels[len(names) :]:
        panel.remove()
    for name, panel in zip(names, panels, strict=False):
        panel.set_title(plain(name), fontsize=10)
        yield panel
