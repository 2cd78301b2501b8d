"""The animated successes and failures in a report. Their episodes are played a second time."""

from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from sim.runs.animation import encode_animation
from sim.runs.outcomes import Outcomes
from sim.runs.report import Gallery, Picture
from sim.task.atomic import write_atomically

type Film = tuple[Mapping[str, Any], list[np.ndarray]]
"""An episode's row and its frames."""

FRAMES_PER_SECOND = 10

_CAPTIONED = ("s1", "success", "hung", "failure", "fault_cause")


def film_examples(
    film: Callable[[list[int]], Iterable[Film]],
    outcomes: Outcomes,
    simulator: str | None,
    count: int,
    folder: Path,
) -> list[Gallery]:
    """The first `count` of each kind that this `simulator` played, which are kept in `folder`.

    `film` plays the episodes with the given numbers, in any order.
    """
    good = outcomes.get("hung", outcomes["success"])
    repeatable = outcomes["simulator"] == simulator if "simulator" in outcomes else True
    chosen = {
        title: np.flatnonzero(repeatable & rows)[:count].tolist()
        for title, rows in (("Successes", good), ("Failures", ~good))
    }
    episodes = outcomes["episode"].tolist()
    paths = {row: folder / f"{episodes[row]}.webp" for rows in chosen.values() for row in rows}
    missing = {episodes[row]: row for row, path in paths.items() if not path.exists()}
    for replay, frames in film(list(missing)):
        row = missing[replay["episode"]]
        # With other code or batches, an episode could end otherwise than its caption says.
        if all(replay[key] == outcomes[key][row] for key in _CAPTIONED if key in outcomes):
            folder.mkdir(exist_ok=True)
            with write_atomically(paths[row]) as file:
                file.write(encode_animation(frames, fps=FRAMES_PER_SECOND))
    pictures = {
        row: Picture(path.read_bytes(), caption(outcomes, row))
        for row, path in paths.items()
        if path.exists()
    }
    return [
        Gallery(title, shown)
        for title, rows in chosen.items()
        if (shown := [pictures[row] for row in rows if row in pictures])
    ]


def caption(outcomes: Outcomes, row: int) -> str:
    labels = {key: values[row] for key, values in outcomes.items()}
    if labels["fault"]:
        result = labels["fault_cause"]
    elif not labels["success"]:
        tip = "right" if labels.get("s1") else "left"
        result = labels.get("failure", f"the {tip} tip is not covered")
    elif "hung" in labels:
        result = "hung" if labels["hung"] else "both tips in, but not hung"
    else:
        result = "done"
    garment = f", {labels['garment']}" if "garment" in labels else ""
    return f"Episode {labels['episode']}{garment}: {result}"
