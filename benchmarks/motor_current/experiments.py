"""Runs the parts of the benchmark, each in a run folder of its own, and collects their rows."""

import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, cast

from assets import so101
from assets.extras import import_extra
from benchmarks.motor_current.config import BASELINES, ENV, POLICIES, MotorCurrentConfig
from benchmarks.studies.rows import write_rows
from learning.characterise.__main__ import CharacteriseConfig, characterise
from learning.evaluate import EvaluateControlConfig, evaluate_control
from learning.imitation.config import ON_A_BASE
from learning.imitation.training import train_imitation
from learning.sensitivity import SensitivityConfig, sensitivity
from learning.trials.simulated import TrialsConfig, simulate_trials
from sim.generate import DemonstrateConfig, demonstrate
from sim.task.store import EpisodeStore

_PROBE_TRIALS = 15
_UNSEEN_EPISODES = 20
"""Demonstrations that no policy learns from, on which z_curr is measured."""


class Experiments:
    def __init__(self, config: MotorCurrentConfig, out: Path, rows: Path) -> None:
        self._config, self._out, self._rows = config, out, rows
        self._machine: dict[str, Any] = {"device": config.device, "threads": config.threads}
        self._task: dict[str, Any] = {"env": ENV, "scene": config.scene, **self._machine}

    def run(self) -> dict[str, Any]:
        import_extra("mujoco", "peg")
        config = self._config
        dataset = self._demonstrate("demonstrations", config.demonstrations, config.seed)
        self._characterise(dataset)
        self._probe()
        self._measure_expert()
        for name in POLICIES:
            self._train(name, dataset)
        self._measure_use(self._demonstrate("unseen", _UNSEEN_EPISODES, config.seed + 1))
        # As in the study, each comparison plays its baseline anew, from starts of its own.
        runs = [self._compare(name, config.seed + at) for at, name in enumerate(BASELINES)]
        trials = 2 * config.protocol.pairs * len(runs)
        seconds = sum(trials / len(runs) / run["episodes_per_second"] for run in runs)
        return {
            "episodes": trials,
            "episodes_per_second": trials / seconds,
            "device": runs[0]["device"],
        }

    def _demonstrate(self, name: str, successes: int, seed: int) -> str:
        episodes, out = 0, self._out / name
        missing = successes
        while missing:
            episodes += missing
            run = DemonstrateConfig(
                out=out, episodes=episodes, seed=seed, animations=1, **self._task
            )
            missing = successes - round(episodes * demonstrate(run)["success"])
        return str(out)

    def _characterise(self, dataset: str) -> None:
        run = CharacteriseConfig(datasets=(dataset,), where=("success",), out=self._out / "signal")
        found = characterise(run)["channels"]["current"]
        figures = ("zero_share", "skew", "kurtosis", "max")
        entries = {"all": found["overall"], **found["entries"]}
        self._write(
            "signal",
            [
                {"joint": joint, "frames": found["frames"], **{key: entry[key] for key in figures}}
                for joint, entry in entries.items()
            ],
        )

    def _probe(self) -> None:
        from sim.peg import probes
        from sim.peg.cell import PegCell

        cell = cast(PegCell, self._config.scene.make_cell(_PROBE_TRIALS, **self._machine))
        rows = []
        for probe in probes.SECONDS:
            for counts in probes.record_currents(cell, probe, self._config.seed):
                last_second = counts[-round(cell.task.rate) :].mean(axis=0)
                for joint, peak, mean in zip(
                    so101.JOINT_NAMES, counts.max(axis=0), last_second, strict=True
                ):
                    rows.append(
                        {"probe": probe.__name__, "joint": joint, "peak": peak, "mean": mean}
                    )
        self._write("probes", rows)

    def _measure_expert(self) -> None:
        config, out = self._config, self._out / "expert"
        run = EvaluateControlConfig(
            out=out, episodes=config.protocol.pairs, seed=config.seed, animations=1, **self._task
        )
        evaluate_control(run)
        outcomes = EpisodeStore.find(out).scalars()
        columns = ("episode", "success", "failure", "steps")
        write_rows(self._rows / "expert.csv", {key: outcomes[key] for key in columns})

    def _train(self, name: str, dataset: str) -> None:
        config, variant = self._config, POLICIES[name]
        train_imitation(
            variant.settings(
                dataset=(dataset,),
                out=self._policy(name),
                profile=config.profile,
                channel="current" if variant.route else None,
                route=variant.route or "direct",
                base=self._policy(BASELINES[name]) if variant.route in ON_A_BASE else None,
                validation=0.0,
                steps=config.training_steps,
                seed=config.seed,
                **self._machine,
            )
        )

    def _measure_use(self, dataset: str) -> None:
        rows = []
        for name in POLICIES:
            out = self._out / "sensitivity" / name
            run = SensitivityConfig(
                policy=self._policy(name), dataset=dataset, out=out, **self._machine
            )
            summary = sensitivity(run)
            for phase, part in ({"all": summary} | summary["phases"]).items():
                low, high = part["z_curr_interval"]
                figures = {key: part[key] for key in ("frames", "z_curr", "z_pos")}
                rows.append({"policy": name, "phase": phase, **figures, "low": low, "high": high})
        self._write("sensitivity", rows)

    def _compare(self, candidate: str, seed: int) -> dict[str, Any]:
        names, out = (BASELINES[candidate], candidate), self._out / "trials" / candidate
        summary = simulate_trials(
            TrialsConfig(
                policies=tuple(str(self._policy(name)) for name in names),
                names=names,
                protocol=self._config.protocol,
                out=out,
                seed=seed,
                **self._task,
            )
        )
        shutil.copyfile(out / "trials.csv", self._rows / f"trials-{candidate}.csv")
        return summary

    def _policy(self, name: str) -> Path:
        return self._out / "policies" / name

    def _write(self, stem: str, rows: Sequence[Mapping[str, Any]]) -> None:
        write_rows(self._rows / f"{stem}.csv", {key: [row[key] for row in rows] for key in rows[0]})
