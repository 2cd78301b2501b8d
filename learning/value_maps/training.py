"""The whole loop: heuristic data, offline training, online rounds and validation."""

from typing import Any

import numpy as np
import torch

from assets.errors import InputError
from learning.command_line import command_line
from learning.stopwatch import Stopwatch
from learning.torch_device import low_precision, start_torch
from learning.trainer import Trainer, cosine_rate
from learning.value_maps.config import ValueMapsConfig
from learning.value_maps.losses import pair_losses
from learning.value_maps.network import ValueMaps
from learning.value_maps.policy import ValueMapPolicy
from learning.value_maps.report import report_blocks
from learning.value_maps.rollouts import Rollouts, Sources
from learning.value_maps.samples import Samples
from sim.cluster import Cluster, open_cluster
from sim.device import start_device, thread_count
from sim.runs.folder import RunFolder
from sim.runs.outcomes import summarise
from sim.table.report import read_outcomes
from sim.task.primitives import POINTS
from sim.task.store import EpisodeStore

_MAY_DIFFER = ("device", "threads", "start_cache", "rounds", "data", "garment_dir", "hanger", "ray")
_ONLINE_RATE_SHARE = 0.4
_WEIGHT_DECAY = 0.05


def train_value_maps(config: ValueMapsConfig) -> dict[str, Any]:
    """Do what `config.out` lacks, and return the summary."""
    device = start_torch(config.device, config.threads)
    sources = Sources.open(config)
    identity = sources.fingerprints()
    with (
        open_cluster(config.ray, start_device(), thread_count()) as cluster,
        RunFolder.open(config.out, config, may_differ=_MAY_DIFFER, identity=identity) as run,
    ):
        training = _Training(config, run, device, sources, cluster)
        for phase in range(config.rounds + 1):
            training.run_phase(phase)
        phases = training.trainer.notes["phases"]
        kept = _kept(config, phases)
        summary = kept["validation"] | {
            "kept_phase": kept["phase"],
            "phases": phases,
            "seconds": phases[-1]["seconds"],
            "episodes_per_second": phases[-1]["episodes_per_second"],
            "device": start_device(),
        }
        run.write_summary(summary)
        policy = ValueMapPolicy.load(run.path, config.primitives, device)
        stores = training.rollouts.stores("validation", kept["phase"])
        blocks = report_blocks(summary, training.trainer.curves, policy, stores)
        report = run.write_report("Value maps", blocks, subtitle="Trained in simulation")
    rates = ", ".join(f"{key} {summary[key]:.3f}" for key in ("s1", "success", "hung", "faults"))
    print(f"In {summary['episodes']} validation episodes: {rates}\nReport: {report}")
    return summary


class _Training:
    def __init__(
        self,
        config: ValueMapsConfig,
        run: RunFolder,
        device: torch.device,
        sources: Sources,
        cluster: Cluster | None,
    ) -> None:
        self._config, self._run, self._device = config, run, device
        self._offline_episodes = sources.offline_episodes
        torch.manual_seed(config.seed)
        self._networks = ValueMaps(config.primitives, config.neckline).to(device)
        self._policy = ValueMapPolicy(self._networks)
        self._samples = [Samples(stage, config.primitives) for stage in range(2)]
        self._watch = Stopwatch(run.path / "seconds.json")
        self.rollouts = Rollouts(
            config, run.path, sources, lambda _rows: self._watch.lap("playing"), cluster
        )
        self.trainer = Trainer(self._networks, run.path, config.seed, _WEIGHT_DECAY)
        self.trainer.notes.setdefault("phases", [])
        if self.trainer.step > self._last_step(config.rounds):
            raise InputError(
                f"{run.path} has trained for more than {config.rounds} rounds already. "
                "Ask for at least as many, or choose another --out."
            )
        if len(self.trainer.notes["phases"]) <= config.rounds:
            # With more rounds, a finished run is unfinished again, and its weights may change.
            for name in ("summary.json", "report.html"):
                (run.path / name).unlink(missing_ok=True)

    def run_phase(self, phase: int) -> None:
        """Play, learn and validate, as far as an earlier run has not."""
        config, trainer = self._config, self.trainer
        first, last = self._last_step(phase - 1) if phase else 0, self._last_step(phase)
        if phase == 0 or trainer.step <= first:
            self.rollouts.train(phase, self._policy)
        stores = self.rollouts.stores("episodes", phase)
        if (
            phase
            and sum(len(store.finished_episodes()) for store in stores) < config.round_episodes
        ):
            raise InputError(
                f"Episodes of round {phase} are missing from {stores[0].folder.parent}, and the "
                "weights that played them are gone. Restore them, or choose another --out."
            )
        for samples in self._samples:
            for store in stores:
                samples.add(store)
        if phase >= len(trainer.notes["phases"]):
            peak = config.learning_rate * (_ONLINE_RATE_SHARE if phase else 1.0)
            trainer.train(self._losses, last, cosine_rate(peak, first, last))
            self.rollouts.validate(phase, self._policy)
            self._record(phase, stores)

    def _last_step(self, phase: int) -> int:
        return self._config.offline_steps + phase * self._config.round_steps

    def _losses(self, rng: np.random.Generator) -> dict[str, torch.Tensor]:
        self._watch.lap("learning")
        losses: dict[str, torch.Tensor] = {}
        for names, pair, samples in zip(POINTS, self._networks.pairs, self._samples, strict=True):
            if len(samples):  # The second primitive has none until a first one has succeeded.
                batch = samples.draw(self._config.batch, pair.view, rng, self._device)
                with low_precision(self._device):
                    losses |= zip(names, pair_losses(pair, batch, self._config.loss), strict=True)
        return losses

    def _record(self, phase: int, played: list[EpisodeStore]) -> None:
        config, notes = self._config, self.trainer.notes
        self._watch.lap("playing")
        validation = self.rollouts.stores("validation", phase)
        episodes = self._offline_episodes + phase * config.round_episodes
        everything = episodes + (phase + 1) * config.validation_episodes
        everything -= self._offline_episodes if config.data else 0
        record: dict[str, Any] = {
            "phase": phase,
            "training_episodes": episodes,
            "steps": self.trainer.step,
            "seconds": sum(self._watch.seconds.values()),
            "episodes_per_second": everything / self._watch.seconds["playing"],
            "played": summarise(read_outcomes(*played)),
            "validation": summarise(read_outcomes(*validation)),
            "validation_by_start": {
                start: summarise(read_outcomes(store))
                for start, store in zip(config.starts, validation, strict=True)
            },
        }
        notes["phases"].append(record)
        for key in ("s1", "success", "hung"):
            self.trainer.log(f"validation/{key}", record["validation"][key])
        if _kept(config, notes["phases"]) is record:
            command = command_line("learning.train value-maps", config)
            facts = {"command": command, "phase": phase, "steps": self.trainer.step}
            self._policy.save(self._run.path, facts)
        self._watch.save()
        self.trainer.save()


def _kept(config: ValueMapsConfig, phases: list[dict[str, Any]]) -> dict[str, Any]:
    """Of equals, the one that has learnt from the most episodes."""
    if config.keep == "last":
        return phases[-1]
    return max(phases, key=lambda phase: (phase["validation"]["hung"], phase["phase"]))
