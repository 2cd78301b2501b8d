from dataclasses import replace

import numpy as np
import pytest

from assets.fabric import DENIM, LIGHT_JERSEY, Fabric
from assets.procedural.garments import make_garment
from benchmarks import textile_tests
from sim.physics.mesh import ClothMesh
from sim.physics.world import World


def test_a_spinning_shirt_falls_freely():
    garment = make_garment(1)
    assert abs(textile_tests.free_fall(garment.vertices, garment.faces, Fabric()).error) < 0.01


@pytest.mark.parametrize("fabric", [LIGHT_JERSEY, DENIM])
@pytest.mark.parametrize("edge", [0.04, 0.01])
def test_a_hanging_strip_stretches_as_its_weight_says_at_any_resolution(fabric, edge):
    assert abs(textile_tests.hanging_strip(fabric, edge).error) < 0.01


@pytest.mark.parametrize("strain", [0.01, 0.2])
def test_tension_is_stiffness_times_strain(strain):
    assert abs(textile_tests.tension(Fabric(), 0.02, strain).error) < 0.02


@pytest.mark.parametrize("fabric", [LIGHT_JERSEY, DENIM])
def test_the_bending_length_converges_on_the_fabrics(fabric):
    coarse, fine = (abs(textile_tests.bending_length(fabric, rows).error) for rows in (6, 12))
    assert fine < 0.6 * coarse
    assert fine < 0.06


def test_a_curved_rest_shape_stays_as_it_is(simulate):
    garment = make_garment(3)
    start = garment.vertices + np.array([0, 0, 1.0])
    mesh = ClothMesh(garment.vertices, garment.faces)
    simulator = simulate(World(mesh=mesh, positions=start, gravity=(0, 0, 0)))
    simulator.advance(0.5)
    assert abs(simulator.positions(0) - start).max() < 1e-4


def test_a_mesh_keeps_nothing_of_the_fabric_that_it_was_last_loaded_with(simulate, falling_shirt):
    world = falling_shirt()
    simulator = simulate(replace(world, fabric=DENIM), world, falling_shirt())
    simulator.advance(0.25)
    assert np.array_equal(simulator.positions(1), simulator.positions(2))
    assert not np.array_equal(simulator.positions(0), simulator.positions(1))
