"""Describes a dataset, shows one of its episodes, and checks all of them."""

from collections import defaultdict
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from assets.errors import InputError
from learning.dataset.config import InspectConfig
from learning.dataset.description import describe
from learning.dataset.steps import kind_of_steps, split
from learning.plots import as_picture, plain
from sim.runs.folder import RunFolder
from sim.runs.progress import show_progress
from sim.runs.report import Gallery, Table
from sim.task.frames import Frames
from sim.task.store import EpisodeStore

_MOMENTS_SHOWN = 6


def inspect(config: InspectConfig) -> dict[str, Any]:
    store = EpisodeStore.find(config.dataset)
    summary, blocks = describe(store)
    row = next(store.rows(episodes=None if config.episode is None else {config.episode}), None)
    if row is None:
        raise InputError(
            f"No episode {config.episode}. Give one of {summary['columns']['episode']}."
        )
    pictures = [as_picture(_draw(frames), name) for name, frames in split(row)[0].items()]
    blocks.append(Gallery(f"Episode {row['episode']}", pictures, wide=True))
    lines = [f"{name}: {content}" for name, content in summary["columns"].items()]
    if config.verify:
        summary["not_finite"] = found = _not_finite(store, summary["episodes"])
        rows = [(name, " ".join(map(str, episodes))) for name, episodes in found.items()]
        blocks.append(Table("Values that are not finite", ("Column", "Episodes"), rows))
        lines += ["Every checksum holds.", *(f"{name} is not finite in {at}" for name, at in rows)]
    may_differ = ("dataset", "episode", "verify", "seed")
    with RunFolder.open(config.out, config, may_differ=may_differ) as run:
        run.write_summary(summary)
        report = run.write_report("Dataset", blocks, subtitle=store.location)
    print(f"{summary['episodes']} episodes in {store.location}", *lines, sep="\n  ")
    print(f"Report: {report}")
    return summary


def _not_finite(store: EpisodeStore, count: int) -> dict[str, list[int]]:
    found = defaultdict(list)
    with show_progress("episodes", count) as advance:
        for row in store.rows():
            for name, frames in split(row)[0].items():
                if frames.values.dtype.kind == "f" and not np.isfinite(frames.values).all():
                    found[name].append(int(row["episode"]))
            advance(1)
    return {name: sorted(episodes) for name, episodes in found.items()}


def _draw(frames: Frames) -> Figure:
    figure = Figure(figsize=(10, 2.2), layout="constrained")
    values, kind = frames.values, kind_of_steps(frames.values)
    if kind == "numbers":
        panel = figure.subplots()
        lines = panel.plot(values.reshape(len(values), -1), "o-" if len(values) < 10 else "-")
        panel.set_xlabel("step")
        names = [plain(name) for name in frames.names]
        if values.ndim == 1 and names:
            panel.set_yticks(range(len(names)), names)
        elif len(names) == len(lines):
            figure.legend(lines, names, loc="outside right upper", ncols=-(-len(names) // 7))
        return figure
    steps = np.unique(np.linspace(0, len(values) - 1, _MOMENTS_SHOWN).astype(int))
    for step, panel in zip(steps, figure.subplots(1, len(steps), squeeze=False)[0], strict=True):
        picture = values[step]
        if kind == "masks":
            picture = np.tensordot(2 ** np.arange(len(picture)), picture > 0, axes=1)
        panel.imshow(picture)
        panel.set(title=f"step {step}", xticks=[], yticks=[])
    return figure
