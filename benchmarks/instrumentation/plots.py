"""The study's figures, from its rows alone."""

from pathlib import Path

import numpy as np
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure

from benchmarks.instrumentation.config import RECIPES, SIZES, STUDENT
from benchmarks.instrumentation.tables import PAPER, Columns, grouped
from benchmarks.studies.rows import read_rows
from sim.runs.statistics import Rate
from sim.task.air_task import PAPER_IMAGES, PHASES, SENSORS

_LINES = {
    **{kind: [f"{kind}-{size}" for size in SIZES] for kind in ("vision", "instrumented")},
    STUDENT: [STUDENT],
}
_PAPERS_ENHANCED_SIZE = 237


def plot(rows: Path) -> dict[str, Figure]:
    tests = grouped(read_rows(rows / "tests.csv"), "policy")
    trainings = grouped(read_rows(rows / "trainings.csv"), "policy")
    sizes = {name: int(each["training_episodes"][0]) for name, each in trainings.items()}
    return {
        "air-success": _success(tests, sizes),
        "air-collars": _collars(tests, read_rows(rows / "collars.csv")),
        "air-traces": _traces(read_rows(rows / "traces.csv")),
    }


def _success(tests: dict[str, Columns], sizes: dict[str, int]) -> Figure:
    figure = Figure(figsize=(8.4, 3.3), layout="constrained")
    ours = {name: (sizes[name], Rate.of(tests[name]["success"])) for name in PAPER if name in tests}
    theirs = {name: (RECIPES[name].demonstrations, rate) for name, rate in PAPER.items()}
    theirs[STUDENT] = (_PAPERS_ENHANCED_SIZE, PAPER[STUDENT])
    studies = {"Simulated": ours, "The paper, on hardware": theirs}
    for panel, (title, points) in zip(
        figure.subplots(1, 2, sharey=True), studies.items(), strict=True
    ):
        for at, (label, names) in enumerate(_LINES.items()):
            line = [points[name] for name in names if name in points]
            numbers = [(size, rate.value, *rate.interval) for size, rate in line]
            x, y, low, high = (np.reshape(numbers, (-1, 4)) * (1, 100, 100, 100)).T
            panel.errorbar(x + 2 * at - 1, y, abs(np.array([low, high]) - y), fmt="o-", label=label)
        ticks = sorted({size for size, _ in points.values()})
        panel.set(title=title, xlabel="training episodes", xticks=ticks, ylim=(0, 102))
    figure.axes[0].set_ylabel("success [%]")
    figure.axes[0].legend(loc="lower right")
    return figure


def _collars(tests: dict[str, Columns], collars: Columns) -> Figure:
    loops = np.column_stack([collars["column"], collars["row"]])
    loops = loops.reshape(len(np.unique(collars["episode"])), -1, 2)
    figure, (height, width) = Figure(figsize=(7.0, 4.2), layout="constrained"), PAPER_IMAGES
    names = [name for name, recipe in RECIPES.items() if recipe.variety == "one"]
    for panel, name in zip(figure.subplots(2, len(names) // 2).flat, names, strict=True):
        if name not in tests:
            panel.remove()
            continue
        success = tests[name]["success"]
        for chosen, colour in ((success, "0.75"), (~success, "tab:red")):
            outlines = PolyCollection(list(loops[chosen]), fc="none", ec=colour, lw=0.5, aa=False)
            panel.add_collection(outlines)
        panel.set(xlim=(0, width), ylim=(height, 0), xticks=(), yticks=(), aspect="equal")
        panel.set_title(name, fontsize=9)
    return figure


def _traces(traces: Columns) -> Figure:
    figure = Figure(figsize=(8.4, 2.8), layout="constrained")
    panel = figure.subplots()
    for name in SENSORS:
        panel.plot(traces["time"], traces[name], label=name)
    for phase, first in zip(*np.unique(traces["phase"], return_index=True), strict=True):
        panel.axvline(traces["time"][first], color="0.8", zorder=0)
        panel.text(traces["time"][first] + 0.03, 5, PHASES[phase], rotation=90, color="0.4")
    panel.set(xlabel="time [s]", ylabel="reading", ylim=(0, 255))
    figure.legend(loc="outside right upper")
    return figure
