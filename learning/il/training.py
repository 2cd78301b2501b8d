"""Trains the value maps' UNets to classify the pixels of successful primitives."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from learning.baseline_training import train_baseline
from learning.il.config import IlConfig
from learning.il.policy import ARCHITECTURES, IlPolicy
from learning.torch_device import low_precision
from learning.trainer import Trainer, cosine_rate
from learning.value_maps.network import MapPair, ValueMaps
from learning.value_maps.samples import Batch, Samples
from sim.task.primitives import POINTS


def train_il(config: IlConfig) -> dict[str, Any]:
    """Do what `config.out` lacks, and return the summary."""
    return train_baseline("il", config, config.budget, partial(_learn, config))


def pixel_losses(pair: MapPair, batch: Batch) -> list[Tensor]:
    """For both points, the cross-entropy over the pixels of its box."""
    maps, losses = (pair.first(batch.crops), pair.second(batch.crops, batch.places[:, 0])), []
    for point, logits in enumerate(maps):
        offsets = batch.places[:, point, None] - pair.places(point)
        nearest = offsets.square().sum(dim=2).argmin(dim=1)
        losses.append(functional.cross_entropy(pair.in_box(logits, point), nearest))
    return losses


def _learn(
    config: IlConfig,
    samples: Sequence[Samples],
    folder: Path,
    device: torch.device,
    on_step: Callable[[], None],
) -> tuple[IlPolicy, Trainer]:
    budget = config.budget
    networks = ValueMaps(config.primitives, architecture=ARCHITECTURES[config.profile]).to(device)
    successes = [np.flatnonzero(each.inserted) for each in samples]

    def losses(rng: np.random.Generator) -> dict[str, Tensor]:
        on_step()
        named: dict[str, Tensor] = {}
        for stage, pair in enumerate(networks.pairs):
            numbers = rng.choice(successes[stage], budget.batch)
            batch = samples[stage].take(numbers, pair.view, rng, device)
            with low_precision(device):
                named |= zip(POINTS[stage], pixel_losses(pair, batch), strict=True)
        return named

    trainer = Trainer(networks, folder, config.seed)
    if config.profile == "paper":
        trainer.train(losses, budget.steps, lambda _step: budget.learning_rate)
    else:
        trainer.train(losses, budget.steps, cosine_rate(budget.learning_rate, 0, budget.steps))
    return IlPolicy(networks), trainer
