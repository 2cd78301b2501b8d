"""Adds the episodes that a store lacks, wherever they are played."""

from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Any

from sim.runs.processes import is_leader, wait_for_all
from sim.runs.progress import show_progress

if TYPE_CHECKING:
    from sim.task.store import EpisodeStore


def fill_store(
    store: "EpisodeStore",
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
