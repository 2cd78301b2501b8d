"""The summary, report and animations of a store of control episodes."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from sim.runs.animation import encode_animation
from sim.runs.report import Block, Gallery, Headline, Picture, Table
from sim.runs.statistics import Rate
from sim.task.atomic import write_atomically
from sim.task.control import ControlPolicy, JointWorkcell
from sim.task.playing import Row, Start, play

type Outcomes = Mapping[str, np.ndarray]

_RATES = {"s1": "s1", "success": "success", "hung": "hung", "faults": "fault"}
_FRAMES_PER_SECOND = 5


def summarise(outcomes: Outcomes) -> dict[str, Any]:
    rates = rates_of(outcomes)
    if "s1" in outcomes:
        rates["s2"] = Rate.of(outcomes["success"][outcomes["s1"]])
    return {
        "episodes": len(outcomes["episode"]),
        **{key: rate.value for key, rate in rates.items()},
        "intervals": {key: rate.interval for key, rate in rates.items()},
        "mean_seconds": (outcomes["steps"] / outcomes["rate"]).mean(),
        "failures": dict(_counts(outcomes["failure"])),
    }


def report_blocks(outcomes: Outcomes, speed: float | None, galleries: list[Gallery]) -> list[Block]:
    blocks: list[Block] = [Headline({**rates_of(outcomes), "episodes a second": speed}), *galleries]
    for title, column in (("Failures", "failure"), ("Faults", "fault_cause")):
        if causes := _counts(outcomes[column]):
            blocks.append(Table(title, ("Cause", "Episodes"), causes))
    return blocks


def film(
    cell: JointWorkcell, policy: ControlPolicy, starts: Sequence[Start]
) -> list[tuple[Row, bytes]]:
    """Play episodes, and return the row of each with its animation, at double speed."""
    stride = max(1, round(cell.task.rate / _FRAMES_PER_SECOND))
    frames = defaultdict(list)

    def record(envs: np.ndarray, playing: list[Start], steps: np.ndarray) -> None:
        if len(due := np.flatnonzero(steps % stride == 0)):
            for at, frame in zip(due, cell.picture(envs[due]), strict=True):
                frames[playing[at].episode].append(frame)

    return [
        (row, encode_animation(frames.pop(row["episode"]), fps=2 * _FRAMES_PER_SECOND))
        for row in play(cell, policy, starts, watch=record)
    ]


def film_examples(
    cell: JointWorkcell,
    policy: ControlPolicy,
    starts: Sequence[Start],
    outcomes: Outcomes,
    count: int,
    folder: Path,
) -> list[Gallery]:
    """Animations of the first successes and failures, which are also kept in `folder`."""
    galleries = []
    for title, wanted in (("Successes", True), ("Failures", False)):
        rows = np.flatnonzero(outcomes["success"] == wanted)[:count].tolist()
        paths = {row: folder / f"{starts[row].episode}.webp" for row in rows}
        missing = {starts[row].episode: row for row in rows if not paths[row].exists()}
        for replay, animation in film(cell, policy, [starts[row] for row in missing.values()]):
            row = missing[replay["episode"]]
            # With other code or batches, an episode could end otherwise than its caption says.
            if replay["failure"] == outcomes["failure"][row]:
                folder.mkdir(exist_ok=True)
                with write_atomically(paths[row]) as file:
                    file.write(animation)
        pictures = [
            Picture(path.read_bytes(), f"Episode {path.stem}: {outcomes['failure'][row] or 'done'}")
            for row, path in paths.items()
            if path.exists()
        ]
        galleries += [Gallery(title, pictures)] if pictures else []
    return galleries


def rates_of(outcomes: Outcomes) -> dict[str, Rate]:
    """Those of a summary's shares that the episodes have labels for."""
    return {key: Rate.of(outcomes[column]) for key, column in _RATES.items() if column in outcomes}


def _counts(causes: np.ndarray) -> list[tuple[str, int]]:
    return Counter(causes[causes != ""]).most_common()
