"""`learning.evaluate` for the tasks whose actions are joint targets."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from assets.errors import InputError
from sim.control.run import ControlRunConfig, run_control
from sim.control.scenes import ControlScene
from sim.device import DeviceName
from sim.task.control import ControlPolicy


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


def load_control_policy(
    name: str,
    scene: ControlScene,
    device: DeviceName,
    threads: int | None,
    execute: int | None = None,
) -> tuple[ControlPolicy, str, str]:
    """The policy, what identifies it wherever its folder is, and what to call it."""
    if name.lower() == "heuristic":
        return scene.make_expert(demonstrating=False), "heuristic", "a scripted expert"
    if not name or not (folder := Path(name).expanduser()).is_dir():
        raise InputError(
            f"No policy {name!r}. Give heuristic, or the folder of a run of "
            "`python -m learning.train act` or `diffusion`."
        )
    # Imported here, so that --help is quick.
    from learning.checkpoints import fingerprint
    from learning.imitation.policy import CHECKPOINT_NAME, ChunkPolicy
    from learning.torch_device import start_torch

    if not (folder / CHECKPOINT_NAME).exists():
        raise InputError(
            f"There is no policy of joint targets in {folder}. Give the folder of a finished act "
            "or diffusion run. For one of value-maps, il or sac, leave out --env."
        )
    policy = ChunkPolicy.load(folder, start_torch(device, threads), execute)
    return policy, fingerprint(folder / CHECKPOINT_NAME), f"a learned policy ({name})"
