import numpy as np
import pytest

from assets.procedural.garments import make_garment
from assets.procedural.sheets import make_sheet
from sim.physics.mesh import ClothMesh
from sim.physics.simulator import Simulator
from sim.physics.world import World


@pytest.fixture
def simulate():
    """A simulator that holds the given worlds."""

    def build(*worlds):
        simulator = Simulator(len(worlds))
        for env, world in enumerate(worlds):
            simulator.load(env, world)
        return simulator

    return build


@pytest.fixture
def sheet():
    """A world with a level sheet, centred at `height`."""

    def build(length=0.2, width=0.2, edge=0.02, height=0.002, **world):
        rest, faces = make_sheet(length, width, edge)
        rest += [-length / 2, 0.0, height]
        return World(mesh=ClothMesh(rest, faces), positions=rest, **world)

    return build


@pytest.fixture
def falling_shirt():
    """A world with a coarse shirt that drops on its hem and crumples."""

    def build(index=1, edge=0.035, **world):
        garment = make_garment(index, edge_length=edge)
        upright = garment.vertices[:, [0, 2, 1]] * np.array([1.0, -1.0, 1.0])
        upright[:, 2] += 0.01 - upright[:, 2].min()
        return World(mesh=ClothMesh(garment.vertices, garment.faces), positions=upright, **world)

    return build
