"""Writes a store as a LeRobotDataset v3, with LeRobot's own writer."""

import shutil
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from assets.errors import InputError
from assets.extras import import_extra
from learning.dataset.config import ExportConfig
from learning.dataset.description import describe
from learning.dataset.lerobot_files import LABELS_FOLDER, OUR_INFO, SUCCESS, import_lerobot
from learning.dataset.steps import kind_of_steps, split
from learning.dataset.writing import append_in_shards, fingerprint
from sim.control.scenes import PRIMITIVES_ENV
from sim.runs.folder import RunFolder
from sim.runs.progress import show_progress
from sim.task.frames import Frames
from sim.task.playing import Row
from sim.task.store import EpisodeStore

_NOT_OBSERVED = ("action", "intended")


def export(config: ExportConfig) -> dict[str, Any]:
    """LeRobot cannot continue an unfinished file, so an interrupted export starts again."""
    store = EpisodeStore.find(config.dataset)
    if "action" not in split(next(store.rows()))[0]:
        raise InputError(f"{config.dataset} has outcomes but no steps. Make it with --record.")
    identity = {"the dataset": fingerprint(store)}
    with RunFolder.open(config.out, config, may_differ=("seed",), identity=identity) as run:
        summary, blocks = describe(store)
        if not (run.path / "meta").exists():
            draft = run.path / ".unfinished"
            shutil.rmtree(draft, ignore_errors=True)
            with show_progress("episodes", summary["episodes"]) as advance:
                _write(store, draft, config, advance)
            # It is a dataset once it has meta.
            for part in sorted(draft.iterdir(), key=lambda part: part.name == "meta"):
                shutil.rmtree(run.path / part.name, ignore_errors=True)
                part.rename(run.path / part.name)
            draft.rmdir()
        run.write_summary(summary)
        run.write_report("Exported dataset", blocks, subtitle=f"From {store.location}")
    print(f"{summary['episodes']} episodes. Open them with")
    print(f'  LeRobotDataset("local/export", root={str(run.path)!r}, depth_output_unit="m")')
    return summary


def _write(
    store: EpisodeStore, root: Path, config: ExportConfig, advance: Callable[[int], None]
) -> None:
    steps, rest = split(next(store.rows()))
    if (rate := rest.get("rate", 1)) % 1:
        raise InputError(f"LeRobot takes a whole number of frames a second, not {rate:g}.")
    features = {name: _feature(name, frames, config.video) for name, frames in steps.items()}
    outcome = {SUCCESS: {"dtype": "bool", "shape": (1,), "names": None}}
    import_extra("datasets", "lerobot").disable_progress_bars()
    dataset = import_lerobot("lerobot_dataset").LeRobotDataset.create(
        "local/export",
        int(rate),
        dict(features.values()) | outcome,
        root=root,
        use_videos=config.video,
        video_backend="pyav",
    )

    def write_episodes() -> Iterator[Row]:
        for index, row in enumerate(store.rows()):
            steps, rest = split(row)
            task = config.task or rest.get("task") or rest.get("env", PRIMITIVES_ENV)
            values = {
                key: _to_feature(name, steps[name].values, feature)
                for name, (key, feature) in features.items()
            }
            for step in range(length := len(values["action"])):
                frame = {key: each[step] for key, each in values.items()}
                success = np.array([bool(rest.get("success")) and step == length - 1])
                dataset.add_frame(frame | {SUCCESS: success, "task": task})
            dataset.save_episode(parallel_encoding=False)
            advance(1)
            yield rest | {"episode_index": index}

    try:
        append_in_shards(EpisodeStore(root / LABELS_FOLDER), write_episodes())
    finally:
        dataset.finalize()
    shutil.rmtree(root / "images", ignore_errors=True)  # Empty: the pictures are in the tables.


def _feature(name: str, frames: Frames, video: bool) -> tuple[str, dict[str, Any]]:
    """LeRobot's key and description.

    Its videos are lossy. So depth is a float image, and up to three masks are the colours of a PNG.
    """
    shape, kind = frames.values.shape[1:], kind_of_steps(frames.values)
    as_colours = kind == "masks" and shape[0] <= 3 and frames.values.max() <= 1
    ours = {
        "column": name,
        "shape": list(shape),
        "names": list(frames.names),
        "masks": bool(as_colours),
    }
    info = {OUR_INFO: ours}
    if as_colours or kind in ("colour", "depth"):
        return f"observation.images.{name}", {
            "dtype": "video" if video and kind == "colour" else "image",
            "shape": (*shape[1:], 3) if as_colours else (*shape, 1)[:3],
            "names": ["height", "width", "channels"],
            "info": info | {"is_depth_map": kind == "depth"},
        }
    return f"observation.{name}" if shape and name not in _NOT_OBSERVED else name, {
        "dtype": str(frames.values.dtype),
        "shape": shape or (1,),
        "names": list(frames.names) if shape and frames.names else None,
        "info": info,
    }


def _to_feature(name: str, values: np.ndarray, feature: dict[str, Any]) -> np.ndarray:
    if not feature["info"][OUR_INFO]["masks"]:
        return values.reshape(len(values), *feature["shape"])
    if values.max() > 1:
        raise InputError(
            f"{name} is 0 or 1 in some episodes only. Leave it out with filter --drop."
        )
    colours = np.zeros((len(values), *feature["shape"]), np.uint8)
    colours[..., : values.shape[1]] = 255 * np.moveaxis(values, 1, -1)
    return colours
