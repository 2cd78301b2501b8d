"""A ready cell for a new cloth task: one free hand, fixed capsules and a camera."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Sequence
from typing import ClassVar

import numpy as np
from gymnasium import spaces

from assets.errors import InputError
from sim.device import DeviceName, start_device, thread_count
from sim.physics.world import World
from sim.shapes import CLOTH_COLOUR, Shapes, cloth_shapes, finger_capsules
from sim.task.arm_pair import placed
from sim.task.camera import Camera
from sim.task.control import ControlTask, Options, Readings

RATE = 10.0
HAND_SPEED = 0.6
"""The fastest that the hand moves [m/s]."""

_LOWEST, _HIGHEST = np.array([[-1.0, -1.0, 0.006, 0.0], [1.0, 1.0, 1.5, 1.0]], np.float32)
_SPECTATOR_SCALE = 5


class ClothCell(ABC):
    """A `JointWorkcell` whose state and action are the hand's x, y and z [m] and its closure.

    The hand takes the cloth round it when the closure rises past 0.5. A task sets `env_id`,
    `time_limit` and `camera`, and says how an episode starts and ends.
    """

    env_id: ClassVar[str]
    time_limit: ClassVar[float]
    """[s]"""
    camera: ClassVar[Camera]
    """Gives the colour observation `view`."""
    air_drag: ClassVar[float] = 2.0
    """The rate at which the air slows the cloth [1/s]."""

    def __init__(
        self, num_envs: int | None, device: DeviceName = "auto", threads: int | None = None
    ) -> None:
        on_cpu = start_device(device, threads) == "cpu"
        # Their kernels are laid out for the started device.
        from sim.mirror import SOLVER_VERSION, SceneMirror
        from sim.physics.simulator import Simulator

        self.num_envs = num_envs or (8 * thread_count() if on_cpu else 256)
        self.simulator, self.version = Simulator(self.num_envs), SOLVER_VERSION
        self.worlds: dict[int, World] = {}
        """What each env's episode started from."""
        self.closed = np.zeros(self.num_envs, bool)
        width, height = self.camera.size
        self.task = ControlTask(
            env_id=self.env_id,
            rate=RATE,
            time_limit=self.time_limit,
            names=("x", "y", "z", "gripper"),
            action_space=spaces.Box(_LOWEST, _HIGHEST),
            observation_space=spaces.Dict(
                state=spaces.Box(_LOWEST, _HIGHEST),
                view=spaces.Box(0, 255, (height, width, 3), np.uint8),
            ),
        )
        self._mirror = SceneMirror(self.simulator)

    @abstractmethod
    def start(self, rng: np.random.Generator) -> World:
        """An episode's world. The first of its hands is the one that moves, and its body stays."""

    @abstractmethod
    def succeeded(self, env: int) -> bool:
        """Asked after every step. The episode ends when it is true."""

    def reset(self, envs: np.ndarray, seeds: np.ndarray, options: Sequence[Options]) -> None:
        if unknown := [name for each in options for name in each]:
            raise InputError(f"{self.env_id} has no reset option {unknown[0]!r}. Leave it out.")
        for env, seed in zip(envs.tolist(), seeds, strict=True):
            self.worlds[env] = self.start(np.random.default_rng(seed))
            self.simulator.load(env, self.worlds[env])
        self.closed[envs] = False
        self._mirror.show_cloth(envs, {env: each.mesh.faces for env, each in self.worlds.items()})

    def command(self, envs: np.ndarray, actions: np.ndarray) -> np.ndarray:
        hands, grasp = self.simulator.hand_positions(envs), np.zeros((len(envs), 2))
        travel = actions[:, :3] - hands[:, 0]
        distances = np.linalg.norm(travel, axis=1, keepdims=True)
        hands[:, 0] += travel / np.maximum(distances * RATE / HAND_SPEED, 1.0)
        grasp[:, 0] = (actions[:, 3] > 0.5).astype(int) - self.closed[envs]
        self.closed[envs] = actions[:, 3] > 0.5
        bodies = [self.worlds[env].body for env in envs]
        poses = np.array([np.eye(4) if body is None else body.X_world_body for body in bodies])
        self.simulator.advance(
            1 / RATE, envs, hands=hands, grasp=grasp, X_world_body=poses, air_drag=self.air_drag
        )
        return (self.simulator.faults(envs) != 0) | [self.succeeded(env) for env in envs]

    def read(self, envs: np.ndarray, keys: Collection[str]) -> Readings:
        state = np.column_stack([self.simulator.hand_positions(envs)[:, 0], self.closed[envs]])
        state = state.astype(np.float32).clip(_LOWEST, _HIGHEST)
        return {key: state if key == "state" else self._render(envs, 1) for key in keys}

    def labels(self, envs: np.ndarray) -> Readings:
        return {}

    def judge(self, envs: np.ndarray) -> Readings:
        from sim.mirror import fault_causes

        causes = fault_causes(self.simulator.faults(envs), self.simulator.crossings(envs))
        success = np.array([self.succeeded(env) for env in envs])
        failure = np.where(causes != "", "fault", np.where(success, "", "out of time"))
        return {"success": success, "failure": failure.astype(object), "fault_cause": causes}

    def picture(self, envs: np.ndarray) -> np.ndarray:
        return self._render(envs, _SPECTATOR_SCALE)

    def shapes(self, env: int) -> Shapes:
        positions, faces = self.simulator.positions(env), self.worlds[env].mesh.faces
        return cloth_shapes(positions, faces, CLOTH_COLOUR, self._rigid(env))

    def _render(self, envs: np.ndarray, scale: int) -> np.ndarray:
        from sim.sensors.pictures import render_colour

        scene, poses = self._mirror.current(), self.simulator.body_poses()
        for env in envs:
            scene.set_props(np.array([env]), self._rigid(env)[None])
        return render_colour(scene, envs, poses, self.camera.scaled(scale), draft=scale == 1)

    def _rigid(self, env: int) -> np.ndarray:
        capsules = finger_capsules(self.simulator.hand_positions(np.array([env]))[:, 0])
        if (body := self.worlds[env].body) is None:
            return capsules
        return np.vstack([capsules, placed(body.capsules, body.X_world_body)])
