"""The tables and plots of a channel's figures."""

import math
from collections.abc import Mapping
from typing import Any

from learning.characterise import plots
from learning.characterise.readings import SUMMARIES, Readings
from learning.plots import as_picture
from sim.runs.report import Block, Gallery, Headline, Table, Text

_COLUMNS = {
    "zero_share": "Share of zeros",
    "mean": "Mean",
    "deviation": "Standard deviation",
    "skew": "Skew",
    "kurtosis": "Excess kurtosis",
    "q99_5": "q99.5",
    "max": "Max",
}
_METHOD = (
    "Intervals are 95 %, from leaving out one episode at a time, as the frames of an episode are "
    "not independent. Cohen's d compares the episodes' max, or mean, in a condition with that in "
    "the reference; a d above 0.8 is commonly called large. A longer condition has a higher max by "
    "chance alone. Where the arm touches things only in some poses, pose dependence includes that."
)


def report_blocks(channel: str, found: Mapping[str, Any], readings: Readings) -> list[Block]:
    entries = found["entries"]
    headline = {"channel": channel, "frames": found["frames"]} | {
        _COLUMNS[key].lower(): found["overall"][key] for key in ("zero_share", "skew", "kurtosis")
    }
    if found["skipped_frames"]:
        headline["frames left out as not finite"] = found["skipped_frames"]
    distribution = [
        (name, *(_cell(figures, key) for key in _COLUMNS))
        for name, figures in [*entries.items(), ("all", found["overall"])]
    ]
    means = {name: figures["pose_means"] for name, figures in entries.items()}
    poses = [(name, _cell(entries[name], "pose_share"), *_ends(means[name])) for name in entries]
    pictures = [
        as_picture(plots.histograms(readings), "The readings, on a logarithmic count."),
        as_picture(plots.pose_means(means), "The mean reading in each group of like poses."),
    ]
    pose_columns = ("Entry", "Share of variance explained", "Lowest mean", "Highest mean")
    blocks: list[Block] = [
        Headline(headline),
        Text("Method", _METHOD),
        Table(f"{channel}: distribution", ("Entry", *_COLUMNS.values()), distribution),
        Table(f"{channel}: pose dependence", pose_columns, poses),
        Gallery(channel, pictures, wide=True),
    ]
    for grouping, comparison in found["by"].items():
        pictures = []
        for at, summary in enumerate(SUMMARIES):
            title = f"{channel} by {grouping}: d of the {summary} against {comparison['reference']}"
            rows = [
                (name, each["episodes"], *(_cell(entry, "d") for entry in each[summary].values()))
                for name, each in comparison["conditions"].items()
            ]
            blocks.append(Table(title, (grouping, "Episodes", *entries), rows))
            values = {name: each[at] for name, each in readings.conditions[grouping].items()}
            caption = f"Each episode's {summary}, and in red their mean."
            pictures.append(as_picture(plots.by_condition(readings.names, values), caption))
        blocks.append(Gallery(f"{channel} by {grouping}", pictures, wide=True))
    return blocks


def summary_lines(channel: str, found: Mapping[str, Any]) -> list[str]:
    """The main figures, and the largest effect of each grouping."""
    figures = [
        f"{_COLUMNS[key].lower()} {_cell(found['overall'], key)}"
        for key in ("zero_share", "skew", "kurtosis")
    ]
    lines = [f"{channel}: {', '.join(figures)}"]
    for grouping, comparison in found["by"].items():
        effects = [
            (abs(entry["d"]), f"{_cell(entry, 'd')} for the {summary} of {name}, {condition}")
            for condition, each in comparison["conditions"].items()
            for summary in SUMMARIES
            for name, entry in each[summary].items()
            if math.isfinite(entry.get("d", math.nan))
        ]
        if effects:
            lines.append(
                f"  by {grouping}: largest d {max(effects)[1]} against {comparison['reference']}"
            )
    return lines


def _ends(values: list[float]) -> tuple[float, float]:
    return min(values), max(values)


def _cell(figures: Mapping[str, Any], key: str) -> str | None:
    if not math.isfinite(value := figures.get(key, math.nan)):
        return None
    low, high = figures["intervals"].get(key, (math.nan, math.nan))
    interval = f" [{_number(low)}, {_number(high)}]" if math.isfinite(high - low) else ""
    return _number(value) + interval


def _number(value: float) -> str:
    return f"{value:.0f}" if abs(value) >= 100 else f"{value:.3g}"
