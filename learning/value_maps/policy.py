"""Chooses actions from the value maps. It sees the observation and nothing else."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
import torch
from torch import Tensor

from assets.errors import InputError
from learning.checkpoints import PRETRAINED, half_precision, save_checkpoint
from learning.primitive_policy import act, crop, describe_env, load_for_env, rounded
from learning.value_maps.network import Architecture, ValueMaps
from learning.value_maps.view import View
from sim.task.primitives import PrimitivesName

CHECKPOINT_NAME = "value_maps.safetensors"

_PEAK_WIDTH = 2.5
"""In pixels."""


@dataclass(frozen=True, eq=False)
class Decision:
    """What the networks made of some observations of one stage."""

    crops: Tensor
    logits: Tensor
    """Of the first point, and of the second given the first, (n, 2, size, size)."""
    places: Tensor
    """The two chosen points in the view, (n, 2, 2)."""


class ValueMapPolicy:
    """Runs where its networks are."""

    KIND: ClassVar[str] = "value-maps"
    FILE_NAME: ClassVar[str] = CHECKPOINT_NAME

    def __init__(self, networks: ValueMaps) -> None:
        self.networks = networks.eval()

    @classmethod
    def load(
        cls,
        folder: Path | str = PRETRAINED,
        primitives: PrimitivesName = "improved",
        device: torch.device | str = "cpu",
    ) -> Self:
        """The shipped policy or a training run's, for an env with these `primitives`."""
        checkpoint = load_for_env(Path(folder) / cls.FILE_NAME, cls.KIND, primitives)
        architecture = Architecture(**checkpoint.facts.get("architecture", {}))
        with torch.random.fork_rng(devices=[]):  # Loading must not use up the caller's draws.
            networks = ValueMaps(primitives, checkpoint.facts["neckline"], architecture)
        checkpoint.load_into(networks)
        return cls(networks.to(device))

    def save(self, folder: Path, facts: Mapping[str, Any]) -> None:
        needed = {
            "env": describe_env(self.networks.primitives),
            "neckline": self.networks.neckline,
            "architecture": asdict(self.networks.architecture),
        }
        tensors = half_precision(self.networks)
        save_checkpoint(folder / self.FILE_NAME, self.KIND, tensors, {**facts, **needed})

    def __call__(
        self,
        observation: Mapping[str, Any],
        generators: Sequence[np.random.Generator] = (),
        temperature: float = 0.0,
    ) -> np.ndarray:
        """The action (4,) for an env's observation, or the actions (n, 4) for a vector env's.

        With a `temperature` and a generator for each env, the points are drawn from the softmax
        of their maps.
        """

        def choose(some: Mapping[str, Tensor], stage: int, rows: np.ndarray) -> Tensor:
            if temperature and len(generators) != math.prod(np.shape(observation["stage"])):
                raise InputError("A temperature needs a random generator for each observation.")
            explorers = [generators[row] for row in rows] if temperature else []
            return self.decide(some, stage, explorers, temperature).places

        return act(observation, [pair.view for pair in self.networks.pairs], choose)

    @torch.inference_mode()
    def decide(
        self,
        batch: Mapping[str, Tensor],
        stage: int,
        generators: Sequence[np.random.Generator] = (),
        temperature: float = 0.0,
    ) -> Decision:
        pair = self.networks.pairs[stage]

        def choose(logits: Tensor, point: int) -> Tensor:
            scores, places = pair.in_box(logits, point), pair.places(point)
            if not temperature:
                return _middle_of_peak(scores, places, pair.view)
            noise = np.array([rng.gumbel(size=scores.shape[1]) for rng in generators])
            return places[(scores + temperature * scores.new_tensor(noise)).argmax(dim=1)]

        crops = crop(batch, pair.view, pair.grid.device)
        first = pair.first(crops)
        first_places = choose(first, 0)
        second = pair.second(crops, first_places)
        places = torch.stack([first_places, choose(second, 1)], dim=1)
        return Decision(crops, torch.stack([first, second], dim=1), places)


def _middle_of_peak(logits: Tensor, places: Tensor, view: View) -> Tensor:
    """The mean place (n, 2) round each best pixel, which may lie anywhere on a flat peak."""
    best = places[logits.argmax(dim=1)]
    for _ in range(2):
        distances = ((places - best[:, None]) / (_PEAK_WIDTH * 2 / view.size)).square().sum(dim=2)
        best = (logits - distances / 2).softmax(dim=1) @ places
    return rounded(best, view)
