"""The Gymnasium env of any control task, on any `JointWorkcell`."""

from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode

from assets.errors import InputError
from sim.task.control import ControlEpisodes, JointWorkcell
from sim.task.gym_envs import Info, Observation, SingleEnv, TaskVectorEnv


class ControlVectorEnv(TaskVectorEnv[JointWorkcell]):
    """The reward is 1 for a success and -1 for a fault. The last step's info is the outcome."""

    def __init__(
        self,
        workcell: JointWorkcell,
        *,
        render_mode: str | None = None,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
    ) -> None:
        super().__init__(
            workcell,
            workcell.task.observation_space,
            workcell.task.action_space,
            render_mode=render_mode,
            autoreset_mode=autoreset_mode,
        )
        self.metadata["render_fps"] = workcell.task.rate
        self._episodes = ControlEpisodes(workcell)

    def begin(self, envs: np.ndarray, seeds: np.ndarray, options: dict[str, Any]) -> None:
        self._episodes.start(envs, seeds, [options] * len(envs))

    def advance(self, actions: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray, Info]:
        if actions.shape != self.action_space.shape:
            raise InputError(f"Actions need shape {self.action_space.shape}, not {actions.shape}.")
        envs, outcomes = self._episodes.advance(actions[self._episodes.running])
        ended = np.zeros(self.num_envs, bool)
        ended[envs] = True
        if not len(envs):
            return np.zeros(self.num_envs), ended, ended.copy(), {}
        info: Info = {}
        for key, values in outcomes.items():
            blank = "" if values.dtype.kind in "OU" else 0
            info[key], info[f"_{key}"] = np.full(self.num_envs, blank, values.dtype), ended.copy()
            info[key][envs] = values
        rewards = info["success"].astype(float) - info["fault"]
        return rewards, ended & ~info["timed_out"], info["timed_out"].copy(), info

    def observe(self) -> Observation:
        keys = list(self.workcell.task.observation_space)
        return self.workcell.read(np.arange(self.num_envs), keys)


class ControlEnv(SingleEnv):
    """One env of `ControlVectorEnv`."""

    def __init__(self, workcell: JointWorkcell, *, render_mode: str | None = None) -> None:
        mode = AutoresetMode.DISABLED
        super().__init__(ControlVectorEnv(workcell, render_mode=render_mode, autoreset_mode=mode))
