"""Gymnasium's seeding and autoreset rules, once for every task."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar, Protocol

import gymnasium as gym
import numpy as np
from gymnasium import spaces
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from assets.errors import InputError, require_choice

type Observation = dict[str, Any]
type Info = dict[str, Any]

_METADATA = {"render_modes": ["rgb_array"], "render_fps": 1}


class _Pictured(Protocol):
    num_envs: int

    def picture(self, envs: np.ndarray) -> np.ndarray: ...


def episode_seed(generator: np.random.Generator) -> int:
    """What the workcell gets for an env's next episode."""
    return int(generator.integers(2**63))


class TaskVectorEnv[Cell: _Pictured](VectorEnv, ABC):
    """A batched env on a workcell. A task fills in how episodes begin, advance and look."""

    def __init__(
        self,
        workcell: Cell,
        observation_space: spaces.Dict,
        action_space: spaces.Box,
        *,
        render_mode: str | None = None,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
    ) -> None:
        if render_mode not in (None, "rgb_array"):
            raise InputError(f"render_mode must be None or 'rgb_array', got {render_mode!r}.")
        modes = [mode.value for mode in AutoresetMode]
        require_choice("autoreset_mode", getattr(autoreset_mode, "value", autoreset_mode), modes)
        self.workcell, self.num_envs, self.render_mode = workcell, workcell.num_envs, render_mode
        self.metadata = {**_METADATA, "autoreset_mode": AutoresetMode(autoreset_mode)}
        self.single_observation_space, self.single_action_space = observation_space, action_space
        self.observation_space = batch_space(observation_space, self.num_envs)
        self.action_space = batch_space(action_space, self.num_envs)
        self._generators = [np.random.default_rng() for _ in range(self.num_envs)]
        self._running = np.zeros(self.num_envs, bool)
        self._started = False

    @abstractmethod
    def begin(self, envs: np.ndarray, seeds: np.ndarray, options: dict[str, Any]) -> None:
        """Start an episode in each of `envs`."""

    @abstractmethod
    def advance(self, actions: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray, Info]:
        """Step the running episodes; return rewards, terminations, truncations and infos, (N,)."""

    @abstractmethod
    def observe(self) -> Observation:
        """Of every env."""

    def reset(
        self,
        *,
        seed: int | Sequence[int | None] | None = None,
        options: dict[str, Any] | None = None,
    ) -> tuple[Observation, Info]:
        """Start episodes. One seed `s` gives env `i` the seed `s + i`.

        `options["reset_mask"]` names the envs to reset; other options go to the workcell.
        """
        options = dict(options or {})
        mask = np.asarray(options.pop("reset_mask", np.ones(self.num_envs)), bool)
        if isinstance(seed, int | np.integer):
            super().reset(seed=int(seed))
            seed = range(seed, seed + self.num_envs)
        if mask.shape != (self.num_envs,) or (seed is not None and len(seed) != self.num_envs):
            raise InputError(f"reset_mask and a list of seeds need {self.num_envs} entries each.")
        for env in np.flatnonzero(mask).tolist():
            if seed is not None and seed[env] is not None:
                self._generators[env] = np.random.default_rng(seed[env])
        self._start(np.flatnonzero(mask), options)
        self._started = True
        return self.observe(), {}

    def step(self, actions: Any) -> tuple[Observation, np.ndarray, np.ndarray, np.ndarray, Info]:
        """With autoreset disabled, ended envs stand still."""
        if not self._started:
            raise gym.error.ResetNeeded("Call reset before step.")
        actions = actions.detach().cpu() if hasattr(actions, "detach") else actions
        running = self._running.copy()
        rewards, terminated, truncated, info = self.advance(np.asarray(actions, float))
        ended = terminated | truncated
        self._running &= ~ended
        info |= {f"_{key}": info.get(f"_{key}", running.copy()) for key in info if key[0] != "_"}

        mode = self.metadata["autoreset_mode"]
        if mode == AutoresetMode.NEXT_STEP:
            self._start(np.flatnonzero(~running), {})
        elif mode == AutoresetMode.SAME_STEP and ended.any():
            final, last = np.full(self.num_envs, None), self.observe()
            for env in np.flatnonzero(ended):
                final[env] = {key: values[env] for key, values in last.items()}
            infos = {key: ended.copy() if key[0] == "_" else values for key, values in info.items()}
            info |= {"final_obs": final, "final_info": infos}
            info |= {"_final_obs": ended.copy(), "_final_info": ended.copy()}
            self._start(np.flatnonzero(ended), {})
        return self.observe(), rewards, terminated, truncated, info

    def render(self) -> tuple[np.ndarray, ...] | None:
        if self.render_mode is None:
            return None
        return tuple(self.workcell.picture(np.arange(self.num_envs)))

    def _start(self, envs: np.ndarray, options: dict[str, Any]) -> None:
        if len(envs):
            self.begin(envs, np.array([episode_seed(self._generators[i]) for i in envs]), options)
            self._running[envs] = True


class SingleEnv(gym.Env):
    """The one env of a batch whose autoreset is disabled."""

    metadata: ClassVar = _METADATA  # type: ignore[misc]

    def __init__(self, batch: TaskVectorEnv) -> None:
        self._batch, self.workcell, self.render_mode = batch, batch.workcell, batch.render_mode
        self.metadata = {key: batch.metadata[key] for key in _METADATA}  # type: ignore[misc]
        self.observation_space = batch.single_observation_space
        self.action_space = batch.single_action_space
        self._running = False

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, Info]:
        super().reset(seed=seed)
        observations, _ = self._batch.reset(seed=seed, options=options)
        self._running = True
        return {key: values[0] for key, values in observations.items()}, {}

    def step(self, action: Any) -> tuple[Observation, float, bool, bool, Info]:
        if not self._running:
            raise gym.error.ResetNeeded("No episode is running. Call reset first.")
        observations, rewards, terminated, truncated, infos = self._batch.step(
            np.asarray(action)[None]
        )
        self._running = not (terminated[0] or truncated[0])
        info = {key: values.tolist()[0] for key, values in infos.items() if key[0] != "_"}
        observation = {key: values[0] for key, values in observations.items()}
        return observation, float(rewards[0]), bool(terminated[0]), bool(truncated[0]), info

    def render(self) -> Any:
        pictures = self._batch.render()
        return None if pictures is None else pictures[0]
