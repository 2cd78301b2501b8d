"""What `python -m sim.view` needs of the networks. It is that command's `Provider`."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path

import numpy as np
import torch
from scipy.ndimage import map_coordinates

from learning.checkpoints import PRETRAINED
from learning.loading import load_control_policy, load_detector, load_policy, run_folder
from learning.primitive_policy import crop
from learning.value_maps.policy import CHECKPOINT_NAME, ValueMapPolicy
from sim.task import top_down
from sim.task.primitives import PrimitivesName
from sim.viewer.moments import ValueMaps

__all__ = ["load_control_policy", "load_detector", "load_policy", "load_value_maps"]


def load_value_maps(name: str | None, policy: str, primitives: PrimitivesName) -> ValueMaps | None:
    if name is not None:
        folder = None if name.lower() == "none" else run_folder(name, "maps", "none")
    elif policy and (Path(policy).expanduser() / CHECKPOINT_NAME).is_file():
        folder = Path(policy)
    else:
        folder = PRETRAINED if primitives == "improved" else None
    return None if folder is None else partial(_values, ValueMapPolicy.load(folder, primitives))


@torch.inference_mode()
def _values(
    policy: ValueMapPolicy, seen: Mapping[str, np.ndarray], first: np.ndarray | None
) -> np.ndarray:
    pair, collars = policy.networks.pairs[seen["stage"][0]], seen["collar"]
    view = pair.view
    crops = crop(
        {key: torch.from_numpy(each) for key, each in seen.items()}, view, pair.grid.device
    )
    if first is None:
        logits = pair.first(crops)
    else:
        logits = pair.second(crops, crops.new_tensor(view.from_table(first[None], collars)))
    values = logits[0].sigmoid().where(pair.allowed[int(first is not None)], torch.nan).numpy()
    pixels = np.stack(np.meshgrid(*[np.arange(top_down.SIZE) + 0.5] * 2), axis=-1)
    places = view.from_table(top_down.pixel_to_world(pixels)[None], collars)[0]
    columns, rows = np.moveaxis((places + 1) * view.size / 2 - 0.5, -1, 0)
    return map_coordinates(values, [rows, columns], order=0, cval=np.nan)
