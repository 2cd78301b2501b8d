"""Chooses actions from the value maps. It sees the observation and nothing else."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor

from assets.errors import InputError
from learning.checkpoints import PRETRAINED, half_precision, load_checkpoint, save_checkpoint
from learning.value_maps.network import ValueMaps
from learning.value_maps.view import SIZE
from sim.task import top_down
from sim.task.actions import points_to_action
from sim.task.primitives import PRIMITIVES, PrimitivesName

CHECKPOINT_NAME = "value_maps.safetensors"

_KIND = "value-maps"
_SHAPES = {
    "height": (top_down.SIZE, top_down.SIZE),
    "masks": (len(top_down.MASKS), top_down.SIZE, top_down.SIZE),
    "stage": (),
    "collar": (3,),
}
_CHUNK = 64
_PEAK_WIDTH, _RESOLUTION = 2.5 * 2 / SIZE, 0.25 * 2 / SIZE


@dataclass(frozen=True, eq=False)
class Decision:
    """What the networks made of some observations of one stage."""

    crops: Tensor
    logits: Tensor
    """Of the first point, and of the second given the first, (n, 2, SIZE, SIZE)."""
    places: Tensor
    """The two chosen points in the view, (n, 2, 2)."""


class ValueMapPolicy:
    """Runs where its networks are."""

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
        checkpoint = load_checkpoint(Path(folder).expanduser() / CHECKPOINT_NAME, _KIND)
        trained = checkpoint.facts.get("env", {})
        if trained.get("primitives") != primitives:
            raise InputError(
                f"{checkpoint.path} was trained with the {trained.get('primitives')} primitives, "
                f"and the env has the {primitives} ones. Choose the same, or train for these."
            )
        for name, value in _describe_env(primitives).items():
            if trained.get(name) != value:
                raise InputError(
                    f"{checkpoint.path} does not fit the env: it was trained with the {name} "
                    f"{trained.get(name)}, and the env has {value}. Train it again."
                )
        with torch.random.fork_rng(devices=[]):  # Loading must not use up the caller's draws.
            networks = ValueMaps(primitives, checkpoint.facts["neckline"])
        checkpoint.load_into(networks)
        return cls(networks.to(device))

    def save(self, folder: Path, facts: Mapping[str, Any]) -> None:
        needed = {
            "env": _describe_env(self.networks.primitives),
            "neckline": self.networks.neckline,
        }
        tensors = half_precision(self.networks)
        save_checkpoint(folder / CHECKPOINT_NAME, _KIND, tensors, {**facts, **needed})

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
        batch, single = _as_batch(observation)
        if temperature and len(generators) != len(batch["stage"]):
            raise InputError("A temperature needs a random generator for each observation.")
        stages, points = batch["stage"].cpu().numpy(), np.zeros((len(batch["stage"]), 2, 2))
        for stage, pair in enumerate(self.networks.pairs):
            matching = np.flatnonzero(stages == stage)
            for first in range(0, len(matching), _CHUNK):
                rows = matching[first : first + _CHUNK]
                some = {key: values[rows] for key, values in batch.items()}
                explorers = [generators[row] for row in rows] if temperature else []
                places = self.decide(some, stage, explorers, temperature).places.cpu().numpy()
                points[rows] = pair.view.to_table(places, some["collar"].cpu().numpy())
        actions = points_to_action(points)
        return actions[0] if single else actions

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
                return _middle_of_peak(scores, places)
            noise = np.array([rng.gumbel(size=scores.shape[1]) for rng in generators])
            return places[(scores + temperature * scores.new_tensor(noise)).argmax(dim=1)]

        images = torch.cat([batch["height"][:, None].float(), batch["masks"] > 0], dim=1)
        crops = pair.view.crop(images.to(pair.grid.device), batch["collar"].cpu().numpy())
        first = pair.first(crops)
        first_places = choose(first, 0)
        second = pair.second(crops, first_places)
        places = torch.stack([first_places, choose(second, 1)], dim=1)
        return Decision(crops, torch.stack([first, second], dim=1), places)


def _middle_of_peak(logits: Tensor, places: Tensor) -> Tensor:
    """The mean place (n, 2) round each best pixel, which may lie anywhere on a flat peak."""
    best = places[logits.argmax(dim=1)]
    for _ in range(2):
        distances = ((places - best[:, None]) / _PEAK_WIDTH).square().sum(dim=2)
        best = (logits - distances / 2).softmax(dim=1) @ places
    # The last bits depend on the batch, and cloth would amplify them.
    return (best / _RESOLUTION).round() * _RESOLUTION


def _describe_env(primitives: PrimitivesName) -> dict[str, Any]:
    return {
        "primitives": primitives,
        "action boxes": PRIMITIVES[primitives].boxes.tolist(),
        "masks": list(top_down.MASKS),
        "view": [SIZE, round(top_down.PIXEL_PITCH, 6)],
    }


def _as_batch(observation: Mapping[str, Any]) -> tuple[dict[str, Tensor], bool]:
    """The observation as tensors with a batch axis, and whether it had none."""
    if missing := [key for key in _SHAPES if key not in observation]:
        raise InputError(f"The observation has no {missing[0]!r}. Give one of HangerInsert-v0.")
    batch = {
        key: value
        if isinstance(value := observation[key], Tensor)
        else torch.from_numpy(np.array(value))
        for key in _SHAPES
    }
    leading = tuple(batch["stage"].shape[:1])
    for key, shape in _SHAPES.items():
        if tuple(batch[key].shape) != leading + shape:
            raise InputError(
                f"The observation's {key} must have the shape {leading + shape}, "
                f"not {tuple(batch[key].shape)}."
            )
    if not (batch["height"].abs() <= top_down.EYE[2]).all() or not batch["collar"].isfinite().all():
        raise InputError("Heights and the collar must be finite and in metres. Fill holes first.")
    if not ((batch["stage"] == 0) | (batch["stage"] == 1)).all():
        raise InputError(f"The observation's stage must be 0 or 1, not {batch['stage'].tolist()}.")
    return (batch if leading else {key: value[None] for key, value in batch.items()}), not leading
