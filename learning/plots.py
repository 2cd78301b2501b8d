"""Figures for the reports of training runs."""

import io
from collections import defaultdict
from collections.abc import Mapping, Sequence

from matplotlib.figure import Figure

from sim.runs.report import Picture


def as_picture(figure: Figure, caption: str) -> Picture:
    data = io.BytesIO()
    figure.savefig(data, format="webp", dpi=110, pil_kwargs={"quality": 90})
    return Picture(data.getvalue(), caption)


def plot_curves(curves: Mapping[str, Sequence[tuple[int, float]]]) -> Picture:
    """One panel for each group of the curves, which are named `group/name`."""
    groups = defaultdict(list)
    for key, points in curves.items():
        group, name = key.split("/")
        groups[group].append((name, points))
    figure = Figure(figsize=(4.2 * len(groups), 3.2), layout="constrained")
    panels = figure.subplots(1, len(groups), squeeze=False)[0]
    for panel, (group, lines) in zip(panels, groups.items(), strict=True):
        for name, points in lines:
            panel.plot(*zip(*points, strict=True), "o-" if len(points) < 30 else "-", label=name)
        panel.set(title=group, xlabel="training step")
        low, high = panel.get_ylim()
        panel.set_ylim(min(0, low), 1.05 * high)
        panel.legend()
    return as_picture(figure, "Learning curves")


def plain(text: str) -> str:
    """A user's text as a label, which matplotlib would otherwise read as mathematics."""
    return (text if len(text) <= 60 else f"{text[:28]}...{text[-28:]}").replace("$", r"\$")
