"""`HangerInsert-v0`, batched and single, on any `Workcell`."""

from collections.abc import Sequence
from typing import Any, ClassVar

import gymnasium as gym
import numpy as np
from gymnasium import spaces
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from assets.errors import InputError
from sim.task.episodes import DEFAULT_RULES, Episodes, Rules
from sim.task.top_down import EYE, MASKS, SIZE
from sim.task.workcell import Workcell

type Observation = dict[str, Any]
type Info = dict[str, Any]

_METADATA = {"render_modes": ["rgb_array"], "render_fps": 1}


class InsertVectorEnv(VectorEnv):
    """Two steps an episode: press-and-lift, then drag-and-rotate. docs/envs.md has the details."""

    def __init__(
        self,
        workcell: Workcell,
        rules: Rules = DEFAULT_RULES,
        *,
        render_mode: str | None = None,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        as_torch: bool = False,
    ) -> None:
        if render_mode not in (None, "rgb_array"):
            raise InputError(f"render_mode must be None or 'rgb_array', got {render_mode!r}.")
        modes = [mode.value for mode in AutoresetMode]
        if getattr(autoreset_mode, "value", autoreset_mode) not in modes:
            raise InputError(
                f"No autoreset_mode {autoreset_mode!r}. Choose from: {', '.join(modes)}."
            )
        self.workcell, self.num_envs = workcell, workcell.num_envs
        self.render_mode, self._as_torch = render_mode, as_torch
        self.metadata = {**_METADATA, "autoreset_mode": AutoresetMode(autoreset_mode)}
        self.single_observation_space = spaces.Dict(
            height=spaces.Box(-EYE[2], EYE[2], (SIZE, SIZE), np.float32),
            masks=spaces.Box(0, 1, (len(MASKS), SIZE, SIZE), np.uint8),
            stage=spaces.Discrete(2),
            collar=spaces.Box(-np.pi, np.pi, (3,), np.float32),
        )
        self.single_action_space = spaces.Box(-1.0, 1.0, (4,), np.float32)
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)
        self._generators = [np.random.default_rng() for _ in range(self.num_envs)]
        self._episodes = Episodes(workcell, rules)
        self._started = False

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
        return self._observe(), {}

    def step(self, actions: Any) -> tuple[Observation, np.ndarray, np.ndarray, np.ndarray, Info]:
        """Run each env's next primitive. With autoreset disabled, ended envs stand still."""
        if not self._started:
            raise gym.error.ResetNeeded("Call reset before step.")
        actions = np.asarray(
            actions.detach().cpu() if hasattr(actions, "detach") else actions, float
        )
        if actions.shape != (self.num_envs, 4) or not (abs(actions) <= 1 + 1e-6).all():
            raise InputError(
                f"Actions must be from -1 to 1, of shape ({self.num_envs}, 4): got {actions}."
            )
        running = self._episodes.running.copy()
        rewards, info = self._episodes.advance(actions)
        terminated = running & ~self._episodes.running
        info |= {f"_{key}": running.copy() for key in info}

        mode = self.metadata["autoreset_mode"]
        if mode == AutoresetMode.NEXT_STEP:
            self._start(np.flatnonzero(~running), {})
        elif mode == AutoresetMode.SAME_STEP and terminated.any():
            final, last = np.full(self.num_envs, None), self._observe()
            for env in np.flatnonzero(terminated):
                final[env] = {key: values[env] for key, values in last.items()}
            ended = {
                key: terminated.copy() if key[0] == "_" else values for key, values in info.items()
            }
            info |= {"final_obs": final, "final_info": ended}
            info |= {"_final_obs": terminated.copy(), "_final_info": terminated.copy()}
            self._start(np.flatnonzero(terminated), {})
        return self._observe(), rewards, terminated, np.zeros(self.num_envs, bool), info

    def render(self) -> tuple[np.ndarray, ...] | None:
        if self.render_mode is None:
            return None
        return tuple(self.workcell.picture(np.arange(self.num_envs)))

    def _start(self, envs: np.ndarray, options: dict[str, Any]) -> None:
        if len(envs):
            seeds = np.array([self._generators[env].integers(2**63) for env in envs])
            self._episodes.start(envs, seeds, options)

    def _observe(self) -> Observation:
        height, masks = self.workcell.observe(self._as_torch)
        stage, collar = self._episodes.stages.copy(), self._episodes.collars.copy()
        if self._as_torch:
            stage, collar = height.new_tensor(stage).long(), height.new_tensor(collar)
        return {"height": height, "masks": masks, "stage": stage, "collar": collar}


class InsertEnv(gym.Env):
    """One env of `InsertVectorEnv`."""

    metadata: ClassVar = _METADATA  # type: ignore[misc]

    def __init__(
        self, workcell: Workcell, rules: Rules = DEFAULT_RULES, *, render_mode: str | None = None
    ) -> None:
        self.workcell, self.render_mode = workcell, render_mode
        self._batch = InsertVectorEnv(
            workcell, rules, render_mode=render_mode, autoreset_mode=AutoresetMode.DISABLED
        )
        self.observation_space = self._batch.single_observation_space
        self.action_space = self._batch.single_action_space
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
        observations, rewards, terminated, _, infos = self._batch.step(np.asarray(action)[None])
        self._running = not terminated[0]
        info = {key: values.tolist()[0] for key, values in infos.items() if key[0] != "_"}
        observation = {key: values[0] for key, values in observations.items()}
        return observation, float(rewards[0]), bool(terminated[0]), False, info

    def render(self) -> Any:
        pictures = self._batch.render()
        return None if pictures is None else pictures[0]
