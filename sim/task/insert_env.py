"""`HangerInsert-v0`, batched and single, on any `Workcell`."""

from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.vector import AutoresetMode

from assets.errors import InputError
from sim.task.episodes import DEFAULT_RULES, Episodes, Rules
from sim.task.gym_envs import Info, Observation, SingleEnv, TaskVectorEnv
from sim.task.top_down import EYE, MASKS, SIZE
from sim.task.workcell import Workcell


class InsertVectorEnv(TaskVectorEnv[Workcell]):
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
        observation_space = spaces.Dict(
            height=spaces.Box(-EYE[2], EYE[2], (SIZE, SIZE), np.float32),
            masks=spaces.Box(0, 1, (len(MASKS), SIZE, SIZE), np.uint8),
            stage=spaces.Discrete(2),
            collar=spaces.Box(-np.pi, np.pi, (3,), np.float32),
        )
        super().__init__(
            workcell,
            observation_space,
            spaces.Box(-1.0, 1.0, (4,), np.float32),
            render_mode=render_mode,
            autoreset_mode=autoreset_mode,
        )
        self._episodes, self._as_torch = Episodes(workcell, rules), as_torch

    def begin(self, envs: np.ndarray, seeds: np.ndarray, options: dict[str, Any]) -> None:
        self._episodes.start(envs, seeds, options)

    def advance(self, actions: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray, Info]:
        if actions.shape != (self.num_envs, 4) or not (abs(actions) <= 1 + 1e-6).all():
            raise InputError(
                f"Actions must be from -1 to 1, of shape ({self.num_envs}, 4): got {actions}."
            )
        running = self._episodes.running.copy()
        rewards, info = self._episodes.advance(actions)
        return rewards, running & ~self._episodes.running, np.zeros(self.num_envs, bool), info

    def observe(self) -> Observation:
        height, masks = self.workcell.observe(self._as_torch)
        stage, collar = self._episodes.stages.copy(), self._episodes.collars.copy()
        if self._as_torch:
            stage, collar = height.new_tensor(stage).long(), height.new_tensor(collar)
        return {"height": height, "masks": masks, "stage": stage, "collar": collar}


class InsertEnv(SingleEnv):
    """One env of `InsertVectorEnv`."""

    def __init__(
        self, workcell: Workcell, rules: Rules = DEFAULT_RULES, *, render_mode: str | None = None
    ) -> None:
        mode = AutoresetMode.DISABLED
        super().__init__(
            InsertVectorEnv(workcell, rules, render_mode=render_mode, autoreset_mode=mode)
        )
