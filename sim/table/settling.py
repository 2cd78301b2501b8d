"""Gives each env its start state, and simulates only those that are not cached."""

import numpy as np

from sim.physics.simulator import Simulator
from sim.scene_config import SceneConfig
from sim.table.start_cache import StartCache
from sim.table.starts import laid_out, start_key, trail_onto_table
from sim.wardrobe import Setup


class Settler:
    def __init__(self, simulator: Simulator, config: SceneConfig) -> None:
        self._simulator, self._scale = simulator, config.time_step_scale
        self._cache = StartCache(config.start_cache, in_memory=2 * simulator.num_envs)
        self.cached = 0
        """How many start states have been found settled already."""
        self.faults = np.zeros(simulator.num_envs, int)
        """The solver's `Fault` bits while each env's start state was settled."""

    def states(self, setups: dict[int, Setup]) -> dict[int, np.ndarray]:
        """Each env's positions and velocities (2, V, 3). Envs with one setup settle it once."""
        simulator = self._simulator
        keys = {env: start_key(setup, self._scale) for env, setup in setups.items()}
        states = {
            key: state for key in set(keys.values()) if (state := self._cache.get(key)) is not None
        }
        settling = {key: env for env, key in keys.items() if key not in states}
        self.cached += len(keys) - len(settling)
        faults = {}
        if settling:
            envs = np.array(list(settling.values()))
            trail_onto_table(simulator, envs, [setups[env] for env in envs.tolist()], self._scale)
            faults = dict(zip(settling, simulator.faults(envs), strict=True))
        for key, env in settling.items():
            states[key] = np.stack([simulator.positions(env), simulator.velocities(env)])
            if not faults[key]:
                self._cache.put(key, states[key])
        self.faults[list(keys)] = [faults.get(key, 0) for key in keys.values()]
        return {env: laid_out(states[key], setups[env]) for env, key in keys.items()}
