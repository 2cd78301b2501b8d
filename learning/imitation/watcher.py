"""What a chunk policy remembers of each episode. It needs no network, and so no torch."""

from collections import defaultdict
from dataclasses import dataclass, field

import numpy as np

from learning.imitation.blueprint import Blueprint
from sim.task.control import ControlTask, JointWorkcell


@dataclass(eq=False)
class _Episode:
    rng: np.random.Generator
    step: int = 0
    seen: dict[str, dict[int, np.ndarray]] = field(default_factory=lambda: defaultdict(dict))
    """What the next plans need, by key and step."""
    plan: np.ndarray = field(default_factory=lambda: np.zeros(0))


class Watcher:
    """Gathers the windows for a plan every `period` steps."""

    def __init__(self, blueprint: Blueprint) -> None:
        self.blueprint = blueprint
        self.period = self.blueprint.profile.execute * self.blueprint.stride
        self._looks = set(self.blueprint.picture_offsets % self.period)
        self._episodes: dict[int, _Episode] = {}

    def require_fit(self, task: ControlTask) -> None:
        shapes = {key: space.shape for key, space in task.observation_space.items()}
        self.blueprint.require_fit("the env", task.env_id, task.rate, task.names, shapes)

    def reset(self, cell: JointWorkcell, envs: np.ndarray, seeds: np.ndarray) -> None:
        self.require_fit(cell.task)
        for env, seed in zip(envs.tolist(), seeds, strict=True):
            self._episodes[env] = _Episode(np.random.default_rng(seed))

    def observe(self, cell: JointWorkcell, envs: np.ndarray) -> None:
        """Read and keep what the next plan needs of this step."""
        blueprint = self.blueprint
        if blueprint.sensed is not None:
            self._keep(envs, "channel", cell.read(envs, [blueprint.sensed])[blueprint.sensed])
        self._keep(envs, "state", cell.read(envs, ["state"])["state"])
        envs = envs[[self._episodes[env].step % self.period in self._looks for env in envs]]
        if len(envs):
            readings = cell.read(envs, [key for keys in blueprint.cameras.values() for key in keys])
            for camera in blueprint.cameras:
                self._keep(envs, camera, blueprint.picture(camera, readings))

    def windows(self, envs: list[int]) -> tuple[dict[str, np.ndarray], list[int]]:
        """The windows that end at the present step, and a seed for each."""
        blueprint, rows = self.blueprint, defaultdict(list)
        for episode in (self._episodes[env] for env in envs):
            for key, seen in episode.seen.items():
                pictured = key in blueprint.cameras
                offsets = blueprint.picture_offsets if pictured else blueprint.frame_offsets
                rows[key].append([seen[max(at, 0)] for at in episode.step + offsets])
            if heard := episode.seen.get("channel"):
                before = np.full(heard[episode.step].shape, np.nan, np.float32)
                steps = episode.step + blueprint.history_offsets
                rows["history"].append([heard.get(at, before) for at in steps])
        seeds = [int(self._episodes[env].rng.integers(2**63)) for env in envs]
        return {key: np.array(values) for key, values in rows.items()}, seeds

    def _keep(self, envs: np.ndarray, key: str, values: np.ndarray) -> None:
        oldest = min(self.blueprint.frame_offsets[0], self.blueprint.history_offsets[0])
        values = values.astype(np.float32) if values.ndim == 2 else values
        for env, value in zip(envs, values, strict=True):
            episode = self._episodes[env]
            kept = {at: old for at, old in episode.seen[key].items() if at >= episode.step + oldest}
            episode.seen[key] = kept | {episode.step: value}
