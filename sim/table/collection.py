"""Runs numbered episodes in batches, and turns each into a row of the episode store."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import asdict
from functools import partial
from itertools import batched, cycle, islice
from pathlib import Path

import numpy as np
from gymnasium.vector import AutoresetMode

from sim.cluster import Cluster, RemoteCells
from sim.device import DeviceName, start_device, thread_count
from sim.envs import make_workcell
from sim.experts import Policy
from sim.runs.episodes import fill_store
from sim.scene_config import SceneConfig
from sim.table.mesh_export import save_meshes
from sim.table.plan import EpisodePlan
from sim.task.insert_env import InsertVectorEnv
from sim.task.pick_up import Detector
from sim.task.playing import Row
from sim.task.store import EpisodeStore
from sim.wardrobe import Wardrobe

_SEEN = ("height", "masks", "collar")
_OUTCOMES = ("s1", "success", "hung", "fault", "fault_cause", "retries")
_FILMED_AT_ONCE = 8
"""Frames take 40 MB an episode."""


def default_batch(edge_length: float) -> int:
    """Enough episodes to keep the device busy, and few enough for its memory."""
    fewer = max(1.0, (0.02 / edge_length) ** 2)
    if start_device() == "cpu":
        return max(1, min(12 * thread_count(), int(192 / fewer)))
    return max(1, int((512 if start_device() == "cuda" else 128) / fewer))


class Collector:
    """Plays episodes of any plan of its wardrobe, up to `batch` at a time.

    With a `cluster`, `fill` has each of its workers play so many.
    """

    def __init__(
        self,
        wardrobe: Wardrobe,
        batch: int,
        keypoints: Detector | None = None,
        cluster: Cluster | None = None,
    ) -> None:
        self.cell = make_workcell(batch, wardrobe)
        rules = self.cell.config.rules(keypoints)
        self._env = InsertVectorEnv(self.cell, rules, autoreset_mode=AutoresetMode.DISABLED)
        self._remote: RemoteCells[Collector] | None = None
        if cluster is not None:
            make = partial(
                _collector_on, cluster.device, cluster.threads, self.cell.config, batch, keypoints
            )
            self._remote = cluster.host(make, batch)

    def fill(
        self,
        store: EpisodeStore,
        plan: EpisodePlan,
        policy: Policy,
        episodes: Iterable[int],
        *,
        label: str = "episodes",
        meshes: Path | None = None,
        edit: Callable[[list[Row]], None] | None = None,
    ) -> int:
        """Add those of `episodes` that the store lacks, after any `edit`, and count them."""

        def play(missing: list[int]) -> Iterator[list[Row]]:
            for rows in self._batches(plan, policy, missing, meshes):
                if edit is not None:
                    edit(rows)
                yield rows

        return fill_store(store, list(episodes), play, label)

    def _batches(
        self, plan: EpisodePlan, policy: Policy, episodes: list[int], meshes: Path | None
    ) -> Iterator[list[Row]]:
        if self._remote is None:
            batches = batched(episodes, self.cell.num_envs, strict=False)
            return (self.collect(plan, policy, some, meshes) for some in batches)
        numbering = plan.seed, plan.repeats, plan.branches  # A worker has its own wardrobe.

        def collect(theirs: Collector, some: Sequence[int]) -> list[Row]:
            return theirs.collect(
                EpisodePlan(theirs.cell.wardrobe, *numbering), policy, some, meshes
            )

        return self._remote.play(collect, episodes)

    def collect(
        self, plan: EpisodePlan, policy: Policy, episodes: Sequence[int], meshes: Path | None = None
    ) -> list[Row]:
        """One row for each episode; episode `i` of the list runs in env `i`.

        Of a primitive that was tried again, a row has the last try.
        """
        rows = [plan.labels(episode) for episode in episodes]
        generators = [np.random.default_rng([row["seed"], 3, row["branch"]]) for row in rows]
        observations, running = self._reset(rows), np.arange(len(rows))
        steps = {key: np.stack([observations[key][running]] * 2, axis=1) for key in _SEEN}
        steps["actions"] = np.full((len(rows), 2, 4), np.nan, np.float32)
        steps["coverage"] = np.zeros((len(rows), 2), np.float32)
        while len(running):
            seen = {key: values[running] for key, values in observations.items()}
            actions = np.zeros((self.cell.num_envs, 4), np.float32)
            actions[running] = policy(
                self.cell, seen, running, [generators[env] for env in running]
            )
            observations, _, terminated, _, info = self._env.step(actions)
            steps["actions"][running, seen["stage"]] = actions[running]
            steps["coverage"][running, seen["stage"]] = info["coverage"][running]
            first = running[seen["stage"] == 0]
            steps["actions"][first, 1], steps["coverage"][first, 1] = np.nan, 0.0
            for key in _SEEN:
                steps[key][running, seen["stage"]] = seen[key]
                steps[key][first, 1] = observations[key][first]
            for env in running[terminated[running]]:
                rows[env] |= {key: info[key][env] for key in _OUTCOMES}
            running = running[~terminated[running]]

        for env, row in enumerate(rows):
            row |= self._describe(env) | {key: values[env] for key, values in steps.items()}
            if meshes is not None:
                save_meshes(self.cell, env, meshes / str(row["episode"]))
        return rows

    def film(
        self, plan: EpisodePlan, policy: Policy, episodes: Sequence[int]
    ) -> Iterator[tuple[Row, list[np.ndarray]]]:
        """Play episodes, and yield the row of each with its frames."""
        frames: dict[int, list[np.ndarray]] = defaultdict(list)

        def record(envs: np.ndarray) -> None:
            for env, frame in zip(envs, self.cell.picture(envs), strict=True):
                frames[env].append(frame)

        self.cell.watch = record
        try:
            for some in batched(episodes, min(self.cell.num_envs, _FILMED_AT_ONCE), strict=False):
                for env, row in enumerate(self.collect(plan, policy, some)):
                    yield row, frames.pop(env, [])
        finally:
            self.cell.watch = None

    def _reset(self, rows: Sequence[Row]) -> dict[str, np.ndarray]:
        padded = list(islice(cycle(rows), self.cell.num_envs))
        options = {
            "garment": [row["garment_number"] for row in padded],
            "reset_mask": np.arange(len(padded)) < len(rows),
        }
        return self._env.reset(seed=[row["seed"] for row in padded], options=options)[0]

    def _describe(self, env: int) -> Row:
        setup = self.cell.setups[env]
        return {
            "garment": setup.garment.name,
            "hanger": setup.hanger.name,
            **asdict(setup.fabric),
            **{f"{name}_friction": value for name, value in asdict(setup.friction).items()},
            "primitives": self.cell.config.primitives,
            "simulator": self.cell.version,
        }


def _collector_on(
    device: DeviceName, threads: int, scene: SceneConfig, batch: int, keypoints: Detector | None
) -> Collector:
    start_device(device, threads)
    return Collector(Wardrobe(scene), batch, keypoints)
