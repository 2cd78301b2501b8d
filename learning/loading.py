"""Loads the policies and networks that users name: shipped, scripted, or of a training run.

It imports torch only when it loads one, so that --help is quick.
"""

import logging
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, get_args

from assets.errors import InputError
from assets.extras import import_extra
from learning.imitation import config as imitation
from learning.sac import config as sac
from sim.control.scenes import ControlScene
from sim.device import DeviceName
from sim.task.control import ControlPolicy
from sim.task.primitives import PrimitivesName

if TYPE_CHECKING:
    import torch

    from learning.sac.policy import SacPolicy
    from learning.value_maps.policy import ValueMapPolicy
    from sim.experts import Policy
    from sim.task.pick_up import Detector


class Loaded[Kind](NamedTuple):
    policy: Kind
    identity: str
    """The same wherever its folder is."""
    description: str
    """What a report calls it."""


def load_policy(
    name: str,
    primitives: PrimitivesName = "improved",
    device: DeviceName = "auto",
    threads: int | None = None,
) -> Loaded[Policy]:
    """One for the simulated `HangerInsert-v0`."""
    from learning.checkpoints import fingerprint
    from learning.torch_device import start_torch
    from sim.experts import ScriptedName, scripted_policy

    torch_device = start_torch(device, threads)
    for scripted in get_args(ScriptedName):
        if name.lower() == scripted:
            return Loaded(scripted_policy(scripted), scripted, f"a scripted policy ({scripted})")
    folder = run_folder(name, "policy", ", ".join(get_args(ScriptedName)))
    policy, file = load_trained(folder, primitives, torch_device)
    remark = ", whose training had not finished" if _is_unfinished(folder) else ""
    return Loaded(
        lambda _cell, seen, _envs, _rngs: policy(seen),
        fingerprint(file),
        f"a learned policy ({name}){remark}",
    )


def load_control_policy(
    name: str,
    scene: ControlScene,
    device: DeviceName,
    threads: int | None,
    execute: int | None = None,
) -> Loaded[ControlPolicy]:
    """One that gives joint targets. `execute` replaces the number that it was trained with."""
    if name.lower() == "heuristic":
        return Loaded(scene.make_expert(demonstrating=False), "heuristic", "a scripted expert")
    folder = _given_folder(name, "policy", "heuristic")
    if not (file := folder / imitation.CHECKPOINT_NAME).exists():
        raise InputError(
            f"There is no policy of joint targets in {folder}. Give the folder of an act or "
            "diffusion run. For one of value-maps, il or sac, leave out --env."
        )
    from learning.checkpoints import fingerprint
    from learning.imitation.policy import ChunkPolicy
    from learning.torch_device import start_torch

    policy = ChunkPolicy.load(folder, start_torch(device, threads), execute)
    return Loaded(policy, fingerprint(file), f"a learned policy ({name})")


def load_detector(name: str) -> tuple[Detector | None, str]:
    """The keypoint network, unless `name` is none, and what identifies it."""
    from learning.checkpoints import fingerprint
    from learning.keypoints.detector import CHECKPOINT_NAME, KeypointDetector

    if name.lower() == "none":
        return None, "none"
    folder = run_folder(name, "keypoints", "none")
    return KeypointDetector.load(folder), fingerprint(folder / CHECKPOINT_NAME)


def load_trained(
    folder: Path, primitives: PrimitivesName, device: torch.device | str = "cpu"
) -> tuple[ValueMapPolicy | SacPolicy, Path]:
    """Whichever policy for `HangerInsert-v0` the folder holds, and its checkpoint file."""
    from learning.checkpoints import load_checkpoint
    from learning.il.policy import IlPolicy
    from learning.value_maps.policy import ValueMapPolicy

    for kind in (ValueMapPolicy, IlPolicy):
        if (file := folder / kind.FILE_NAME).exists():
            return kind.load(folder, primitives, device), file
    if (file := folder / sac.CHECKPOINT_NAME).exists():
        import_extra("stable_baselines3", "baselines")
        from learning.sac.policy import SacPolicy

        return SacPolicy.load(folder, primitives, device), file
    if (file := folder / imitation.CHECKPOINT_NAME).exists():
        env = load_checkpoint(file, imitation.CHECKPOINT_KIND).facts["blueprint"]["env"]
        raise InputError(f"The policy in {folder} gives joint targets for {env}. Add --env {env}.")
    raise InputError(
        f"There is no policy for HangerInsert-v0 in {folder}. Give the folder of a value-maps, il "
        "or sac run."
    )


def run_folder(name: str, flag: str, other_names: str) -> Path:
    """That of the shipped weights or of a training run. An error offers `other_names` too."""
    from learning.checkpoints import PRETRAINED

    if name.lower() == "pretrained":
        return PRETRAINED
    return _given_folder(name, flag, f"pretrained, {other_names}")


def _given_folder(name: str, flag: str, other_names: str) -> Path:
    if not name or not (folder := Path(name).expanduser()).is_dir():
        raise InputError(
            f"No {flag} {name!r}. Give {other_names}, or the folder of a training run."
        )
    if _is_unfinished(folder):
        advice = "Wait for it, or repeat its command if it has stopped."
        if all(file.stem == "state" for file in folder.glob("*.safetensors")):
            raise InputError(f"The run in {folder} is unfinished, and has no weights yet. {advice}")
        logging.getLogger(__name__).warning(
            "The training in %s has not finished, so these are not its final weights. %s",
            folder,
            advice,
        )
    return folder


def _is_unfinished(folder: Path) -> bool:
    return (folder / "config.json").exists() and not (folder / "summary.json").exists()
