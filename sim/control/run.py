"""What the commands that play a control task share: their settings, and the run itself."""

import time
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import batched
from typing import TYPE_CHECKING, Any

import numpy as np
import tyro

from assets.errors import require_at_least
from sim.cluster import RemoteCells, open_cluster
from sim.control.scenes import ControlScene
from sim.runs.episodes import MAY_DIFFER, RunConfig, fill_store
from sim.task.control import ControlPolicy, JointWorkcell, require_fit
from sim.task.playing import Row, Start, play

if TYPE_CHECKING:
    from sim.runs.examples import Film
    from sim.task.store import EpisodeStore

_MAY_DIFFER = (*MAY_DIFFER, "episodes", "scene.start_cache", "scene.garment_dir", "scene.hanger")
_EPISODES_PER_SHARD = 8
_SECONDS_PER_FRAME = 0.2


@dataclass(frozen=True, kw_only=True)
class ControlRunConfig[Scene: ControlScene](RunConfig):
    env: str
    """The task."""
    scene: tyro.conf.OmitArgPrefixes[Scene]
    episodes: int = 100
    """How many. Raising it later adds to the same run."""
    animations: int = 2
    """How many successes, and how many failures, the report shows."""

    def __post_init__(self) -> None:
        super().__post_init__()
        require_at_least(self, episodes=1)


def fill(
    store: EpisodeStore,
    cell: JointWorkcell,
    policy: ControlPolicy,
    starts: Sequence[Start],
    *,
    record: bool = False,
    label: str = "episodes",
    time_limit: float | None = None,
    remote: RemoteCells[JointWorkcell] | None = None,
) -> int:
    """Play those of `starts` that the store lacks into it, in any `remote` cells; count them."""
    numbered = {start.episode: start for start in starts}
    # A store that was begun without the column goes on without it.
    versioned = not store.finished_episodes() or "simulator" in store.layout()

    def play_in(cell: JointWorkcell, some: Sequence[Start]) -> Iterator[Row]:
        origin = {"simulator": cell.version} if versioned and hasattr(cell, "version") else {}
        rows = play(cell, policy, some, record=record, time_limit=time_limit)
        return (row | origin for row in rows)

    def shards(missing: list[int]) -> Iterator[Sequence[Row]]:
        some = [numbered[episode] for episode in missing]
        if remote is None:
            return batched(play_in(cell, some), _EPISODES_PER_SHARD, strict=False)
        return remote.play(play_in, some)

    return fill_store(store, list(numbered), shards, label)


def run_control(
    config: ControlRunConfig,
    policy: ControlPolicy,
    *,
    testing: bool,
    record: bool,
    subtitle: str,
    identity: Mapping[str, Any] | None = None,
    may_differ: Collection[str] = (),
) -> dict[str, Any]:
    """Play the episodes that `config.out` lacks, and summarise."""
    # Imported here, so that --help is quick.
    from sim.runs.examples import film_examples
    from sim.runs.folder import RunFolder
    from sim.runs.outcomes import report_episodes, speed_of, summarise
    from sim.task.store import EpisodeStore

    scene: ControlScene = config.scene
    batch = config.batch and min(config.batch, config.episodes)
    cell = scene.make_cell(batch, config.device, config.threads)
    require_fit(policy, cell.task)
    starts = scene.starts(config.seed, config.episodes, testing=testing)
    identity = {**scene.fingerprints(), **(identity or {})}
    may_differ = (*_MAY_DIFFER, *may_differ)
    with (
        open_cluster(config.ray, scene.device_name(), config.threads) as cluster,
        RunFolder.open(config.out, config, may_differ=may_differ, identity=identity) as run,
    ):
        remote = None
        if cluster is not None:
            # A copy of the scene has none of what this one has cached.
            make = partial(replace(scene).make_cell, cell.num_envs, cluster.device, cluster.threads)
            remote = cluster.host(make, cell.num_envs)
        store, started = EpisodeStore(run.path / "episodes"), time.perf_counter()
        made = fill(store, cell, policy, starts, record=record, remote=remote)
        speed = speed_of(run, made, time.perf_counter() - started, device=scene.device_name())

        outcomes = {key: values[: len(starts)] for key, values in store.scalars().items()}
        summary = summarise(outcomes) | speed
        run.write_summary(summary)
        film, folder = partial(_film, cell, policy, starts), run.path / "animations"
        version = getattr(cell, "version", None)
        examples = film_examples(film, outcomes, version, config.animations, folder)
        report_episodes(run, config.env, outcomes, summary, examples, subtitle=subtitle)
    return summary


def _film(
    cell: JointWorkcell, policy: ControlPolicy, starts: Sequence[Start], episodes: list[int]
) -> Iterator[Film]:
    stride, frames = max(1, round(cell.task.rate * _SECONDS_PER_FRAME)), defaultdict(list)

    def record(envs: np.ndarray, playing: list[Start], steps: np.ndarray) -> None:
        if len(due := np.flatnonzero(steps % stride == 0)):
            for at, frame in zip(due, cell.picture(envs[due]), strict=True):
                frames[playing[at].episode].append(frame)

    wanted = [start for start in starts if start.episode in episodes]
    for row in play(cell, policy, wanted, watch=record):
        yield row, frames.pop(row["episode"])
