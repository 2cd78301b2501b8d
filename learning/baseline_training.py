"""A training run of the IL or the SAC baseline: stored episodes in, a policy and a report out."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any, Protocol

import torch

from assets.errors import InputError
from learning.baseline_config import BaselineConfig, Budget
from learning.command_line import command_line
from learning.plots import plot_curves
from learning.stopwatch import Stopwatch
from learning.stored_episodes import StoredEpisodes, choose_episodes
from learning.torch_device import start_torch
from learning.trainer import Trainer
from learning.value_maps.config import ValueMapsConfig
from learning.value_maps.samples import Samples
from sim.experts import scripted_policy
from sim.runs.folder import RunFolder
from sim.runs.report import Block, Gallery, Headline, Text
from sim.table.collection import Collector, default_batch
from sim.table.plan import EpisodePlan
from sim.task.store import EpisodeStore
from sim.wardrobe import Wardrobe


class Saveable(Protocol):
    def save(self, folder: Path, facts: Mapping[str, Any]) -> None: ...


type Learn = Callable[
    [Sequence[Samples], Path, torch.device, Callable[[], None]], tuple[Saveable, Trainer]
]
"""Trains on both primitives' samples in a run folder, and calls its last argument at each step."""


def train_baseline(
    name: str, config: BaselineConfig, budget: Budget, learn: Learn
) -> dict[str, Any]:
    """Do what `config.out` lacks, and return the summary."""
    device = start_torch(config.device, config.threads)
    given = config.data and choose_episodes(config.data, config.primitives, config.episodes)
    identity = {"the data": given.fingerprint} if given else {}
    may_differ = ("device", "threads", "data")
    with RunFolder.open(config.out, config, may_differ=may_differ, identity=identity) as run:
        if (summary := run.read_summary()) and (run.path / f"{name}.safetensors").exists():
            print(f"The policy in {run.path} is trained already.")
            return summary
        episodes = given or _play_heuristic(config, budget.episodes, run.path)
        samples = [Samples(stage, config.primitives) for stage in range(2)]
        for each in samples:
            each.add(episodes.store, episodes.keys)
        if not any(samples[1].inserted):
            raise InputError(
                f"None of the {len(episodes.keys)} episodes in {episodes.store.folder} succeeded, "
                "so there is nothing to learn from. Give more, or those of a better policy."
            )
        torch.manual_seed(config.seed)
        watch = Stopwatch(run.path / "seconds.json")
        policy, trainer = learn(samples, run.path, device, lambda: watch.lap("learning"))
        watch.save()
        policy.save(run.path, {"command": command_line(f"learning.train {name}", config)})

        summary = asdict(budget) | {
            "episodes": len(episodes.keys),
            "successes": sum(samples[1].inserted),
            "seconds": watch.seconds.get("learning"),
            "device": device.type,
        }
        advice = f"Measure it with: python -m learning.evaluate --policy {run.path}"
        blocks: list[Block] = [Headline(summary), Text("Success rates", advice)]
        if trainer.curves:
            blocks.append(Gallery("Learning curves", [plot_curves(trainer.curves)], wide=True))
        report = run.write_report(name.upper(), blocks, subtitle="Trained on stored episodes")
        summary |= {key: points[-1][1] for key, points in trainer.curves.items()}
        run.write_summary(summary)
    print(f"{advice}\nReport: {report}")
    return summary


def _play_heuristic(config: BaselineConfig, count: int, folder: Path) -> StoredEpisodes:
    """As the value maps' offline phase does, on the paper's start."""
    offline = ValueMapsConfig(primitives=config.primitives)
    scene = offline.scene("paper")
    plan = EpisodePlan(Wardrobe(scene), config.seed, branches=offline.branches)
    heuristic = scripted_policy("heuristic", offline.mistakes)
    collector = Collector(plan.wardrobe, min(default_batch(scene.edge_length), count))
    collector.fill(EpisodeStore(folder / "episodes"), plan, heuristic, range(count))
    return choose_episodes(folder, config.primitives, count)
