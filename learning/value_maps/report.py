"""The report of a training run: its phases, its curves, and the maps over the observations."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch
from matplotlib.figure import Figure

from learning.plots import as_picture, plot_curves
from learning.value_maps.policy import ValueMapPolicy
from sim.observation_picture import shade
from sim.runs.report import Block, Gallery, Headline, Picture, Table, Text
from sim.runs.statistics import Rate
from sim.task.primitives import POINTS
from sim.task.store import EpisodeStore

_EXAMPLES = 3
_KEYS = ("s1", "success", "hung", "faults")
_EXTENT = (-1.0, 1.0, 1.0, -1.0)
_READING = (
    "The rates are on validation garments, which are carved from the training split and never "
    "trained on. They chose the kept weights, so they flatter them: learning.evaluate gives "
    "rates on the test garments. Phase 0 learns from the heuristic's episodes, and each later "
    "one adds the policy's own."
)


def report_blocks(
    summary: Mapping[str, Any],
    curves: Mapping[str, Sequence[tuple[int, float]]],
    policy: ValueMapPolicy,
    validation: Sequence[EpisodeStore],
) -> list[Block]:
    columns = ("Phase", "Episodes", "Steps", "Minutes", "Hung while playing", *_KEYS)
    rows = [
        (
            *(phase[key] for key in ("phase", "training_episodes", "steps")),
            phase["seconds"] / 60,
            _rate(phase["played"], "hung"),
            *(_rate(phase["validation"], key) for key in _KEYS),
        )
        for phase in summary["phases"]
    ]
    maps = [picture for store in validation for picture in _draw_maps(policy, store)]
    return [
        Headline(
            {key: _rate(summary, key) for key in _KEYS} | {"kept phase": summary["kept_phase"]}
        ),
        Text("How to read this", _READING),
        Table("Phases", columns, rows),
        Gallery("Learning curves", [plot_curves(curves)], wide=True),
        Gallery("Value maps on validation garments", maps, wide=True),
    ]


def _rate(summary: Mapping[str, Any], key: str) -> Rate:
    return Rate(round(summary[key] * summary["episodes"]), summary["episodes"])


def _draw_maps(policy: ValueMapPolicy, store: EpisodeStore) -> list[Picture]:
    rows = next(store.batches(["height", "masks", "collar", "garment", "s1", "hung"], _EXAMPLES))
    figures = [Figure(figsize=(12, 3.1), layout="constrained") for _ in rows["garment"]]
    panels = np.array([figure.subplots(1, 4) for figure in figures]).reshape(-1, 2, 2)
    for stage, pair in enumerate(policy.networks.pairs):
        batch = {
            key: torch.from_numpy(rows[key][:, stage]) for key in ("height", "masks", "collar")
        }
        decision = policy.decide(batch, stage)
        values = decision.logits.sigmoid().where(pair.allowed, torch.nan).cpu().numpy()
        crops, places = decision.crops.cpu().numpy(), decision.places.cpu().numpy()
        for row, point in np.ndindex(len(figures), 2):
            panel = panels[row, stage, point]
            panel.set_axis_off()
            if stage == 0 or rows["s1"][row]:
                panel.imshow(shade(crops[row, 0], crops[row, 1:] > 0.5), extent=_EXTENT)
                panel.imshow(
                    values[row, point], "inferno", alpha=0.7, vmin=0, vmax=1, extent=_EXTENT
                )
                panel.plot(*places[row, point], "+", color="blue", markersize=9)
                panel.set_title(f"{POINTS[stage][point]}: {np.nanmax(values[row, point]):.2f}")
    return [
        as_picture(figure, f"{garment}: {'hung' if hung else 'not hung'}. Brighter is better.")
        for figure, garment, hung in zip(figures, rows["garment"], rows["hung"], strict=True)
    ]
