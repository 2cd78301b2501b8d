"""What `gym.make` and `gym.make_vec` call for a control task."""

from typing import Any

from gymnasium.vector import AutoresetMode

from sim.control.scenes import scene_class
from sim.device import DeviceName
from sim.envs import from_keywords
from sim.task.control_env import ControlEnv, ControlVectorEnv


def make_control_env(
    *,
    env_id: str,
    render_mode: str | None = None,
    device: DeviceName = "auto",
    threads: int | None = None,
    **scene: Any,
) -> ControlEnv:
    """Other keywords are fields of the env's scene."""
    cell = from_keywords(scene_class(env_id), scene).make_cell(1, device, threads)
    return ControlEnv(cell, render_mode=render_mode)


def make_control_vector_env(
    num_envs: int,
    *,
    env_id: str,
    render_mode: str | None = None,
    autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
    device: DeviceName = "auto",
    threads: int | None = None,
    **scene: Any,
) -> ControlVectorEnv:
    """Other keywords are fields of the env's scene."""
    cell = from_keywords(scene_class(env_id), scene).make_cell(num_envs, device, threads)
    return ControlVectorEnv(cell, render_mode=render_mode, autoreset_mode=autoreset_mode)


make_control_env.metadata = ControlEnv.metadata  # type: ignore[attr-defined]
