"""The cameras and infrared sensors of the in-air cell."""

from collections.abc import Mapping, Sequence

import numpy as np

from sim.air import infrared
from sim.mirror import SceneMirror
from sim.physics.simulator import Simulator
from sim.sensors import rays
from sim.sensors.pictures import render_colour
from sim.task.air_station import GRIP, HANGER_ARM, OBSTACLES, SHIRT_ARM, cameras
from sim.task.air_task import SENSORS
from sim.task.camera import look_at
from sim.wardrobe import Setup

_SPECTATOR = look_at(
    GRIP + np.array([1.05, -1.2, 0.45]),
    GRIP + np.array([-0.15, -0.03, -0.2]),
    focal_length=520.0,
    size=(320, 400),
)
_BASES = [arm.X_world_base[:3, 3] for arm in (HANGER_ARM, SHIRT_ARM)]
_FIXED = np.vstack([OBSTACLES, *((x, y, 0.0, x, y, z, 0.06) for x, y, z in _BASES)])
"""The shirt's arm and both pedestals, which are seen but take no part in collisions."""
_FINGERTIP_DISTANCE = 0.003


def robot_capsules(states: np.ndarray) -> np.ndarray:
    """Both arms and their pedestals, (n, K, 7)."""
    fixed = np.broadcast_to(_FIXED, (len(states), *_FIXED.shape))
    return np.hstack([HANGER_ARM.capsules(states[:, :6]), fixed])


class Senses:
    """`X_world_hanger` has a row for every env, and other arguments one for each of `envs`."""

    def __init__(self, simulator: Simulator, image_size: tuple[int, int]) -> None:
        count = simulator.num_envs
        self.cameras = cameras(image_size) | {"spectator": _SPECTATOR}
        self._covered = np.zeros((count, len(SENSORS)), bool)
        self._mirror = SceneMirror(simulator)
        self._rays = np.zeros((count, 2, len(SENSORS) * 5, 3))
        self._colours, self._reflectances = np.zeros((count, 3)), np.zeros(count)
        self._seeds = np.zeros(count, np.int64)

    def show(self, envs: np.ndarray, setups: Mapping[int, Setup], covered: np.ndarray) -> None:
        """Episodes with these setups have started, with fingers on the `covered` sensors."""
        self._mirror.show(envs, setups)
        self._covered[envs] = covered
        for env in envs:
            setup = setups[env]
            self._rays[env] = np.reshape(infrared.sensor_rays(setup.hanger), (2, -1, 3))
            self._colours[env], self._seeds[env] = setup.colour, setup.seed
            self._reflectances[env] = infrared.reflectance(setup.colour)

    def views(
        self, names: Sequence[str], envs: np.ndarray, X_world_hanger: np.ndarray, states: np.ndarray
    ) -> dict[str, np.ndarray]:
        """The colour pictures of these `cameras`, each uint8 (n, height, width, 3)."""
        if not names:
            return {}
        scene = self._mirror.current()
        scene.set_props(envs, robot_capsules(states))
        return {
            name: render_colour(
                scene,
                envs,
                X_world_hanger,
                self.cameras[name],
                garment_colours=self._colours[envs],
                supersampling=2 if name == "spectator" else 1,
                draft=name != "spectator",
            )
            for name in names
        }

    def infrared(
        self, envs: np.ndarray, X_world_hanger: np.ndarray, steps: np.ndarray
    ) -> np.ndarray:
        poses = X_world_hanger[envs]
        origins, directions = self._rays[envs].swapaxes(0, 1) @ poses[:, :3, :3].swapaxes(1, 2)
        origins += poses[:, None, :3, 3]
        distances, normals = rays.nearest_hits(self._mirror.current(), envs, origins, directions)
        shape, covered = (len(envs), len(SENSORS), -1), self._covered[envs, :, None]
        noise = [
            np.random.default_rng([seed, 3, step]).normal(size=len(SENSORS))
            for seed, step in zip(self._seeds[envs], steps, strict=True)
        ]
        return infrared.readings(
            np.where(covered, _FINGERTIP_DISTANCE, distances.reshape(shape)),
            np.where(covered, 1.0, np.vecdot(normals, directions).reshape(shape)),
            self._reflectances[envs],
            np.array(noise),
        )
