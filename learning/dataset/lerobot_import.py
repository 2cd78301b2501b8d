"""Turns a LeRobotDataset v3 into a store: our own export exactly, and others as recordings."""

import hashlib
import sys
from collections.abc import Collection, Iterator
from typing import Any

import numpy as np

from assets import so101
from assets.errors import InputError
from learning.dataset.config import ImportConfig
from learning.dataset.lerobot_files import LABELS_FOLDER, OUR_INFO, SUCCESS, LeRobotFiles
from learning.dataset.lerobot_state import is_so101, joint_name, split_state, to_radians
from learning.dataset.steps import Steps, join
from learning.dataset.writing import write_dataset
from sim.task.frames import Frames
from sim.task.playing import Row
from sim.task.store import EpisodeStore

_STATE = "observation.state"


def import_dataset(config: ImportConfig) -> dict[str, Any]:
    files = LeRobotFiles(config.dataset)
    exported = (files.root / LABELS_FOLDER).is_dir()
    source = _Export(files, config) if exported else _Recording(files, config)
    listing = repr((files.info, files.episodes)).encode()
    identity = {"the dataset": hashlib.sha256(listing).hexdigest()[:16]}
    return write_dataset(config, source.rows_without, len(files.episodes), identity)


class _Export:
    """Ours, with the labels that were put beside it."""

    def __init__(self, files: LeRobotFiles, config: ImportConfig) -> None:
        self._files, self._labels = files, EpisodeStore(files.root / LABELS_FOLDER)
        if config.units == "degrees" or config.channels or config.env or config.shrink > 1:
            raise InputError(
                f"{files.root} is an export of Clotheshorse, which is read as it was written. "
                "Leave out --units, --channels, --env and --shrink."
            )
        if len(self._labels.finished_episodes()) != len(files.episodes):
            raise InputError(
                f"Episodes were added to or removed from {files.root} after its export. Move "
                f"{LABELS_FOLDER} out of it to import it without those labels."
            )

    def rows_without(self, finished: Collection[int]) -> Iterator[Row]:
        for rest in self._labels.rows():
            if rest["episode"] not in finished:
                steps = {}
                for key, values in self._files.read(int(rest.pop("episode_index"))).items():
                    if ours := (self._files.features[key].get("info") or {}).get(OUR_INFO):
                        if ours["masks"]:
                            values = np.moveaxis(values // 255, -1, 1)[:, : ours["shape"][0]]
                        shaped = values.reshape(len(values), *ours["shape"])
                        steps[ours["column"]] = Frames(shaped, tuple(ours["names"]))
                yield join(steps, rest)


class _Recording:
    """Anyone's, given the columns of a control recording."""

    def __init__(self, files: LeRobotFiles, config: ImportConfig) -> None:
        self._files, self._config = files, config
        if missing := [key for key in (_STATE, "action") if key not in files.features]:
            raise InputError(f"{files.root} has no {missing[0]}, which a recording needs.")
        self._joints = tuple(map(joint_name, files.names("action")))
        size = files.features[_STATE]["shape"][0]
        self._parts = split_state(size, files.names(_STATE), self._joints, config.channels)
        self._check_units()
        if SUCCESS not in files.features:
            print(f"It has no {SUCCESS}, so every episode counts as a success.", file=sys.stderr)
        if files.skipped:
            print(f"Left out, as they are text: {', '.join(files.skipped)}.", file=sys.stderr)

    def rows_without(self, finished: Collection[int]) -> Iterator[Row]:
        info = self._files.info
        for index, episode in self._files.episodes.items():
            if index in finished:
                continue
            values = self._files.read(index, self._config.shrink)
            success = bool(values.pop(SUCCESS, np.True_).any())
            row: Row = {
                "episode": index,
                "seed": index,
                "env": self._config.env or f"lerobot/{info.get('robot_type') or 'robot'}",
                "rate": float(info["fps"]),
                "steps": episode["length"],
                "task": "; ".join(episode["tasks"]),
                "success": success,
                "failure": "" if success else "not recorded",
                "fault": False,
                "fault_cause": "",
                "timed_out": False,
            }
            for name, frames in self._columns(values):
                if row.setdefault(name, frames) is not frames:
                    raise InputError(f"Two features would be the column {name!r}. Rename one.")
            yield row

    def _columns(self, values: dict[str, np.ndarray]) -> Iterator[tuple[str, Frames]]:
        state = values.pop(_STATE).astype(np.float32)
        steps: Steps = {"action": Frames(values.pop("action").astype(np.float32), self._joints)}
        for name, part in self._parts.items():
            names = tuple(part.values()) if all(part.values()) else ()
            steps[name] = Frames(np.ascontiguousarray(state[:, list(part)]), names)
        if self._config.units == "degrees":
            for name in ("state", "action"):
                radians = to_radians(steps[name].values, self._joints, self._config.zero_offsets)
                steps[name] = Frames(radians, self._joints)
        elif self._config.env and is_so101(self._joints) and abs(steps["state"].values).max() > 7:
            raise InputError(
                f"{self._config.env} is in radians, and these joints are not. See --units."
            )
        yield from steps.items()
        for key, each in values.items():
            name = key.removeprefix("observation.").removeprefix("images.").replace(".", "_")
            if each.shape[1:] == (1,):
                yield name, Frames(each[:, 0])
            else:
                yield name, Frames(each, tuple(map(joint_name, self._files.names(key))))

    def _check_units(self) -> None:
        if self._config.units is None and is_so101(self._joints):
            raise InputError(
                "LeRobot does not store an SO-101's units. Give --units degrees if it was recorded "
                "with use_degrees, or --units unchanged to keep the numbers as they are."
            )
        joints = len(self._parts.get("state", ()))
        targets = self._files.features["action"]["shape"][0]
        if not joints or (self._config.units == "degrees" and joints != targets):
            raise InputError(
                f"The state has {joints} joints and the action {targets}. Say which of the state's "
                "entries are not joints, as in --channels current=6:12."
            )
        if self._config.units == "degrees" and not self._joints:
            raise InputError(
                "The joints have no names to tell a gripper by. Use --units unchanged."
            )
        if self._config.zero_offsets and sorted(self._joints) != sorted(so101.JOINT_NAMES):
            raise InputError(
                f"--zero-offsets is for one SO-101, and the joints are {', '.join(self._joints)}."
            )
