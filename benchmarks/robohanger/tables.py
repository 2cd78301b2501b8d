"""The tables and the plot, from the per-episode rows alone."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from benchmarks.studies.study import Study
from sim.runs.report import Table
from sim.runs.statistics import Difference, Rate, difference, paired_difference

if TYPE_CHECKING:
    from matplotlib.figure import Figure

type Outcomes = Mapping[str, np.ndarray]

TRAINING_FILE = "training.csv"


@dataclass(frozen=True)
class Comparison:
    title: str
    heading: str
    labels: Mapping[str, str]
    """By the name of each row's file. The others are compared with the first."""

    def read(self, rows: Path) -> dict[str, Outcomes]:
        """The rows that have been made."""
        from benchmarks.studies.rows import read_rows  # Imported here, so that --help is quick.

        paths = {name: rows / f"{name}.csv" for name in self.labels}
        return {name: read_rows(path) for name, path in paths.items() if path.exists()}


_METHODS = {
    "value-maps": "Value maps",
    "il": "IL",
    "sac": "SAC",
    "act": "ACT",
    "diffusion": "Diffusion Policy",
    "heuristic": "Heuristic",
    "fixed": "Fixed points",
    "random": "Random points",
    "pretrained": "Shipped value maps",
}
_ABLATIONS = {
    "value-maps": "Value maps",
    "no-online": "Without online data",
    "no-neckline": "Without the neckline mask",
}
_HANGERS = {"crossbar": "Crossbar", "open": "No crossbar", "rough": "Rough", "unseen": "Unseen"}
_ARMS = {"pretrained": "Free hands", "pretrained-ur5e": "Two UR5e arms"}
_COMPARISONS = {
    "methods": Comparison("Methods", "Method", _METHODS),
    "ablations": Comparison("Ablations", "Training", _ABLATIONS),
    "hangers": Comparison("Value maps on four kinds of hanger", "Hanger", _HANGERS),
    "arms": Comparison("The shipped value maps on real arms' kinematics", "Moved by", _ARMS),
}
_RATES = {"S1": "s1", "S": "success", "hung": "hung"}


def tabulate(rows: Path) -> dict[str, Table]:
    tables = {
        key: _compare(comparison, outcomes)
        for key, comparison in _COMPARISONS.items()
        if (outcomes := comparison.read(rows))
    }
    if (rows / TRAINING_FILE).exists():
        tables["training"] = _training(rows / TRAINING_FILE)
    return tables


def plot(rows: Path) -> dict[str, Figure]:
    from matplotlib.figure import Figure

    groups = [(each, read) for each in _COMPARISONS.values() if (read := each.read(rows))]
    heights = [len(outcomes) for _, outcomes in groups]
    figure = Figure(figsize=(8, 1 + 0.36 * sum(heights) + 0.3 * len(groups)), layout="constrained")
    panels = figure.subplots(len(groups), sharex=True, squeeze=False, height_ratios=heights)[:, 0]
    for panel, (comparison, outcomes) in zip(panels, groups, strict=True):
        for shift, marker, (label, column) in zip((-1, 0, 1), "^so", _RATES.items(), strict=True):
            rates = [Rate.of(each[column]) for each in outcomes.values()]
            values = 100 * np.array([rate.value for rate in rates])
            errors = abs(100 * np.array([rate.interval for rate in rates]).T - values)
            places = np.arange(len(rates)) + 0.24 * shift
            panel.errorbar(values, places, xerr=errors, fmt=marker, markersize=4, label=label)
        panel.set_yticks(range(len(outcomes)), [comparison.labels[name] for name in outcomes])
        panel.set(xlim=(-1, 101), ylim=(len(outcomes) - 0.5, -0.5))
        panel.set_title(comparison.title, loc="left", fontsize=10, fontweight="bold")
        panel.grid(axis="x", alpha=0.3)
    panels[-1].set_xlabel("Simulated test episodes [%], with 95 % intervals")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside upper right", ncols=3)
    return {"robohanger": figure}


def _compare(comparison: Comparison, outcomes: Mapping[str, Outcomes]) -> Table:
    reference = outcomes.get(next(iter(comparison.labels)))
    lines = [
        (
            comparison.labels[name],
            len(each["episode"]),
            Rate.of(each["s1"]),
            Rate.of(each["success"][each["s1"]]),
            Rate.of(each["success"]),
            Rate.of(each["hung"]),
            None if reference is None or each is reference else _gain(each, reference),
            int(each["fault"].sum()),
        )
        for name, each in outcomes.items()
    ]
    columns = ("Episodes", "S1", "S2", "S", "Hung", "Hung, less the first row's", "Faults")
    return Table(comparison.title, (comparison.heading, *columns), lines)


def _gain(outcomes: Outcomes, reference: Outcomes) -> Difference:
    if np.array_equal(outcomes["seed"], reference["seed"]):
        return paired_difference(outcomes["hung"], reference["hung"])
    return difference(Rate.of(outcomes["hung"]), Rate.of(reference["hung"]))


def _training(path: Path) -> Table:
    from benchmarks.studies.rows import read_rows

    records, labels = read_rows(path), _METHODS | _ABLATIONS
    keys = ("scripted_episodes", "online_episodes", "steps", "batch", "device")
    lines = [
        (label, *(records[key][at] for key in keys))
        for name, label in labels.items()
        for at in np.flatnonzero(records["policy"] == name)
    ]
    columns = ("Policy", "Scripted episodes", "Own episodes", "Steps", "Batch", "Device")
    return Table("Training", columns, lines)


STUDY = Study(
    name="robohanger",
    title="RoboHanger's tables",
    page="docs/robohanger.md",
    tabulate=tabulate,
    plot=plot,
)
