"""The forest plot of differences, and success block by block."""

from collections.abc import Mapping

from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from learning.plots import plain
from sim.runs.statistics import Difference, Rate


def forest_plot(differences: Mapping[str, Difference], threshold: float) -> Figure:
    """A row for each. A marker is filled where the interval excludes zero."""
    figure = Figure(figsize=(9, 1.1 + 0.5 * len(differences)), layout="constrained")
    panel = figure.subplots()
    panel.axvspan(-100 * threshold, 100 * threshold, color="0.92")
    panel.axvline(0, color="0.4", linewidth=1)
    for row, difference in enumerate(differences.values()):
        low, high = difference.interval
        panel.plot([100 * low, 100 * high], [row, row], color="C0", linewidth=2)
        face = "C0" if low > 0 or high < 0 else "white"
        panel.plot(100 * difference.value, row, "o", color="C0", markerfacecolor=face, markersize=8)
    panel.set_yticks(range(len(differences)), map(plain, differences))
    panel.set(ylim=(len(differences) - 0.5, -0.5), xlabel="difference in success [points]")
    return figure


def drift_plot(rates: Mapping[str, Mapping[int, Rate]]) -> Figure:
    """A line for each policy, through its blocks."""
    figure = Figure(figsize=(9, 2.8), layout="constrained")
    panel = figure.subplots()
    lines = [
        panel.plot(list(blocks), [100 * rate.value for rate in blocks.values()], "o-", alpha=0.8)[0]
        for blocks in rates.values()
    ]
    panel.set(xlabel="block", ylabel="success [%]", ylim=(-5, 105))
    panel.xaxis.set_major_locator(MaxNLocator(integer=True))
    figure.legend(lines, [plain(name) for name in rates], loc="outside right upper")
    return figure
