"""Runs the experiments, and keeps as CSV rows what the tables and plots need."""

import json
from collections.abc import Mapping, Sequence
from itertools import batched, product
from pathlib import Path
from typing import Any, cast

import numpy as np

from benchmarks.instrumentation.config import COVERS, EXPERTS, PROBED, RECIPES, STUDENT
from benchmarks.instrumentation.experiments import Experiments, Outcomes
from benchmarks.studies.rows import write_rows
from sim.task.air_station import cameras
from sim.task.air_task import PAPER_IMAGES, SENSORS
from sim.task.gym_envs import episode_seed
from sim.task.store import EpisodeStore

_TESTED = ("episode", "success", "failure", "fault", "empty_lift", "steps")
_TRAINED = ("training_episodes", "training_frames", "steps", "weights")


def write_all(experiments: Experiments, rows: Path) -> dict[str, Any]:
    names = [name for name in RECIPES if name in (experiments.config.policies or RECIPES)]
    varieties = {RECIPES[name].variety for name in names}
    experts = [name for name, (variety, _) in EXPERTS.items() if variety in varieties]
    tests = {(name,): experiments.test(name) for name in (*experts, *names)}
    write_rows(rows / "tests.csv", _stacked(tests, ("policy",), _TESTED))

    if STUDENT in names:
        parts = {(part,): played for part, played in experiments.enhancement().items()}
        write_rows(rows / "enhancement.csv", _stacked(parts, ("part",), ("episode", "success")))

    if probed := [name for name in PROBED if name in names]:
        probes = {key: experiments.probe(*key) for key in product(probed, COVERS)}
        kept = ("episode", "empty_lift")
        write_rows(rows / "probes.csv", _stacked(probes, ("policy", "cover"), kept))

    folders = [experiments.out / "policies" / name for name in names]
    summaries = [json.loads((folder / "summary.json").read_bytes()) for folder in folders]
    trainings = {key: [summary[key] for summary in summaries] for key in _TRAINED}
    write_rows(rows / "trainings.csv", {"policy": names, **trainings})

    write_rows(rows / "collars.csv", _collars(experiments))
    write_rows(rows / "traces.csv", _traces(experiments))
    return {"episodes": experiments.config.episodes, "device": experiments.scene().device_name()}


def _stacked(
    groups: Mapping[Any, Outcomes], names: Sequence[str], columns: Sequence[str]
) -> dict[str, np.ndarray]:
    """The groups end to end, with the parts of their keys as the columns `names`."""
    labels = np.repeat(list(groups), [len(each["episode"]) for each in groups.values()], axis=0)
    values = {key: np.concatenate([each[key] for each in groups.values()]) for key in columns}
    return dict(zip(names, labels.T, strict=True)) | values


def _collars(experiments: Experiments) -> dict[str, np.ndarray]:
    """Each test start's collar, in the pixels of a wrist picture of the paper's size."""
    cell, loops = cast(Any, experiments.cell(experiments.scene().for_testing())), []
    for starts in batched(experiments.test_starts(), cell.num_envs, strict=False):
        envs = np.arange(len(starts))
        seeds = [episode_seed(np.random.default_rng(start.seed)) for start in starts]
        cell.reset(envs, np.array(seeds), [{}] * len(envs))
        loops += list(cell.collars[envs])
    pixels = cameras(PAPER_IMAGES)["wrist"].project(np.array(loops))[0].round().astype(int)
    episodes = np.repeat(np.arange(len(pixels)), pixels.shape[1])
    return {"episode": episodes, "column": pixels[..., 0].ravel(), "row": pixels[..., 1].ravel()}


def _traces(experiments: Experiments) -> dict[str, np.ndarray]:
    """The sensors during the first demonstration, which starts from a miss."""
    store = EpisodeStore.find(experiments.out / "demonstrations" / "one")
    first = int(experiments.demonstrations("one")[0])
    row = next(store.rows(["infrared", "phase", "rate"], [first]))
    readings = dict(zip(SENSORS, row["infrared"].values.T, strict=True))
    phases = row["phase"].values
    return {"time": np.arange(len(phases)) / row["rate"], "phase": phases, **readings}
