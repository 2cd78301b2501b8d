"""Runs Stable-Baselines3's SAC updates on stored episodes."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np
import torch
from stable_baselines3 import SAC
from stable_baselines3.common.logger import Logger

from learning.baseline_training import train_baseline
from learning.sac.config import SacConfig
from learning.sac.networks import SIZES, ActionImagePolicy, Encoding
from learning.sac.policy import SacPolicy
from learning.sac.replay import StoredTransitions
from learning.trainer import Trainer
from learning.value_maps.samples import Samples

_DISCOUNT, _ENTROPY_WEIGHT = 0.5, 0.001
_TARGET_RATES = {"small": 0.005, "paper": 0.0005}
"""At every step. RoboHanger's is 0.005 at every tenth."""


def train_sac(config: SacConfig) -> dict[str, Any]:
    """Do what `config.out` lacks, and return the summary."""
    return train_baseline("sac", config, config.budget, partial(_learn, config))


def _learn(
    config: SacConfig,
    samples: Sequence[Samples],
    folder: Path,
    device: torch.device,
    on_step: Callable[[], None],
) -> tuple[SacPolicy, Trainer]:
    budget, encoding = config.budget, Encoding(config.primitives, SIZES[config.profile])
    # SAC takes its spaces from an env, which is never stepped here.
    env: gym.Env = gym.Env()
    env.observation_space, env.action_space = encoding.observation_space, encoding.action_space
    model = SAC(
        ActionImagePolicy,
        env,
        buffer_size=1,
        learning_rate=budget.learning_rate,
        tau=_TARGET_RATES[config.profile],
        gamma=_DISCOUNT,
        ent_coef=_ENTROPY_WEIGHT,
        policy_kwargs={"encoding": encoding},
        device=device,
    )
    model.replay_buffer = StoredTransitions(samples, encoding, config.untried_share, device)
    model.set_logger(Logger(folder=None, output_formats=[]))

    def update(rng: np.random.Generator) -> dict[str, float]:
        on_step()
        model.replay_buffer.rng = rng
        model.train(gradient_steps=1, batch_size=2 * budget.batch)
        logged = model.logger.name_to_value
        return {name: float(logged[f"train/{name}_loss"]) for name in ("actor", "critic")}

    optimizers = model.actor.optimizer, model.critic.optimizer
    trainer = Trainer(model.policy, folder, config.seed, optimizers=optimizers)
    trainer.repeat(update, budget.steps)
    return SacPolicy(model.policy), trainer
