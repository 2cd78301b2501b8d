"""Our solver on the drag scene, at its default settings. Import it after `start_device`."""

import numpy as np

from assets.fabric import Fabric
from benchmarks.drag_scene import DragRun, DragScene
from sim.physics.mesh import ClothMesh
from sim.physics.simulator import Simulator
from sim.physics.timing import TICK
from sim.physics.world import Friction, World


def run(scene: DragScene) -> DragRun:
    """The fabric has the scene's density and, at 200 N/m, the stiffness that MuJoCo is given."""
    world = World(
        mesh=ClothMesh(scene.vertices, scene.faces),
        positions=scene.vertices,
        fabric=Fabric(density=scene.density),
        friction=Friction(cloth=scene.friction, table=scene.friction),
        held=(scene.pins, []),
    )
    simulator = Simulator(1)

    def step(until: float, seconds: float = scene.phase_seconds) -> None:
        simulator.advance(seconds, hands=np.array([scene.pin_offset(until), np.zeros(3)]))
        simulator.faults()  # Waits for the device.

    simulator.load(0, world)
    step(0.0, TICK)  # Kernels compile at their first launch, which must not be timed.
    simulator.load(0, world)
    return scene.play(
        timestep=scene.phase_seconds, step=step, read_vertices=lambda: simulator.positions(0)
    )
