"""What the cells read of a simulator besides its state: the sensors' scene, faults and version."""

from collections.abc import Mapping

import numpy as np
import quadrants as qd

from assets.errors import InputError
from sim.physics.columns import Fault
from sim.physics.lanes import DEVICE
from sim.physics.simulator import Simulator
from sim.physics.stepping import SOURCE
from sim.sensors.scene import Scene
from sim.wardrobe import Setup

SOLVER_VERSION = f"{DEVICE}-{SOURCE:x}"
"""The column `simulator` of a cloth task's rows."""


class SceneMirror:
    """Keeps a `Scene` in step with a simulator."""

    def __init__(self, simulator: Simulator) -> None:
        self._simulator = simulator
        self._scene: Scene | None = None

    def show(self, envs: np.ndarray, setups: Mapping[int, Setup]) -> None:
        """Give the sensors the garments and hangers of `envs`."""
        shown = self.show_cloth(envs, {env: each.garment.faces for env, each in setups.items()})
        scene = self.current()
        for env in shown:
            scene.set_hanger(env, setups[env].hanger)

    def show_cloth(self, envs: np.ndarray, faces: Mapping[int, np.ndarray]) -> np.ndarray:
        """Show the cloth of `envs`, or of all if the solver's arrays have grown; return which."""
        positions, count = self._simulator.device_positions(), self._simulator.num_envs
        if self._scene is None or self._scene.positions is not positions:
            room = qd.ndarray(qd.i32, (count, 2 * positions.shape[1], 3))
            self._scene = Scene(positions, room, qd.ndarray(qd.i32, (count,)))
            envs = np.array(list(faces))
        for env in envs:
            self._scene.set_garment(env, faces[env])
        return envs

    def current(self) -> Scene:
        if self._scene is None:
            raise InputError("There is nothing to see before the first reset.")
        self._simulator.device_positions()
        return self._scene


def fault_causes(faults: np.ndarray, crossings: np.ndarray) -> np.ndarray:
    """Words, or empty strings, for the simulator's `faults` (n,) and `crossings` (n, 2)."""
    causes = np.full(len(faults), "", object)
    causes[faults & Fault.OVERFLOW != 0] = "the solver ran out of room for contacts"
    causes[faults & Fault.UNSTABLE != 0] = "the solver became unstable"
    causes[crossings[:, 1] > 0] = "the cloth passed through itself"
    causes[crossings[:, 0] > 0] = "the cloth passed through the hanger"
    return causes
