"""The pictures in a report of hanger insertions."""

import io
from collections.abc import Mapping
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

from sim.collection import Collector
from sim.observation_picture import shade
from sim.runs.animation import encode_animation
from sim.runs.report import Gallery, Picture
from sim.task.atomic import write_atomically
from sim.task.store import EpisodeStore
from sim.task.top_down import SIZE

_CAPTIONED = ("s1", "success", "hung", "fault_cause")
_MOST_STILLS = 24
_ZOOM = 3
_POINT_COLOURS = ("red", "black")


def film_examples(
    collector: Collector, outcomes: Mapping[str, np.ndarray], count: int, folder: Path
) -> list[Gallery]:
    """Animations of the first successes and failures, which are also kept in `folder`."""
    repeatable = outcomes["simulator"] == collector.cell.version
    chosen = {
        "Successes": np.flatnonzero(repeatable & outcomes["hung"])[:count].tolist(),
        "Failures": np.flatnonzero(repeatable & ~outcomes["hung"])[:count].tolist(),
    }
    paths = {
        row: folder / f"{outcomes['episode'][row]}.webp" for rows in chosen.values() for row in rows
    }
    missing = [row for row, path in paths.items() if not path.exists()]
    batch = min(collector.cell.num_envs, 8)  # Frames take 40 MB an episode.
    for first in range(0, len(missing), batch):
        rows = missing[first : first + batch]
        folder.mkdir(exist_ok=True)
        replays, films = collector.film(outcomes["episode"][rows].tolist())
        for row, replay, frames in zip(rows, replays, films, strict=True):
            # With other code, an episode could end otherwise than its caption says.
            if all(replay[key] == outcomes[key][row] for key in _CAPTIONED):
                with write_atomically(paths[row]) as file:
                    file.write(encode_animation(frames, fps=10))
    chosen = {title: [row for row in rows if paths[row].exists()] for title, rows in chosen.items()}
    return [
        Gallery(title, [Picture(paths[row].read_bytes(), _caption(outcomes, row)) for row in rows])
        for title, rows in chosen.items()
        if rows
    ]


def show_failures(store: EpisodeStore, outcomes: Mapping[str, np.ndarray]) -> list[Gallery]:
    """The last observation and action of the first episodes that were not hung."""
    failed = np.flatnonzero(~outcomes["hung"])[:_MOST_STILLS]
    wanted = dict(zip(outcomes["episode"][failed].tolist(), failed.tolist(), strict=True))
    stills: dict[int, bytes] = {}
    for batch in store.batches(["episode", "s1", "height", "masks", "actions"], batch_size=32):
        for at in np.flatnonzero(np.isin(batch["episode"], list(wanted))):
            seen = (batch[key][at, int(batch["s1"][at])] for key in ("height", "masks", "actions"))
            stills[wanted[batch["episode"][at]]] = _still(*seen)
        if len(stills) == len(wanted):
            break
    pictures = [Picture(stills[row], _caption(outcomes, row)) for row in sorted(stills)]
    title = "Failures as the policy saw them, with its first point in red and its second in black"
    return [Gallery(title, pictures)] if pictures else []


def _still(height: np.ndarray, masks: np.ndarray, action: np.ndarray) -> bytes:
    image = Image.fromarray(shade(height, masks)).resize((SIZE * _ZOOM,) * 2)
    for point, colour in zip(action.reshape(2, 2), _POINT_COLOURS, strict=True):
        ImageDraw.Draw(image).circle(((point + 1) * SIZE * _ZOOM / 2).tolist(), 4, colour, "white")
    data = io.BytesIO()
    image.save(data, "webp", quality=85)
    return data.getvalue()


def _caption(outcomes: Mapping[str, np.ndarray], row: int) -> str:
    if outcomes["fault"][row]:
        result = outcomes["fault_cause"][row]
    elif outcomes["success"][row]:
        result = "hung" if outcomes["hung"][row] else "both tips in, but not hung"
    else:
        result = f"the {'right' if outcomes['s1'][row] else 'left'} tip is not covered"
    return f"Episode {outcomes['episode'][row]}, {outcomes['garment'][row]}: {result}"
