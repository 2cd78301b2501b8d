"""Plays episodes on the workers of a Ray cluster. They return rows, and one process stores them."""

import logging
import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from itertools import batched
from pathlib import Path
from typing import Any

from assets.errors import InputError
from sim.device import DeviceName, stop_device, usable_cores
from sim.ray_connection import connect
from sim.runs.processes import is_leader

type Row = dict[str, Any]

_SECONDS_TO_LEAVE = 30.0
_DEATHS_PER_WORKER = 3
"""A run stops when so many have died with no batch finished in between."""


class Cluster:
    """One worker for each GPU on `cuda`, and otherwise one for every `threads` cores."""

    def __init__(self, ray: Any, device: DeviceName, threads: int) -> None:
        self._ray, self.device, self.threads = ray, device, threads
        nodes = [node["Resources"] for node in ray.nodes() if node["Alive"]]
        resource, each = ("GPU", 1) if device == "cuda" else ("CPU", threads)
        self.size = sum(int(node.get(resource, 0)) // each for node in nodes)
        if not self.size:
            raise InputError(
                f"No machine of the Ray cluster has {each} {resource}. Lower --threads, choose "
                "another --device, or add machines."
            )
        self._actor = ray.remote(**{"num_cpus": 0, f"num_{resource.lower()}s": each})(_Worker)
        self._idle: list[Any] = []
        self._starting: dict[Any, Any] = {}

    def host[Cell](self, make_cell: Callable[[], Cell], batch: int) -> RemoteCells[Cell]:
        """Each worker calls `make_cell` once, and keeps the cell for `batch` episodes at a time."""
        return RemoteCells(self, self._put(make_cell), batch)

    def close(self) -> None:
        leaving = [worker.leave.remote() for worker in self._idle]
        self._ray.wait(leaving, num_returns=len(leaving), timeout=_SECONDS_TO_LEAVE)
        for worker in (*self._idle, *self._starting.values()):
            self._ray.kill(worker)

    def _put(self, function: Callable[..., Any]) -> Any:
        # As bytes, so that the worker decides when to import what it needs.
        return self._ray.put(self._ray.cloudpickle.dumps(function))

    def _map(self, cell: Any, play: Callable[..., Any], batches: Iterable[Any]) -> Iterator[Any]:
        """Each batch's rows exactly once, as they come. A dead worker's batch goes to another."""
        ray, waiting, deaths = self._ray, deque(batches), 0
        lost = (ray.exceptions.RayActorError, ray.exceptions.OutOfMemoryError)
        shared, playing = self._put(play), dict[Any, Any]()
        while waiting or playing:
            # A worker gets a batch only once it runs: there may never be room for it again.
            while len(self._idle) + len(self._starting) + len(playing) < self.size:
                worker = self._actor.remote()
                self._starting[worker.enter.remote(Path.cwd())] = worker
            while waiting and self._idle:
                worker, batch = self._idle.pop(), waiting.popleft()
                playing[worker.play.remote(cell.hex(), cell, shared, batch)] = worker, batch
            (task,), _ = ray.wait([*playing, *self._starting])
            worker, batch = playing.pop(task, None) or (self._starting.pop(task), None)
            try:
                rows = ray.get(task)
            except (*lost, ray.exceptions.ObjectLostError) as error:
                ray.kill(worker)
                if (deaths := deaths + 1) > _DEATHS_PER_WORKER * self.size:
                    raise InputError(
                        "Workers keep dying. Lower --batch if memory is short, check that every "
                        f"machine has this release installed, and repeat the command. {error}"
                    ) from error
                logging.getLogger(__name__).warning("A worker died, and is being replaced.")
                waiting.extendleft([batch] if batch else [])
                continue
            except ray.exceptions.RayTaskError as error:
                raise error.cause from error
            self._idle.append(worker)
            if batch:
                deaths = 0
                yield rows


@dataclass(frozen=True)
class RemoteCells[Cell]:
    """The same cell in every worker of a cluster."""

    cluster: Cluster
    _recipe: Any
    batch: int

    def play[Episode](
        self, play: Callable[[Cell, Sequence[Episode]], Iterable[Row]], episodes: Sequence[Episode]
    ) -> Iterator[list[Row]]:
        """The rows of `play(cell, some episodes)`, a batch at a time and in no fixed order."""
        size = min(self.batch, -(-len(episodes) // self.cluster.size))
        return self.cluster._map(self._recipe, play, batched(episodes, size, strict=False))


@contextmanager
def open_cluster(address: str | None, device: Any, threads: int | None) -> Iterator[Cluster | None]:
    """Workers that compute as this process does, or None with no `address`.

    Under torchrun, only the first process plays episodes, so only it gets any.
    """
    if address is None or not is_leader():
        yield None
        return
    threads = threads or usable_cores()
    cores = max(threads, usable_cores())
    with connect(address, cores) as ray, closing(Cluster(ray, device, threads)) as cluster:
        yield cluster


class _Worker:
    def __init__(self) -> None:
        self._cells: dict[str, Any] = {}

    def enter(self, folder: Path) -> None:
        """Relative paths mean what they do in the command, on a machine that shares its folder."""
        if folder.is_dir():
            os.chdir(folder)

    def leave(self) -> None:
        stop_device()

    def play(self, name: str, recipe: bytes, play: bytes, episodes: Sequence[Any]) -> list[Row]:
        from ray.cloudpickle import loads

        # The cell comes first, as it starts the device for which kernels are laid out on import.
        if name not in self._cells:
            self._cells[name] = loads(recipe)()
        return list(loads(play)(self._cells[name], episodes))
