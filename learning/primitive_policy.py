"""What the learned policies of `HangerInsert-v0` share: checking their inputs, and batching."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from assets.errors import InputError
from learning.checkpoints import Checkpoint, load_checkpoint
from learning.value_maps.view import SIZE, View
from sim.task import top_down
from sim.task.actions import points_to_action
from sim.task.primitives import PRIMITIVES, PrimitivesName

type Choose = Callable[[Mapping[str, Tensor], int, np.ndarray], Tensor]
"""Gives two places (n, 2, 2) in the view, from some observations, their stage and their rows."""

_SHAPES = {
    "height": (top_down.SIZE, top_down.SIZE),
    "masks": (len(top_down.MASKS), top_down.SIZE, top_down.SIZE),
    "stage": (),
    "collar": (3,),
}
_CHUNK = 64
_RESOLUTION = 0.25
"""Of chosen points, in pixels."""


def load_for_env(path: Path, kind: str, primitives: PrimitivesName) -> Checkpoint:
    """A checkpoint whose fact `env` describes the env with these `primitives`."""
    checkpoint = load_checkpoint(path.expanduser(), kind)
    trained = checkpoint.facts.get("env", {})
    if trained.get("primitives") != primitives:
        raise InputError(
            f"{checkpoint.path} was trained with the {trained.get('primitives')} primitives, "
            f"and the env has the {primitives} ones. Choose the same, or train for these."
        )
    for name, value in describe_env(primitives).items():
        if trained.get(name) != value:
            raise InputError(
                f"{checkpoint.path} does not fit the env: it was trained with the {name} "
                f"{trained.get(name)}, and the env has {value}. Train it again."
            )
    return checkpoint


def act(observation: Mapping[str, Any], views: Sequence[View], choose: Choose) -> np.ndarray:
    """The action (4,) for an env's observation, or the actions (n, 4) for a vector env's."""
    batch, single = _as_batch(observation)
    stages, points = batch["stage"].cpu().numpy(), np.zeros((len(batch["stage"]), 2, 2))
    for stage, view in enumerate(views):
        matching = np.flatnonzero(stages == stage)
        for first in range(0, len(matching), _CHUNK):
            rows = matching[first : first + _CHUNK]
            some = {key: values[rows] for key, values in batch.items()}
            places = choose(some, stage, rows).cpu().numpy()
            points[rows] = view.to_table(places, some["collar"].cpu().numpy())
    actions = points_to_action(points)
    return actions[0] if single else actions


def crop(batch: Mapping[str, Tensor], view: View, device: torch.device) -> Tensor:
    """The view of each observation, (n, 4, size, size): height [m] and the masks."""
    images = torch.cat([batch["height"][:, None].float(), batch["masks"] > 0], dim=1)
    return view.crop(images.to(device), batch["collar"].cpu().numpy())


def rounded(places: Tensor, view: View) -> Tensor:
    """A network's last bits depend on the batch, and cloth would amplify them."""
    step = _RESOLUTION * 2 / view.size
    return (places / step).round() * step


def describe_env(primitives: PrimitivesName) -> dict[str, Any]:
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
