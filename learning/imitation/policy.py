"""A trained ACT or Diffusion Policy, which drives any `JointWorkcell` of its task."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

from learning.checkpoints import load_checkpoint
from learning.imitation.blueprint import Blueprint
from learning.imitation.config import CHECKPOINT_KIND, CHECKPOINT_NAME
from learning.imitation.network import ChunkNetwork
from learning.imitation.watcher import Watcher
from sim.task.control import JointWorkcell


class ChunkPolicy(Watcher):
    """Plans every `period` steps, and reads the cameras only at the steps that a plan looks at."""

    def __init__(self, network: ChunkNetwork) -> None:
        super().__init__(network.blueprint)
        self.network = network.eval()

    @classmethod
    def load(
        cls, folder: Path | str, device: torch.device | str = "cpu", execute: int | None = None
    ) -> ChunkPolicy:
        """From a training run's folder. `execute` replaces the number that it was trained with."""
        checkpoint = load_checkpoint(Path(folder).expanduser() / CHECKPOINT_NAME, CHECKPOINT_KIND)
        blueprint = Blueprint.from_facts(checkpoint.facts["blueprint"])
        if execute is not None:
            blueprint = replace(blueprint, profile=replace(blueprint.profile, execute=execute))
        network = ChunkNetwork(blueprint)
        checkpoint.load_into(network)
        return cls(network.to(device))

    def act(self, cell: JointWorkcell, envs: np.ndarray) -> np.ndarray:
        self.observe(cell, envs)
        episodes = [self._episodes[env] for env in envs]
        if due := [env for env in envs if self._episodes[env].step % self.period == 0]:
            for env, plan in zip(due, self.plan(*self.windows(due)), strict=True):
                self._episodes[env].plan = plan
        actions = np.array([each.plan[each.step % self.period] for each in episodes])
        for episode in episodes:
            episode.step += 1
        return actions

    @torch.inference_mode()
    def plan(self, windows: dict[str, np.ndarray], seeds: list[int]) -> np.ndarray:
        """Targets for every step of the task from now to the horizon, (n, steps, size).

        It changes nothing in the policy, so it may run beside a control loop.
        """
        device = self.network.scales.relative.device
        tensors = {key: torch.from_numpy(values).to(device) for key, values in windows.items()}
        knots = self.network.actions(tensors, seeds).transpose(1, 2)
        steps = int(self.blueprint.action_offsets[-1]) + 1
        targets = torch.nn.functional.interpolate(knots, steps, mode="linear", align_corners=True)
        return targets.transpose(1, 2).cpu().numpy()
