"""What the summary and report of hanger insertions have beyond those of any task."""

import io
from typing import Any

import numpy as np
from PIL import Image, ImageDraw

from assets.procedural.hangers import hanger_kind
from sim.observation_picture import shade
from sim.runs.examples import caption
from sim.runs.outcomes import RATES, Outcomes
from sim.runs.report import Block, Gallery, Picture, Table, Text
from sim.runs.statistics import Rate
from sim.task.store import EpisodeStore, to_numpy
from sim.task.top_down import SIZE

_COLUMNS = (
    *("episode", "garment", "hanger", "split", "fault_cause", "simulator", "retries"),
    *RATES.values(),
)
_MEANINGS = (
    "s1: the left tip is covered after the first primitive. success: s1, and the right tip is "
    "covered after the second. hung: a success that stays on both tips for 2 s, off the table, "
    "with the hook out through the neck. faults: the solver or a motion failed, which counts as a "
    "failure. Each is a share of all episodes."
)
_MOST_GARMENT_ROWS, _MOST_STILLS = 200, 24
_ZOOM = 3
_POINT_COLOURS = ("red", "black")


def read_outcomes(*stores: EpisodeStore) -> dict[str, np.ndarray]:
    """The labels of each store's episodes in turn."""
    tables = [store.read(_COLUMNS) for store in stores]
    return {name: np.concatenate([to_numpy(table[name]) for table in tables]) for name in _COLUMNS}


def summarise_groups(outcomes: Outcomes) -> dict[str, Any]:
    """The number of episodes and their rates, by kind of hanger and by garment."""
    return {
        f"by_{name}": {
            str(group): {"episodes": int((groups == group).sum())}
            | {key: outcomes[column][groups == group].mean() for key, column in RATES.items()}
            for group in np.unique(groups)
        }
        for name, groups in _groups(outcomes).items()
    }


def table_blocks(store: EpisodeStore, outcomes: Outcomes, examples: list[Gallery]) -> list[Block]:
    groups = {"split": outcomes["split"], **_groups(outcomes)}
    return [
        Text("What the rates mean", _MEANINGS),
        *examples,
        *_show_failures(store, outcomes),
        *(_rates_by(name.title(), each, outcomes) for name, each in groups.items()),
    ]


def _show_failures(store: EpisodeStore, outcomes: Outcomes) -> list[Gallery]:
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
    pictures = [Picture(stills[row], caption(outcomes, row)) for row in sorted(stills)]
    title = "Failures as the policy saw them, with its first point in red and its second in black"
    return [Gallery(title, pictures)] if pictures else []


def _still(height: np.ndarray, masks: np.ndarray, action: np.ndarray) -> bytes:
    image = Image.fromarray(shade(height, masks)).resize((SIZE * _ZOOM,) * 2)
    for point, colour in zip(action.reshape(2, 2), _POINT_COLOURS, strict=True):
        ImageDraw.Draw(image).circle(((point + 1) * SIZE * _ZOOM / 2).tolist(), 4, colour, "white")
    data = io.BytesIO()
    image.save(data, "webp", quality=85)
    return data.getvalue()


def _groups(outcomes: Outcomes) -> dict[str, np.ndarray]:
    groups = {"hanger": np.array([hanger_kind(name) for name in outcomes["hanger"]])}
    if len(set(outcomes["garment"])) <= _MOST_GARMENT_ROWS:
        groups["garment"] = outcomes["garment"]
    return groups


def _rates_by(title: str, groups: np.ndarray, outcomes: Outcomes) -> Table:
    rows = [
        (str(group), *(Rate.of(outcomes[column][groups == group]) for column in RATES.values()))
        for group in np.unique(groups)
    ]
    return Table(f"By {title.lower()}", (title, *RATES), rows)
