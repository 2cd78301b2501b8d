"""Takes the mode of SAC's actor. It sees the observation and nothing else."""

from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor

from learning.checkpoints import save_checkpoint
from learning.primitive_policy import act, crop, describe_env, load_for_env, rounded
from learning.sac.config import CHECKPOINT_NAME
from learning.sac.networks import ActionImagePolicy, Encoding, Sizes
from sim.task.primitives import PrimitivesName

_KIND = "sac"


class SacPolicy:
    """Runs where its networks are."""

    def __init__(self, networks: ActionImagePolicy) -> None:
        self._actor, self._encoding = networks.actor.eval(), networks.encoding

    @classmethod
    def load(
        cls,
        folder: Path | str,
        primitives: PrimitivesName = "improved",
        device: torch.device | str = "cpu",
    ) -> Self:
        """A training run's policy, for an env with these `primitives`."""
        checkpoint = load_for_env(Path(folder) / CHECKPOINT_NAME, _KIND, primitives)
        encoding = Encoding(primitives, Sizes(**checkpoint.facts["sizes"]))
        with torch.random.fork_rng(devices=[]):  # Loading must not use up the caller's draws.
            networks = ActionImagePolicy(
                encoding.observation_space, encoding.action_space, lambda _: 0.0, encoding=encoding
            )
        checkpoint.load_into(networks.actor)
        return cls(networks.to(device))

    def save(self, folder: Path, facts: Mapping[str, Any]) -> None:
        encoding = self._encoding
        needed = {"env": describe_env(encoding.primitives), "sizes": asdict(encoding.sizes)}
        save_checkpoint(
            folder / CHECKPOINT_NAME, _KIND, self._actor.state_dict(), {**facts, **needed}
        )

    def __call__(self, observation: Mapping[str, Any]) -> np.ndarray:
        """The action (4,) for an env's observation, or the actions (n, 4) for a vector env's."""
        return act(observation, self._encoding.views, self._choose)

    @torch.inference_mode()
    def _choose(self, batch: Mapping[str, Tensor], stage: int, _rows: np.ndarray) -> Tensor:
        encoding, view = self._encoding, self._encoding.views[stage]
        observations = encoding.observations(crop(batch, view, self._actor.device), stage)
        actions = self._actor(observations, deterministic=True)
        return rounded(encoding.places(observations, actions), view)
