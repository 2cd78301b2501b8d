"""What the runs of every task share: their settings, and how their stores are filled."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from assets.errors import require_at_least
from sim.device import DeviceName
from sim.runs.processes import is_leader, wait_for_all
from sim.runs.progress import show_progress

if TYPE_CHECKING:
    from sim.task.store import EpisodeStore

MAY_DIFFER = ("animations", "device", "threads", "batch", "ray")
"""The fields of `RunConfig` that change no episode."""


@dataclass(frozen=True, kw_only=True)
class RunConfig:
    out: Path
    """The run folder."""
    seed: int = 0
    """Decides the start states, the materials and the policy's random choices."""
    animations: int = 3
    """How many successes, and how many failures, the report shows."""
    device: DeviceName = "auto"
    """Where to compute. auto takes CUDA where there is one, and the CPU otherwise."""
    threads: int | None = None
    """CPU threads. Default: one for each core."""
    batch: int | None = None
    """Episodes simulated at once. Default: what suits the device."""
    ray: str | None = None
    """Play the episodes on a Ray cluster: local, auto or HOST:PORT. It gets a worker for each GPU,
    or for every --threads cores."""

    def __post_init__(self) -> None:
        require_at_least(self, seed=0, animations=0, batch=1)


def fill_store(
    store: EpisodeStore,
    episodes: Sequence[int],
    play: Callable[[list[int]], Iterable[Sequence[dict[str, Any]]]],
    label: str,
) -> int:
    """Commit each batch of rows that `play` gives for the missing `episodes`, and count those."""
    missing: list[int] = []
    if is_leader():
        finished = store.finished_episodes()
        missing = [episode for episode in episodes if episode not in finished]
    if missing:
        with show_progress(label, len(episodes), done=len(episodes) - len(missing)) as advance:
            for rows in play(missing):
                store.append(rows)
                advance(len(rows))
    wait_for_all()
    return len(missing)
