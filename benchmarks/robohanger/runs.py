"""Plays the test episodes of each row, and writes their outcomes."""

from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.robohanger.config import ROWS, RoboHangerConfig
from benchmarks.robohanger.tables import TRAINING_FILE
from benchmarks.robohanger.training import CONTROL_ENV, Training
from benchmarks.studies.rows import write_rows
from learning.evaluate import EvaluateConfig, EvaluateControlConfig, evaluate, evaluate_control
from sim.device import start_device
from sim.task.store import EpisodeStore

type Outcomes = dict[str, np.ndarray]

_COLUMNS = ("episode", "seed", "garment", "hanger", "s1", "success", "hung", "fault", "fault_cause")
_UNTRAINED = ("random", "fixed", "heuristic", "pretrained")
_HANGER_KINDS = {
    "crossbar": "straight-crossbar-smooth",
    "open": "straight-open-smooth",
    "rough": "straight-crossbar-rough",
    "unseen": "stepped-crossbar-smooth",
}


def make_rows(config: RoboHangerConfig, out: Path, rows: Path) -> dict[str, Any]:
    """Train and play what `out` lacks, and write one CSV file for each row into `rows`."""
    device, tests = start_device(config.device, config.threads), _Tests(config, out)
    for name in sorted(set(config.only), key=ROWS.index):
        outcomes = tests.outcomes(name)
        write_rows(rows / f"{name}.csv", {column: outcomes[column] for column in _COLUMNS})
    if records := [{"policy": name} | each for name, each in tests.training.records.items()]:
        write_rows(
            rows / TRAINING_FILE, {key: [each[key] for each in records] for key in records[0]}
        )
    return {"episodes": config.episodes, "device": device}


class _Tests:
    def __init__(self, config: RoboHangerConfig, out: Path) -> None:
        self._config, self._folder = config, out / "evaluations"
        self._played: dict[str, Outcomes] = {}
        self.training = Training(config, out)

    def outcomes(self, name: str) -> Outcomes:
        if name == "value-maps":
            return self._on_the_drawn_hangers(self.outcomes("crossbar"), self.outcomes("open"))
        if name not in self._played:
            print(f"\nRow {name}")
            self._play(name)
            stored = EpisodeStore.find(self._folder / name).scalars()
            self._played[name] = {
                key: each[: self._config.episodes] for key, each in stored.items()
            }
        return self._played[name]

    def _play(self, name: str) -> None:
        config, training = self._config, self.training
        out = self._folder / name
        settings: dict[str, Any] = {"out": out, "episodes": config.episodes, "animations": 0}
        settings |= training.common
        if name in ("act", "diffusion"):
            scene, policy = training.control_scene().for_testing(), training.policy(name)
            evaluate_control(
                EvaluateControlConfig(env=CONTROL_ENV, scene=scene, policy=policy, **settings)
            )
            return
        if name == "pretrained-ur5e":
            settings |= {"policy": "pretrained", "arms": "ur5e"}
        elif name in _HANGER_KINDS:
            settings |= {
                "policy": training.policy("value-maps"),
                "hanger_kind": _HANGER_KINDS[name],
            }
        else:
            settings["policy"] = name if name in _UNTRAINED else training.policy(name)
        evaluate(EvaluateConfig(edge_length=config.edge_length, **settings))

    def _on_the_drawn_hangers(self, first: Outcomes, second: Outcomes) -> Outcomes:
        """Of the two tries from each start, the one with the hanger that the other methods get."""
        drawn = self.outcomes("fixed")["hanger"]
        both = {
            key: np.where(first["hanger"] == drawn, first[key], second[key]) for key in _COLUMNS
        }
        assert (both["hanger"] == drawn).all(), "A seed must draw the same hanger within its kind."
        return both
