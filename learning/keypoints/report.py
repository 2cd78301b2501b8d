"""The report of a keypoint training run."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from learning.keypoints.evaluation import REFUSAL_ERROR, Detections
from learning.plots import as_picture, plot_curves
from sim.runs.report import Block, Gallery, Headline, Picture, Table, Text
from sim.runs.statistics import CONFIDENCE
from sim.task.hanger_grasp import hanger_frames

_EXAMPLES = 8
_COLUMNS = 4
_COLOURS = ("tab:red", "tab:blue", "tab:green")


def report_blocks(
    summary: Mapping[str, Any], test: Detections, curves: Mapping[str, Sequence[tuple[int, float]]]
) -> list[Block]:
    sets = {
        "Test hangers, all views": summary,
        "Test hangers on the table": summary["on_table"],
        "Test hangers in the air": summary["in_the_air"],
        "The task's hangers on the table": summary["task_hangers"],
    }
    columns = ("Views of", "Hangers", "Views", "Refused", "Mean", "99th percentile", "Largest")
    ranked = test.errors.max(axis=1).argsort()
    spread = ranked[np.linspace(0, len(ranked), _EXAMPLES, endpoint=False).astype(int)]
    pictures = [
        _plot_views(test, spread, "Evenly spaced in the order of error"),
        _plot_views(test, ranked[::-1][:_EXAMPLES], "The worst"),
    ]
    return [
        Headline(
            {
                "Mean error": f"{1e3 * summary['mean_error']:.1f} mm",
                "99th percentile": f"{1e3 * summary['p99_error']:.1f} mm",
                "Unseen hangers": summary["hangers"],
            }
        ),
        Table("Errors [mm]", columns, [(name, *_cells(part)) for name, part in sets.items()]),
        Text(
            "How to read this",
            "An error is the distance in space between a found and a true keypoint, and all three "
            f"keypoints count. Brackets hold {100 * CONFIDENCE:.0f} % intervals from resampling "
            f"hangers. A view that the detector refuses counts as {1e3 * REFUSAL_ERROR:.0f} mm. "
            f"The weights are those of step {summary['step']}, which did best in validation.\n\n"
            "In the pictures, rings are the true keypoints and crosses the found ones: the grasp "
            "point in red, the left tip in blue and the right tip in green.",
        ),
        Gallery("Training", [plot_curves(curves)], wide=True),
        Gallery("Test views", pictures, wide=True),
    ]


def _cells(part: Mapping[str, Any]) -> list[object]:
    cells = [part["hangers"], part["views"], part["refused"]]
    for key in ("mean_error", "p99_error"):
        interval = part[f"{key}_interval"]
        bounds = f" [{1e3 * interval[0]:.1f}, {1e3 * interval[1]:.1f}]" if interval else ""
        cells.append(f"{1e3 * part[key]:.1f}{bounds}")
    return [*cells, f"{1e3 * part['largest_error']:.1f}"]


def _plot_views(detections: Detections, rows: np.ndarray, caption: str) -> Picture:
    """Each view in its hanger's true frame."""
    figure, errors = Figure(figsize=(12, 4.8)), detections.errors
    figure.subplots_adjust(left=0, right=1, bottom=0, top=0.92, wspace=0)
    for number, row in enumerate(rows, 1):
        view = detections.views[row]
        X_world_hanger = hanger_frames(view.keypoints[None])[0]
        cloud, truth, found = (
            ((points - X_world_hanger[:3, 3]) @ X_world_hanger[:3, :2]).T
            for points in (view.cloud, view.keypoints, detections.keypoints[row])
        )
        panel = figure.add_subplot(_EXAMPLES // _COLUMNS, _COLUMNS, number, aspect=1)
        panel.scatter(cloud[0], cloud[1], s=3, color="0.65", linewidths=0)
        panel.scatter(truth[0], truth[1], s=70, facecolors="none", edgecolors=_COLOURS)
        panel.scatter(found[0], found[1], s=30, color=_COLOURS, marker="x")
        where = "on the table" if view.on_table else "in the air"
        panel.set_title(f"{view.hanger}\n{where}, up to {1e3 * errors[row].max():.1f} mm", size=9)
        panel.set(xlim=(-0.26, 0.26), ylim=(-0.16, 0.16))
        panel.set_axis_off()
    return as_picture(figure, caption)
