"""Finds the settings of the run that played a stored episode."""

import json
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

from assets.errors import InputError
from sim.task.playing import Row

_FOLDERS_UP = 3
"""A training run keeps its stores two folders down."""


@dataclass(frozen=True)
class Origin:
    settings: dict[str, Any]
    """Those of the run and of its scene. Empty if no run is found."""
    episode: int
    """Its number in that run."""

    def scene[Scene](self, scene_class: type[Scene]) -> Scene:
        names = {field.name for field in fields(scene_class)}  # type: ignore[arg-type]
        known = {name: value for name, value in self.settings.items() if name in names}
        return scene_class(**{name: _from_json(value) for name, value in known.items()})


def find_origin(dataset: str, row: Row) -> Origin:
    """It follows datasets that were filtered or merged back to their sources."""
    episode = row["source_episode" if "source_episode" in row else "episode"]
    visited: set[str] = set()
    while dataset not in visited:
        visited.add(dataset)
        folder = Path(dataset).expanduser().resolve()
        settings = _read_settings(folder) if folder.is_dir() else {}
        if "datasets" in settings:
            dataset = row.get("source", dataset)
        elif isinstance(settings.get("dataset"), str):
            dataset = settings["dataset"]
        else:
            if settings.get("start") == "both":  # Each kind has a store, which is named after it.
                settings["start"] = "wide" if folder.name.endswith("wide") else "paper"
            return Origin(settings | settings.get("scene", {}), episode)
    return Origin({}, episode)


def _read_settings(folder: Path) -> dict[str, Any]:
    for candidate in (folder, *folder.parents)[:_FOLDERS_UP]:
        if (path := candidate / "config.json").is_file():
            try:
                return dict(json.loads(path.read_bytes())["config"])
            except (ValueError, KeyError, TypeError) as error:
                raise InputError(f"{path} is not the config.json of a run. Restore it.") from error
    return {}


def _from_json(value: Any) -> Any:
    if isinstance(value, str) and Path(value).is_absolute():
        return Path(value)
    return tuple(value) if isinstance(value, list) else value
