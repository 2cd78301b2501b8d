"""Run policies on a real cell, or on its emulators."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import tyro

from assets.errors import InputError, require_at_least
from learning.trials.protocol import TrialProtocol
from sim.device import DeviceName
from sim.runs.command import run_command
from sim.task.primitives import PrimitivesName


@dataclass(frozen=True, kw_only=True)
class DeployConfig:
    """Run a policy on a cell, or two or more in matched trials. Repeat it to resume."""

    cell: str | None = None
    """Your cell file. With --emulate, also an example: table, table_control, air or peg."""
    policy: tuple[str, ...] = ("pretrained",)
    """pretrained, or the folder of a training run. Several make matched trials, whose baseline is
    the first. On an emulated control task, heuristic is the scripted expert."""
    episodes: int | None = None
    """How many of a single policy. Default: 10. Raising it later adds to the same run."""
    emulate: bool = False
    """Run the drivers against emulators of the devices, with the simulator behind them."""
    dry_run: bool = False
    """Draw the first plan over the camera's picture, and move nothing."""
    overlay: Path | None = None
    """A picture, or an earlier run with this seed, whose starts are laid over the live picture."""
    out: Path | None = None
    """The run folder. Default: runs/deploy, or runs/dry-run."""
    seed: int = 0
    """Decides the policies' random choices, and the emulated starts."""
    names: tuple[str, ...] = ()
    """What the report of trials calls the policies. Default: as they are given."""
    protocol: tyro.conf.OmitArgPrefixes[TrialProtocol] = field(default_factory=TrialProtocol)
    keypoints: str = "pretrained"
    """What finds the hanger on the table: pretrained, or the folder of a keypoints training run.
    With none, you put the hanger into the right gripper."""
    primitives: PrimitivesName = "improved"
    """Those that the policy was trained for."""
    retries: int = 0
    """How often in an episode a primitive is tried again when its tip is still in view."""
    execute: int | None = None
    """After how many actions an ACT or Diffusion Policy plans anew. Default: as it was trained."""
    latency: float = 0.0
    """With --emulate, how long each such plan takes in emulator time [s]."""
    device: DeviceName = "auto"
    """Where to compute. auto takes CUDA where there is one, and the CPU otherwise."""
    threads: int | None = None
    """CPU threads. Default: one for each core."""

    def __post_init__(self) -> None:
        require_at_least(self, episodes=1, seed=0, retries=0, execute=1, threads=1)
        if not self.policy or len(self.names) not in (0, len(self.policy)):
            raise InputError("Give at least one policy, and either no names or one for each.")
        if len(self.policy) > 1:
            self.protocol.schedule(self.names or self.policy)
            if self.episodes is not None or self.dry_run:
                raise InputError(
                    "--episodes and --dry-run are for one policy. Trials take --blocks and "
                    "--trials-per-block."
                )
        if not 0 <= self.latency <= 5 * self.emulate:
            raise InputError(f"latency needs --emulate, and is from 0 to 5 s; got {self.latency}.")


def deploy(config: DeployConfig) -> dict[str, Any]:
    """Play what `config.out` lacks, and return the summary."""
    from real.deploying.run import run_deployment  # Imported here, so that --help is quick.

    return run_deployment(config)


if __name__ == "__main__":
    run_command(DeployConfig, deploy)
