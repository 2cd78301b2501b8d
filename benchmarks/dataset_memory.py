"""Measure the memory and speed of the episode store and its commands, at two sizes."""

import shutil
import sys
import time
from collections import deque
from concurrent.futures import ProcessPoolExecutor
from contextlib import redirect_stdout
from dataclasses import dataclass
from itertools import chain, islice, repeat
from pathlib import Path
from typing import Any, Literal

import tyro

from assets.errors import require_at_least
from benchmarks.memory import peak_megabytes
from sim.runs.command import run_command
from sim.runs.folder import RunFolder
from sim.runs.report import Table

type Job = Literal["read", "inspect", "filter", "merge", "characterise", "export", "import"]


@dataclass(frozen=True, kw_only=True)
class DatasetMemoryConfig:
    """Repeat a dataset's episodes to one size and to ten times that, and run jobs on each."""

    dataset: tyro.conf.Positional[str]
    """A run folder with episodes."""
    episodes: int = 100
    """The smaller size."""
    jobs: tuple[Job, ...] = ("read", "inspect", "filter", "merge")
    """What follows appending. import needs export before it, and merge needs filter."""
    out: Path = Path("runs/dataset-memory")
    """The run folder. A later measurement replaces its results."""
    seed: int = 0
    """Has no effect, as nothing is drawn at random."""

    def __post_init__(self) -> None:
        require_at_least(self, episodes=1)


def measure(config: DatasetMemoryConfig) -> dict[str, Any]:
    summary: dict[str, Any] = {job: {} for job in ("append", *config.jobs)}
    with RunFolder.open(config.out, config, may_differ=tuple(vars(config))) as run:
        scratch = run.path / "scratch"
        for count in (config.episodes, 10 * config.episodes):
            shutil.rmtree(scratch, ignore_errors=True)
            for job, sizes in summary.items():
                # A peak never falls, so each job has a new process.
                with ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:
                    sizes[count] = pool.submit(_cost, job, config.dataset, count, scratch).result()
        shutil.rmtree(scratch)
        rows = [
            (job, count, *cost.values())
            for job, sizes in summary.items()
            for count, cost in sizes.items()
        ]
        run.write_summary(summary)
        columns = ("Job", "Episodes", "Peak memory [MB]", "CPU time [s]")
        run.write_report("Datasets", [Table("With start-up", columns, rows)])
    for job, episodes, megabytes, seconds in rows:
        print(f"{job}: {episodes} episodes, {megabytes:.0f} MB, {seconds:.1f} s")
    return summary


def _cost(job: str, dataset: str, count: int, scratch: Path) -> dict[str, float]:
    with redirect_stdout(sys.stderr):
        _do(job, dataset, count, scratch)
    return {"megabytes": peak_megabytes(), "seconds": time.process_time()}


def _do(job: str, dataset: str, count: int, scratch: Path) -> None:
    from learning.characterise.__main__ import CharacteriseConfig, characterise
    from learning.dataset import config
    from learning.dataset.__main__ import main
    from learning.dataset.writing import append_in_shards
    from sim.task.store import EpisodeStore

    store, out = str(scratch / "append"), scratch / job
    match job:
        case "append":
            rows = chain.from_iterable(each.rows() for each in repeat(EpisodeStore.find(dataset)))
            numbered = (row | {"episode": at} for at, row in enumerate(islice(rows, count)))
            append_in_shards(EpisodeStore(store), numbered)
        case "read":
            deque(EpisodeStore(store).rows(), maxlen=0)
        case "inspect":
            main(config.InspectConfig(dataset=store, out=out, verify=True))
        case "filter":
            main(config.FilterConfig(dataset=store, out=out))
        case "merge":
            main(config.MergeConfig(datasets=(store, str(scratch / "filter")), out=out))
        case "characterise":
            characterise(CharacteriseConfig(datasets=(store,), out=out))
        case "export":
            main(config.ExportConfig(dataset=store, out=out))
        case "import":
            main(config.ImportConfig(dataset=scratch / "export", out=out))


if __name__ == "__main__":
    run_command(DatasetMemoryConfig, measure)
