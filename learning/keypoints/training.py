"""Trains the keypoint network from nothing, and tests it on hangers that it has not seen."""

import math
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch

from assets.hanger import Hanger
from assets.procedural.hangers import make_hanger
from assets.procedural.varied_hangers import make_varied_hanger
from learning.checkpoints import half_precision, save_checkpoint
from learning.command_line import command_line
from learning.keypoints.config import KeypointsConfig
from learning.keypoints.detector import CHECKPOINT_KIND, CHECKPOINT_NAME, KeypointDetector
from learning.keypoints.evaluation import Detections
from learning.keypoints.examples import Examples
from learning.keypoints.network import KeypointNetwork
from learning.keypoints.report import report_blocks
from learning.keypoints.views import View, render_views
from learning.torch_device import start_torch
from learning.trainer import Trainer, Validation, linear_rate
from sim.runs.folder import RunFolder
from sim.runs.progress import show_progress

_WARM_UP = 0.03  # Share of the steps.


def train_keypoints(config: KeypointsConfig) -> dict[str, Any]:
    """Take the steps that `config.out` lacks, test the best weights, and return the summary."""
    device = start_torch(config.device, config.threads)
    training, validation, test = config.split()
    with RunFolder.open(config.out, config, may_differ=("device", "threads")) as run:
        torch.manual_seed(config.seed)
        trainer = Trainer(KeypointNetwork().to(device), run.path, config.seed)
        if trainer.step < config.steps:
            examples = Examples(_varied_views("training", training, config), device)
            held_out = Examples(_varied_views("validation", validation, config), device)
            _train(trainer, examples, held_out, config, run.path / CHECKPOINT_NAME)

        detector = KeypointDetector.load(run.path)
        unseen = Detections.of(detector, list(_varied_views("test", test, config)))
        task_hangers = [make_hanger(index) for index in range(len(test))]
        task_views = _views("task", task_hangers, np.ones(config.views, bool), config.seed)
        summary: dict[str, Any] = unseen.summarise() | {
            "on_table": unseen.where(on_table=True).summarise(),
            "in_the_air": unseen.where(on_table=False).summarise(),
            "task_hangers": Detections.of(detector, list(task_views)).summarise(),
            "training_hangers": len(training),
            "validation_hangers": len(validation),
            **trainer.notes["best"],
            "device": device.type,
        }
        run.write_summary(summary)
        blocks = report_blocks(summary, unseen, trainer.curves)
        subtitle = "Simulated point clouds of hangers that training never saw"
        report = run.write_report("Hanger keypoints", blocks, subtitle=subtitle)
    print(
        f"Error on {summary['hangers']} unseen hangers: mean {1e3 * summary['mean_error']:.1f} mm, "
        f"99th percentile {1e3 * summary['p99_error']:.1f} mm\nReport: {report}"
    )
    return summary


def _train(
    trainer: Trainer, examples: Examples, held_out: Examples, config: KeypointsConfig, best: Path
) -> None:
    """Train to the last step, keeping in the file `best` the weights that validate best."""
    network, notes = trainer.network, trainer.notes

    def validate() -> None:
        errors = held_out.errors(network)
        error = float(errors.mean())
        trainer.log("validation error in mm/mean", 1e3 * error)
        trainer.log("validation error in mm/99th percentile", 1e3 * np.quantile(errors, 0.99))
        if error < notes.get("best", {}).get("validation_error", math.inf):
            notes["best"] = {"step": trainer.step, "validation_error": error}
            facts = {"command": command_line("learning.train keypoints", config), **notes["best"]}
            save_checkpoint(best, CHECKPOINT_KIND, half_precision(network), facts)

    trainer.train(
        lambda rng: examples.losses(network, config.batch, rng),
        config.steps,
        linear_rate(config.learning_rate, config.steps, _WARM_UP),
        Validation(range(0, config.steps, config.validate_every), validate),
    )


def _varied_views(split: str, indices: range, config: KeypointsConfig) -> Iterator[View]:
    hangers = [make_varied_hanger(index, seed=config.seed) for index in indices]
    return _views(split, hangers, np.arange(config.views) % 2 == 0, config.seed)


def _views(
    split: str, hangers: Sequence[Hanger], on_table: np.ndarray, seed: int
) -> Iterator[View]:
    with show_progress(f"{split} hangers", len(hangers)) as advance:
        for hanger in hangers:
            rng = np.random.default_rng([seed, *hanger.name.encode()])
            yield from render_views(hanger, on_table, rng)
            advance(1)
