"""What `gym.make` and `gym.make_vec` call: each task's env on its simulated cell."""

from dataclasses import fields
from typing import TYPE_CHECKING, Any

from gymnasium.vector import AutoresetMode

from assets.errors import InputError
from sim.control.scenes import scene_class
from sim.device import DeviceName, start_device
from sim.scene_config import SceneConfig
from sim.task.control_env import ControlEnv, ControlVectorEnv
from sim.task.insert_env import InsertEnv, InsertVectorEnv
from sim.task.pick_up import Detector
from sim.wardrobe import Wardrobe

if TYPE_CHECKING:
    from sim.table.cell import SimulatedWorkcell


def make_workcell(
    num_envs: int, wardrobe: Wardrobe, device: DeviceName = "auto", threads: int | None = None
) -> SimulatedWorkcell:
    start_device(device, threads)
    from sim.table.cell import SimulatedWorkcell  # Its kernels are laid out for the started device.

    return SimulatedWorkcell(num_envs, wardrobe)


def from_keywords[Scene](kind: type[Scene], keywords: dict[str, Any]) -> Scene:
    """The scene that the keywords of `gym.make` describe."""
    names = [field.name for field in fields(kind)]  # type: ignore[arg-type]
    if unknown := [name for name in keywords if name not in names]:
        raise InputError(
            f"The env has no setting {unknown[0]!r}. Its scene has: {', '.join(names)}."
        )
    return kind(**keywords)


def make_insert_env(
    *,
    render_mode: str | None = None,
    device: DeviceName = "auto",
    threads: int | None = None,
    keypoints: Detector | None = None,
    **scene: Any,
) -> InsertEnv:
    """Other keywords are fields of `SceneConfig`."""
    cell = make_workcell(1, Wardrobe(from_keywords(SceneConfig, scene)), device, threads)
    return InsertEnv(cell, cell.config.rules(keypoints), render_mode=render_mode)


def make_insert_vector_env(
    num_envs: int,
    *,
    render_mode: str | None = None,
    autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
    as_torch: bool = False,
    device: DeviceName = "auto",
    threads: int | None = None,
    keypoints: Detector | None = None,
    **scene: Any,
) -> InsertVectorEnv:
    """Other keywords are fields of `SceneConfig`."""
    cell = make_workcell(num_envs, Wardrobe(from_keywords(SceneConfig, scene)), device, threads)
    return InsertVectorEnv(
        cell,
        cell.config.rules(keypoints),
        render_mode=render_mode,
        autoreset_mode=autoreset_mode,
        as_torch=as_torch,
    )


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
make_insert_env.metadata = InsertEnv.metadata  # type: ignore[attr-defined]
