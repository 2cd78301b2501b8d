"""Measure how much reach the whole-body controller gains."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from assets.errors import require_at_least
from sim.runs.command import run_command
from sim.runs.progress import show_progress
from sim.task import top_down

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_HALF_VIEW = top_down.SIZE * top_down.PIXEL_PITCH / 2
_REGIONS = {
    "table": ((-0.75, -0.2), (0.75, 1.2)),
    "view": tuple(np.add(top_down.EYE[:2], side * _HALF_VIEW) for side in (-1, 1)),
}
"""Lowest and highest (x, y) [m]: the table in front of the robot, and what policies see of it."""
_HEIGHTS = (0.02, 0.2)
_APART = 0.15
"""The least distance [m] along x from the left hand's target to the right one's."""
_WAISTS = {"upright": 0.0, "half lean": 0.4, "full lean": 0.8, "linear": None}
_HANDS = {"down": (0.0, 0.0), "tilted": (0.0, -np.pi / 4), "free": None}
_AT_ONCE = 250


@dataclass(frozen=True, kw_only=True)
class ReachConfig:
    """Compare the whole-body controller's reach with that of a fixed waist and fixed hands."""

    out: Path = Path("runs/reach")
    """The run folder. A later measurement replaces its results."""
    pairs: int = 1000
    """Random pairs of targets in each region."""
    spacing_mm: int = 40
    """Of the picture's grid [mm]."""
    seed: int = 0
    """Decides the targets."""

    def __post_init__(self) -> None:
        require_at_least(self, pairs=1, spacing_mm=5, seed=0)


def measure_reach(config: ReachConfig) -> dict[str, Any]:
    # Imported here, so that --help is quick.
    from learning.plots import as_picture
    from sim.runs.folder import RunFolder
    from sim.runs.report import Gallery, Table
    from sim.runs.statistics import Rate

    rng = np.random.default_rng(config.seed)
    targets = {name: _draw(rng, box, config.pairs) for name, box in _REGIONS.items()}
    with RunFolder.open(config.out, config, may_differ=("pairs", "spacing_mm", "seed")) as run:
        rates: dict[tuple[str, str], list[Rate]] = {}
        with show_progress("controllers", len(_WAISTS) * len(_HANDS)) as advance:
            for key in ((waist, hands) for waist in _WAISTS for hands in _HANDS):
                counts = [int(_reached(*key, pairs).sum()) for pairs in targets.values()]
                rates[key] = [Rate(count, config.pairs) for count in counts]
                advance(1)
        summary: dict[str, Any] = {
            f"{waist}, {hands}": {
                region: {"value": rate.value, "interval": rate.interval}
                for region, rate in zip(_REGIONS, row, strict=True)
            }
            for (waist, hands), row in rates.items()
        }
        run.write_summary(summary)
        figure = _plot(config.spacing_mm / 1000)
        figure.savefig(run.path / "reach.png", dpi=90)
        rows = [(*key, *row) for key, row in rates.items()]
        table = Table("Pairs reached", ("Waist", "Hands", "Whole table", "Policies' view"), rows)
        picture = as_picture(figure, "Both hands 2 cm above the table, mirroring each other")
        report = run.write_report("Reach", [table, Gallery("Where", [picture], wide=True)])
    for waist, hands, on_table, in_view in rows:
        print(f"{waist:10} {hands:7} table {on_table}, view {in_view}")
    print(f"Report: {report}")
    return summary


def _draw(rng: np.random.Generator, box: Any, count: int) -> np.ndarray:
    """Targets (count, 2, 3), uniform over those with the left hand well to the left."""
    (left, near), (right, far) = box
    low, high = (left, near, _HEIGHTS[0]), (right - _APART, far, _HEIGHTS[1])
    targets = rng.uniform(low, high, (count, 2, 3))
    targets[..., 0] = np.sort(targets[..., 0], axis=1) + np.array([0.0, _APART])
    return targets


def _reached(waist: str, hands: str, targets: np.ndarray) -> np.ndarray:
    from sim.task.whole_body import WaistLaw, WholeBody

    angle = _WAISTS[waist]
    body = WholeBody(law=WaistLaw() if angle is None else WaistLaw.fixed(angle))
    parts = np.split(targets, range(_AT_ONCE, len(targets), _AT_ONCE))
    return np.concatenate([body.solve(part, turns=_HANDS[hands]).reached for part in parts])


def _plot(spacing: float) -> Figure:
    from matplotlib.figure import Figure
    from matplotlib.patches import Rectangle

    (_, near), (right, far) = _REGIONS["table"]
    view_x, view_y = _REGIONS["view"][0]
    x, y = np.meshgrid(*(np.arange(*span, spacing) for span in ((_APART / 2, right), (near, far))))
    points = np.column_stack([x.ravel(), y.ravel(), np.full(x.size, _HEIGHTS[0])])
    targets = np.stack([points * (-1, 1, 1), points], axis=1)
    shown = [(waist, hands) for waist in ("upright", "linear") for hands in ("down", "free")]
    figure = Figure(figsize=(12, 3.4), layout="constrained")
    for panel, (waist, hands) in zip(figure.subplots(1, 4, sharey=True), shown, strict=True):
        reached = _reached(waist, hands, targets).reshape(x.shape)
        for side in (-1, 1):
            panel.pcolormesh(side * x, y, reached, cmap="Blues", vmin=0, vmax=1.5)
        panel.add_patch(Rectangle((view_x, view_y), *[2 * _HALF_VIEW] * 2, fill=False, ls="--"))
        panel.set(
            title=f"{waist} waist, hands {hands}",
            xlabel="x [m]",
            xticks=(-0.5, 0, 0.5),
            aspect="equal",
        )
    figure.axes[0].set_ylabel("y [m]")
    return figure


if __name__ == "__main__":
    run_command(ReachConfig, measure_reach)
