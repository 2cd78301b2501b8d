"""Runs numbered episodes in batches, and turns each into a row of the episode store."""

import json
import os
import zlib
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode

from assets.errors import InputError
from sim.device import start_device, thread_count
from sim.envs import make_workcell
from sim.experts import heuristic_actions, random_actions
from sim.labels import to_world
from sim.task.atomic import write_atomically
from sim.task.insert_env import InsertVectorEnv
from sim.wardrobe import Wardrobe

_VALIDATION_EVERY = 10
_MOST_EPISODES = 20_000_000
_TICKS_PER_FRAME = 8


def default_batch(edge_length: float) -> int:
    """Enough episodes to keep the device busy, and few enough for its memory."""
    fewer = max(1.0, (0.02 / edge_length) ** 2)
    if start_device() == "cpu":
        return max(1, min(12 * thread_count(), int(192 / fewer)))
    return max(1, int((512 if start_device() == "cuda" else 128) / fewer))


@dataclass(frozen=True, eq=False)
class EpisodePlan:
    """Numbers the episodes: branches of a start state first, then garments, then repeats."""

    wardrobe: Wardrobe
    seed: int
    repeats: int = 1
    branches: int = 1

    def __post_init__(self) -> None:
        if (episodes := len(self.wardrobe) * self.repeats * self.branches) > _MOST_EPISODES:
            raise InputError(
                f"A run has at most {_MOST_EPISODES:,} episodes, not {episodes:,}. "
                "Make several runs with different seeds."
            )

    def __len__(self) -> int:
        return len(self.wardrobe) * self.repeats * self.branches

    def garment(self, episode: int) -> int:
        return episode // self.branches % len(self.wardrobe)

    def state_seed(self, episode: int) -> int:
        """It depends on the garment's name, and so not on which others there are."""
        name = zlib.crc32(os.fsencode(self.wardrobe.name(self.garment(episode))))
        repeat = episode // self.branches // len(self.wardrobe)
        return int(np.random.default_rng([self.seed, name, repeat]).integers(2**63))

    def labels(self, episode: int) -> dict[str, Any]:
        seed, split = self.state_seed(episode), self.wardrobe.split(self.garment(episode))
        return {
            "episode": episode,
            "state": episode // self.branches,
            "branch": episode % self.branches,
            "seed": seed,
            "garment_number": self.garment(episode),
            "split": split,
            # Decided by the start state, so that its branches stay together.
            "validation": split == "train" and seed % _VALIDATION_EVERY == 0,
        }


class Collector:
    """Plays the episodes of a plan with a scripted policy, up to `batch` at a time."""

    def __init__(
        self, plan: EpisodePlan, batch: int, policy: str = "heuristic", mistakes: float = 0.0
    ) -> None:
        self.cell = make_workcell(batch, plan.wardrobe)
        self._env = InsertVectorEnv(self.cell, autoreset_mode=AutoresetMode.DISABLED)
        self._plan, self._policy, self._mistakes = plan, policy, mistakes

    def collect(self, episodes: Sequence[int], meshes: Path | None = None) -> list[dict[str, Any]]:
        """One row for each episode; episode `i` of the list runs in env `i`."""
        rows = [self._plan.labels(episode) for episode in episodes]
        generators = [np.random.default_rng([row["seed"], 3, row["branch"]]) for row in rows]
        observations = [self._reset(episodes)]
        actions = np.full((2, self.cell.num_envs, 4), np.nan, np.float32)
        running, infos = np.arange(len(episodes)), []
        for stage in range(2):
            if len(running):
                actions[stage, running] = self._act(
                    stage, running, [generators[env] for env in running]
                )
            observation, _, terminated, _, info = self._env.step(np.nan_to_num(actions[stage]))
            observations.append(observation)
            infos.append(info)
            running = running[~terminated[running]]

        for env, row in enumerate(rows):
            setup, last = self.cell.setups[env], infos[int(infos[0]["s1"][env])]
            row |= {"garment": setup.garment.name, "hanger": setup.hanger.name} | asdict(
                setup.fabric
            )
            row |= {f"{name}_friction": value for name, value in asdict(setup.friction).items()}
            row |= {
                key: last[key][env] for key in ("s1", "success", "hung", "fault", "fault_cause")
            }
            row["coverage"] = np.array([info["coverage"][env] for info in infos], np.float32)
            row["simulator"] = self.cell.version
            row["actions"] = actions[:, env]
            for key in ("height", "masks"):
                row[key] = np.stack([observation[key][env] for observation in observations[:2]])
            if meshes is not None:
                self._save_meshes(env, meshes / str(row["episode"]))
        return rows

    def film(self, episodes: Sequence[int], actions: np.ndarray) -> list[list[np.ndarray]]:
        """Play stored episodes again, with their `actions` (n, 2, 4), and return their frames."""
        self._reset(episodes)
        films: list[list[np.ndarray]] = [[] for _ in episodes]

        def record(envs: np.ndarray) -> None:
            for env, frame in zip(envs, self.cell.picture(envs), strict=True):
                films[env].append(frame)

        record(np.arange(len(episodes)))
        self.cell.simulator.watch = (_TICKS_PER_FRAME, record)
        for stage in range(2):
            self._env.step(np.resize(np.nan_to_num(actions[:, stage]), (self.cell.num_envs, 4)))
        self.cell.simulator.watch = None
        return films

    def _reset(self, episodes: Sequence[int]) -> dict[str, np.ndarray]:
        padded = np.resize(episodes, self.cell.num_envs).tolist()
        options = {
            "garment": [self._plan.garment(episode) for episode in padded],
            "reset_mask": np.arange(len(padded)) < len(episodes),
        }
        return self._env.reset(
            seed=[self._plan.state_seed(each) for each in padded], options=options
        )[0]

    def _act(
        self, stage: int, envs: np.ndarray, generators: list[np.random.Generator]
    ) -> np.ndarray:
        if self._policy == "random":
            return random_actions(stage, generators)
        return heuristic_actions(self.cell, envs, stage, generators, self._mistakes)

    def _save_meshes(self, env: int, folder: Path) -> None:
        from trimesh import Trimesh

        garment, hanger = self.cell.setups[env].garment, self.cell.hanger(env)
        pose = self.cell.hanger_poses(np.array([env]))[0]
        surfaces = {
            "rest": (garment.vertices, garment.faces),
            "garment": (self.cell.simulator.positions(env), garment.faces),
            "hanger": (to_world(hanger.vertices, pose), hanger.faces),
        }
        texts = {
            f"{name}.obj": str(
                Trimesh(*surface, process=False).export(file_type="obj", header=None)
            )
            for name, surface in surfaces.items()
        }
        left, right = to_world(hanger.tips, pose).tolist()
        texts["tips.json"] = json.dumps({"left": left, "right": right})
        folder.mkdir(parents=True, exist_ok=True)
        for name, text in texts.items():
            with write_atomically(folder / name) as file:
                file.write(text.encode())
