"""Measure a policy in simulation."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from assets.errors import require_at_least
from learning.loading import load_control_policy, load_detector, load_policy
from sim.control.run import ControlRunConfig, run_control
from sim.control.scenes import PRIMITIVES_ENV, ControlScene, chosen_env, scene_class
from sim.runs.command import run_command
from sim.scene_config import Split
from sim.table.run import EpisodeRunConfig, run_episodes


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


@dataclass(frozen=True, kw_only=True)
class EvaluateControlConfig[Scene: ControlScene](ControlRunConfig[Scene]):
    """Measure a policy on a simulated control task, and write a report. Repeat it to resume."""

    out: Path = Path("runs/evaluate")
    """The run folder."""
    policy: str = "heuristic"
    """heuristic, which is the scripted expert, or the folder of an act or diffusion run."""
    record: bool = False
    """Keep every observation and action, so that the episodes can be trained on."""
    execute: int | None = None
    """How many actions of each chunk a learned policy carries out. Default: as it was trained."""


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


def evaluate_control(config: EvaluateControlConfig) -> dict[str, Any]:
    """Run the episodes that `config.out` lacks, and return the summary."""
    policy, identity, description = load_control_policy(
        config.policy, config.scene, config.device, config.threads, config.execute
    )
    return run_control(
        config,
        policy,
        testing=True,
        record=config.record,
        subtitle=f"Simulated episodes of {description}",
        identity={"the policy": identity},
        may_differ=("policy",),
    )


if __name__ == "__main__":
    if (env := chosen_env()) == PRIMITIVES_ENV:
        run_command(EvaluateConfig, evaluate)
    else:
        scene: Any = scene_class(env)
        default = EvaluateControlConfig(env=env, scene=scene().for_testing())
        run_command(EvaluateControlConfig[scene], evaluate_control, default=default)
