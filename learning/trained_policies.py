"""Loads whichever policy for `HangerInsert-v0` a training run's folder holds."""

from pathlib import Path
from typing import TYPE_CHECKING

import torch

from assets.errors import InputError
from assets.extras import import_extra
from learning.checkpoints import load_checkpoint
from learning.il.policy import IlPolicy
from learning.imitation import config as imitation
from learning.sac.config import CHECKPOINT_NAME as SAC_CHECKPOINT
from learning.value_maps.policy import ValueMapPolicy
from sim.task.primitives import PrimitivesName

if TYPE_CHECKING:
    from learning.sac.policy import SacPolicy


def load_trained(
    folder: Path, primitives: PrimitivesName, device: torch.device | str = "cpu"
) -> tuple["ValueMapPolicy | SacPolicy", Path]:
    """The policy, which maps observations to actions, and its checkpoint file."""
    for kind in (ValueMapPolicy, IlPolicy):
        if (file := folder / kind.FILE_NAME).exists():
            return kind.load(folder, primitives, device), file
    if (file := folder / SAC_CHECKPOINT).exists():
        import_extra("stable_baselines3", "baselines")
        from learning.sac.policy import SacPolicy

        return SacPolicy.load(folder, primitives, device), file
    if (file := folder / imitation.CHECKPOINT_NAME).exists():
        env = load_checkpoint(file, imitation.CHECKPOINT_KIND).facts["blueprint"]["env"]
        raise InputError(f"The policy in {folder} gives joint targets for {env}. Add --env {env}.")
    raise InputError(
        f"There is no policy for HangerInsert-v0 in {folder}. Give the folder of a finished "
        "value-maps, il or sac run."
    )
