"""Record demonstrations with a Gello or an SO-101 leader."""

from dataclasses import dataclass
from pathlib import Path

from assets.errors import require_at_least
from sim.device import DeviceName
from sim.runs.command import run_command


@dataclass(frozen=True, kw_only=True)
class TeleopConfig:
    """Record demonstrations with a Gello or an SO-101 leader.

    During an episode, k keeps it, f keeps it as failed, r redoes it, and s drops it and stops.
    """

    cell: str | None = None
    """The cell file. With --emulate also an example: air, or by default peg."""
    episodes: int = 50
    """How many are kept. Raising it later adds to the same run."""
    simulate: bool = False
    """Let the leader drive the simulated cell. No other device is connected."""
    emulate: bool = False
    """Run every device on an emulator. Unless with --simulate, the scripted expert holds the
    leader, and every episode is kept."""
    picture_scale: int | None = None
    """Recorded pictures have this many times the task's default size. Default: 5 from real
    cameras, and otherwise 1."""
    time_limit: float | None = None
    """Of an episode [s]. Default: the task's."""
    out: Path = Path("runs/teleop")
    """The run folder, which is a dataset for learning.train."""
    seed: int = 0
    """Decides the simulated start states."""
    device: DeviceName = "auto"
    """Where the simulator computes."""
    threads: int | None = None
    """Its CPU threads. Default: one for each core."""

    def __post_init__(self) -> None:
        require_at_least(self, episodes=1, seed=0, picture_scale=1, time_limit=1)


def teleop(config: TeleopConfig) -> None:
    from real.teleoperation.recording import record  # Here, so that --help is quick.

    record(config)


if __name__ == "__main__":
    run_command(TeleopConfig, teleop)
