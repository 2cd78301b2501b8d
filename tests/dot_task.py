"""A control task that takes no time to simulate: move to a dot that the camera shows."""

from dataclasses import dataclass

import numpy as np
from gymnasium import spaces

from sim.control.scenes import ControlScene
from sim.task.control import ControlTask

SIDE, SPEED = 32, 0.1
TASK = ControlTask(
    env_id="Dot-v0",
    rate=10.0,
    time_limit=4.0,
    names=("x", "y"),
    action_space=spaces.Box(-1.0, 1.0, (2,), np.float32),
    observation_space=spaces.Dict(
        state=spaces.Box(-1.0, 1.0, (2,), np.float32),
        pull=spaces.Box(-2.0, 2.0, (2,), np.float32),
        view=spaces.Box(0, 255, (SIDE, SIDE, 3), np.uint8),
    ),
    phases=("far", "near"),
)


class DotCell:
    task = TASK

    def __init__(self, num_envs):
        self.num_envs = num_envs
        self.places, self.dots = np.zeros((2, num_envs, 2), np.float32)

    def reset(self, envs, seeds, options):
        for env, seed in zip(envs, seeds, strict=True):
            rng = np.random.default_rng(seed)
            angle, radius = rng.uniform(0, 2 * np.pi), rng.uniform(0.5, 0.8)
            self.places[env], self.dots[env] = (
                0.0,
                radius * np.array([np.cos(angle), np.sin(angle)]),
            )

    def command(self, envs, actions):
        self.places[envs] += (actions - self.places[envs]).clip(-SPEED, SPEED)
        return self._distances(envs) < 0.12

    def read(self, envs, keys):
        readings = {"state": self.places[envs], "pull": self.dots[envs] - self.places[envs]}
        return {key: self.picture(envs) if key == "view" else readings[key] for key in keys}

    def labels(self, envs):
        return {"phase": (self._distances(envs) < 0.3).astype(np.int8)}

    def judge(self, envs):
        success = self._distances(envs) < 0.12
        failure = np.where(success, "", "missed").astype(object)
        return {
            "success": success,
            "failure": failure,
            "fault_cause": np.full(len(envs), "", object),
        }

    def picture(self, envs):
        grid = np.stack(np.meshgrid(*[np.linspace(-1, 1, SIDE)] * 2), axis=-1)
        spots = np.exp(-40 * ((grid - self.dots[envs, None, None]) ** 2).sum(axis=-1))
        return (255 * spots[..., None]).repeat(3, axis=-1).astype(np.uint8)

    def _distances(self, envs):
        return np.linalg.norm(self.dots[envs] - self.places[envs], axis=1)


class DotExpert:
    period = 1

    def reset(self, cell, envs, seeds):
        pass

    def act(self, cell, envs):
        return cell.places[envs] + 0.15 * (cell.dots[envs] - cell.places[envs])


@dataclass(frozen=True, kw_only=True)
class DotScene(ControlScene):
    def make_cell(self, num_envs, device, threads):
        return DotCell(num_envs or 8)

    def make_expert(self, *, demonstrating):
        return DotExpert()

    def device_name(self):
        return "cpu"
