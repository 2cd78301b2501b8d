"""Measure a policy in simulation."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, get_args

from assets.errors import InputError, require_at_least
from learning.evaluate_control import EvaluateControlConfig, evaluate_control
from sim.control.scenes import PRIMITIVES_ENV, chosen_env, scene_class
from sim.device import DeviceName
from sim.runs.command import run_command
from sim.scene_config import Split
from sim.table.run import EpisodeRunConfig, run_episodes
from sim.task.primitives import PrimitivesName

if TYPE_CHECKING:
    from sim.experts import Policy
    from sim.task.pick_up import Detector


@dataclass(frozen=True, kw_only=True)
class EvaluateConfig(EpisodeRunConfig):
    """Measure a policy on simulated hanger insertions, and write a report. Repeat it to resume."""

    out: Path = Path("runs/evaluate")
    """The run folder."""
    policy: str = "pretrained"
    """pretrained, heuristic, fixed, random, or the folder of a value-maps, il or sac run."""
    keypoints: str = "pretrained"
    """What finds the hanger on the table: pretrained, or the folder of a keypoints training run.
    With none, the hanger starts in the hand."""
    split: Split = "test"
    """Which of the procedural garments to use."""
    episodes: int = 120
    """How many, taking the garments in turn. Raising it later adds to the same run."""

    def __post_init__(self) -> None:
        super().__post_init__()
        require_at_least(self, episodes=1)


def evaluate(config: EvaluateConfig) -> dict[str, Any]:
    """Run the episodes that `config.out` lacks, and return the summary."""
    # Imported here, so that --help is quick.
    from sim.table.plan import EpisodePlan
    from sim.wardrobe import Wardrobe

    policy, policy_identity, description = load_policy(
        config.policy, config.primitives, config.device, config.threads
    )
    detector, detector_identity = load_detector(config.keypoints)
    wardrobe = Wardrobe(config)
    return run_episodes(
        config,
        EpisodePlan(wardrobe, config.seed, repeats=-(-config.episodes // len(wardrobe))),
        policy,
        count=config.episodes,
        keypoints=detector,
        subtitle=f"Simulated episodes of {description}",
        identity={"the policy": policy_identity, "the keypoint network": detector_identity},
        may_differ=("episodes", "policy", "keypoints"),
    )


def load_policy(
    name: str,
    primitives: PrimitivesName = "improved",
    device: DeviceName = "auto",
    threads: int | None = None,
) -> tuple["Policy", str, str]:
    """The policy, what identifies it wherever its folder is, and what to call it."""
    from learning.checkpoints import fingerprint
    from learning.torch_device import start_torch
    from learning.trained_policies import load_trained
    from sim.experts import ScriptedName, scripted_policy

    torch_device = start_torch(device, threads)
    for scripted in get_args(ScriptedName):
        if name.lower() == scripted:
            return scripted_policy(scripted), scripted, f"a scripted policy ({scripted})"
    folder = run_folder(name, "policy", ", ".join(get_args(ScriptedName)))
    policy, file = load_trained(folder, primitives, torch_device)
    description = f"a learned policy ({name})"
    return lambda _cell, seen, _envs, _rngs: policy(seen), fingerprint(file), description


def load_detector(name: str) -> tuple["Detector | None", str]:
    from learning.checkpoints import fingerprint
    from learning.keypoints.detector import CHECKPOINT_NAME, KeypointDetector

    if name.lower() == "none":
        return None, "none"
    folder = run_folder(name, "keypoints", "none")
    return KeypointDetector.load(folder), fingerprint(folder / CHECKPOINT_NAME)


def run_folder(name: str, flag: str, other_names: str) -> Path:
    from learning.checkpoints import PRETRAINED

    if name.lower() == "pretrained":
        return PRETRAINED
    if not name or not (folder := Path(name).expanduser()).is_dir():
        raise InputError(
            f"No {flag} {name!r}. Give pretrained, {other_names}, or the folder of a training run."
        )
    return folder


if __name__ == "__main__":
    if (env := chosen_env()) == PRIMITIVES_ENV:
        run_command(EvaluateConfig, evaluate)
    else:
        scene: Any = scene_class(env)
        default = EvaluateControlConfig(env=env, scene=scene().for_testing())
        run_command(EvaluateControlConfig[scene], evaluate_control, default=default)
