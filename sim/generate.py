"""Simulate a task with its scripted expert, and write a dataset and a report."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from assets.errors import InputError, require_at_least
from sim.control.run import ControlRunConfig, run_control
from sim.control.scenes import PRIMITIVES_ENV, ControlScene, chosen_env, scene_class
from sim.runs.command import run_command
from sim.scene_config import Split
from sim.table.run import EpisodeRunConfig, run_episodes


@dataclass(frozen=True, kw_only=True)
class GenerateConfig(EpisodeRunConfig):
    """Simulate hanger insertions, and write a dataset and a report. Repeat it to resume."""

    out: Path = Path("runs/generate")
    """The run folder."""
    split: Split = "all"
    """Which of the procedural garments to use."""
    episodes_per_garment: int = 1
    """Start states for each garment."""
    branches: int = 1
    """Episodes from each start state, each with its own actions."""
    policy: Literal["heuristic", "fixed", "random"] = "heuristic"
    """The scripted expert, which reads the mesh; always the same points; or random ones."""
    mistakes: float = 0.25
    """How often the heuristic gets a point wrong on purpose, so that the data has failures."""

    def __post_init__(self) -> None:
        super().__post_init__()
        require_at_least(self, episodes_per_garment=1, branches=1)
        if not 0.0 <= self.mistakes <= 1.0:
            raise InputError(f"mistakes is a probability from 0 to 1, got {self.mistakes}.")


def generate(config: GenerateConfig) -> dict[str, Any]:
    """Run the episodes that `config.out` lacks, and return the summary."""
    # Imported here, so that --help is quick.
    from sim.experts import scripted_policy
    from sim.table.plan import EpisodePlan
    from sim.wardrobe import Wardrobe

    plan = EpisodePlan(Wardrobe(config), config.seed, config.episodes_per_garment, config.branches)
    policy = scripted_policy(config.policy, config.mistakes)
    subtitle = f"Simulated episodes of a scripted policy ({config.policy})"
    return run_episodes(config, plan, policy, count=len(plan), subtitle=subtitle)


@dataclass(frozen=True, kw_only=True)
class DemonstrateConfig[Scene: ControlScene](ControlRunConfig[Scene]):
    """Record the scripted expert's demonstrations of a control task. Repeat it to resume."""

    out: Path = Path("runs/demonstrations")
    """The run folder."""


def demonstrate(config: DemonstrateConfig) -> dict[str, Any]:
    """Record the episodes that `config.out` lacks, failed ones too, and return the summary."""
    subtitle = "Simulated demonstrations of a scripted expert"
    expert = config.scene.make_expert(demonstrating=True)
    return run_control(config, expert, testing=False, record=True, subtitle=subtitle)


if __name__ == "__main__":
    if (env := chosen_env()) == PRIMITIVES_ENV:
        run_command(GenerateConfig, generate)
    else:
        scene: Any = scene_class(env)
        default = DemonstrateConfig(env=env, scene=scene())
        run_command(DemonstrateConfig[scene], demonstrate, default=default)
