"""Reads the files of a LeRobotDataset v3, an episode at a time.

LeRobot's loader gives single frames, and turns to the Hub when a file is missing.
"""

import io
import json
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import batched
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.dataset as arrow_dataset
import pyarrow.parquet as pq
from PIL import Image

from assets.errors import InputError
from assets.extras import import_extra

SUCCESS = "next.success"
OUR_INFO = "clotheshorse"
"""In the `info` of an exported feature: its column, shape and names, and whether it is masks."""
LABELS_FOLDER = "meta/clotheshorse"
"""In an export: a store of what each episode has beside its steps."""

_BOOKKEEPING = ("timestamp", "frame_index", "episode_index", "index", "task_index")
_WORDS = ("string", "language")
_FRAMES_AT_ONCE = 64
_MOST_BYTES = 2**31 - 2**20  # Of one value in a Parquet file.


def import_lerobot(module: str) -> ModuleType:
    """One of `lerobot.datasets`. The extra `baselines` has LeRobot without what these need."""
    import_extra("av", "lerobot")
    import_extra("datasets", "lerobot")
    return import_extra(f"lerobot.datasets.{module}", "lerobot")


class LeRobotFiles:
    def __init__(self, root: Path) -> None:
        self.root = root.expanduser()
        self._opened: dict[Path, arrow_dataset.ParquetFileFragment] = {}
        if not (self.root / "meta/info.json").is_file():
            raise InputError(f"{root} has no meta/info.json. Give the root of a LeRobotDataset.")
        with self._explaining_damage():
            self.info = json.loads((self.root / "meta/info.json").read_bytes())
            if not (version := self.info["codebase_version"]).startswith("v3."):
                raise InputError(
                    f"{root} is a LeRobotDataset {version}. Convert it to v3 with LeRobot."
                )
            features = self.info["features"]
            self.skipped = [key for key in features if features[key]["dtype"] in _WORDS]
            self.features = {
                key: feature
                for key, feature in features.items()
                if key not in (*_BOOKKEEPING, *self.skipped)
            }
            self.episodes: dict[int, dict[str, Any]] = {}
            for path in sorted(self.root.glob("meta/episodes/*/*.parquet")):
                columns = [name for name in pq.read_schema(path).names if "stats/" not in name]
                rows = pq.read_table(path, columns=columns).to_pylist()
                self.episodes |= {row["episode_index"]: row for row in rows}
            if not 0 < len(self.episodes) == self.info["total_episodes"]:
                raise ValueError(
                    f"it lists {len(self.episodes)} of {self.info['total_episodes']} episodes"
                )

    def read(self, index: int, shrink: int = 1) -> dict[str, np.ndarray]:
        """Each feature, (steps, ...). Colour is uint8 (H, W, 3), and depth [m] float32 (H, W)."""
        episode = self.episodes[index]
        with self._explaining_damage():
            table = self._table(self._path("data", episode, "data"), index)
            if len(table) != episode["length"]:
                raise ValueError(f"episode {index} has {len(table)} of {episode['length']} frames")
            table, values = table.sort_by("frame_index"), {}
            for key, feature in self.features.items():
                if feature["dtype"] == "video":
                    pictures = self._video(key, episode, table["timestamp"].to_pylist())
                elif feature["dtype"] == "image":
                    pictures = (self._image(key, cell.as_py()) for cell in table[key])
                else:
                    values[key] = _numbers(table[key], feature)
                    continue
                values[key] = _stack(pictures, len(table), shrink)
        return values

    def names(self, key: str) -> tuple[str, ...]:
        """Of a vector's entries, or none if it does not name each."""
        names = self.features[key].get("names") or ()
        if isinstance(names, dict):  # Older datasets have {"motors": [...]}.
            names = [name for group in names.values() if isinstance(group, list) for name in group]
        return tuple(map(str, names)) if [len(names)] == self.features[key]["shape"] else ()

    def _table(self, path: Path, index: int) -> pa.Table:
        # A file has a row group for each episode, and so a footer too long to parse for each.
        if path not in self._opened:
            self._opened = {path: next(arrow_dataset.dataset(path).get_fragments())}
            self._opened[path].ensure_complete_metadata()
        return self._opened[path].to_table(filter=arrow_dataset.field("episode_index") == index)

    def _image(self, key: str, cell: dict[str, Any]) -> np.ndarray:
        image = Image.open(io.BytesIO(cell["bytes"]))
        info = self.features[key].get("info") or {}
        if not info.get("is_depth_map"):
            return np.asarray(image.convert("RGB"))
        # As in LeRobot, integers that have no unit are millimetres.
        unit = info.get("depth_unit") or ("m" if image.mode == "F" else "mm")
        return np.asarray(image, np.float32) / np.float32(1000 if unit == "mm" else 1)

    def _video(self, key: str, episode: dict[str, Any], times: list[float]) -> Iterator[np.ndarray]:
        videos = import_lerobot("video_utils")
        path = self._path("video", episode, f"videos/{key}", video_key=key)
        info, start = self.features[key].get("info") or {}, episode[f"videos/{key}/from_timestamp"]
        is_depth = bool(info.get("is_depth_map") or info.get("video.is_depth_map"))
        for some in batched(times, _FRAMES_AT_ONCE, strict=False):
            frames = videos.decode_video_frames_pyav(
                path,
                [start + time for time in some],
                0.25 / self.info["fps"],
                return_uint8=True,
                is_depth=is_depth,
            )
            if is_depth:
                encoder = videos.DepthEncoderConfig.from_video_info(info)
                yield from videos.dequantize_depth_frames(frames, encoder, "m").numpy()[:, 0]
            else:
                yield from frames.permute(0, 2, 3, 1).numpy()

    def _path(self, kind: str, episode: dict[str, Any], prefix: str, **keys: str) -> Path:
        places = {name: episode[f"{prefix}/{name}"] for name in ("chunk_index", "file_index")}
        return self.root / self.info[f"{kind}_path"].format(**places, **keys)

    @contextmanager
    def _explaining_damage(self) -> Iterator[None]:
        try:
            yield
        except InputError:
            raise
        except (OSError, ValueError, KeyError) as error:
            raise InputError(
                f"{self.root} is incomplete or damaged ({type(error).__name__}: {error}). Copy all "
                "of it; after recording, LeRobot needs finalize()."
            ) from error


def _numbers(column: pa.ChunkedArray, feature: dict[str, Any]) -> np.ndarray:
    flat = column.combine_chunks()
    flat = getattr(flat, "storage", flat)
    while pa.types.is_nested(flat.type):
        flat = flat.flatten()
    values = flat.to_numpy(zero_copy_only=False).astype(feature["dtype"])
    return values.reshape(len(column), *feature["shape"])


def _stack(pictures: Iterator[np.ndarray], count: int, shrink: int) -> np.ndarray:
    for step, picture in enumerate(pictures):
        if shrink > 1 and picture.ndim == 3:
            picture = np.asarray(Image.fromarray(picture).reduce(shrink))
        elif shrink > 1:  # An average of depths would lie between an edge and what is behind it.
            picture = picture[shrink // 2 :: shrink, shrink // 2 :: shrink]
        if step == 0:
            if count * picture.nbytes > _MOST_BYTES:
                raise InputError("An episode of one camera can hold 2 GB. Import it with --shrink.")
            stacked = np.empty((count, *picture.shape), picture.dtype)
        stacked[step] = picture
    return stacked
