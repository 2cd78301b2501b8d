"""Train a network in simulation."""

from dataclasses import replace
from typing import Annotated, Any

import tyro

from assets.extras import import_extra
from learning.il.config import IlConfig
from learning.imitation.config import ActConfig, DiffusionConfig, ImitationConfig
from learning.keypoints.config import KeypointsConfig
from learning.sac.config import SacConfig
from learning.value_maps.config import ValueMapsConfig
from sim.device import usable_cores
from sim.runs.command import run_command
from sim.runs.processes import join_processes

_COMMANDS: Any = (
    Annotated[ValueMapsConfig, tyro.conf.subcommand("value-maps")]
    | Annotated[KeypointsConfig, tyro.conf.subcommand("keypoints")]
    | Annotated[IlConfig, tyro.conf.subcommand("il")]
    | Annotated[SacConfig, tyro.conf.subcommand("sac")]
    | Annotated[ActConfig, tyro.conf.subcommand("act")]
    | Annotated[DiffusionConfig, tyro.conf.subcommand("diffusion")]
)


type TrainConfig = ValueMapsConfig | KeypointsConfig | IlConfig | SacConfig | ImitationConfig


def train(config: TrainConfig) -> dict[str, Any]:
    """Do what `config.out` lacks, and return the summary."""
    # Imported here, so that --help is quick.
    if isinstance(config, ImitationConfig):
        from learning.imitation.training import train_imitation

        return train_imitation(config)
    if isinstance(config, IlConfig):
        from learning.il.training import train_il

        return train_il(config)
    if isinstance(config, SacConfig):
        import_extra("stable_baselines3", "baselines")
        from learning.sac.training import train_sac

        return train_sac(config)
    if isinstance(config, KeypointsConfig):
        from learning.keypoints.training import train_keypoints

        return train_keypoints(config)
    from learning.value_maps.training import train_value_maps

    return train_value_maps(config)


def _train_together(config: TrainConfig) -> None:
    """Under torchrun, the processes of a machine share its cores."""
    with join_processes() as here:
        if here > 1 and config.threads is None:
            config = replace(config, threads=max(1, usable_cores() // here))
        train(config)


if __name__ == "__main__":
    run_command(_COMMANDS, _train_together)
