from dataclasses import replace

import numpy as np
import pytest

from assets.crossings import count_crossings, count_segment_crossings
from assets.fabric import DENIM, LIGHT_JERSEY
from benchmarks import textile_tests
from sim.physics.columns import Fault
from sim.physics.mesh import ClothMesh
from sim.physics.world import Body, Friction, World


def at(x=0.0, y=0.0, z=0.0):
    pose = np.eye(4)
    pose[:3, 3] = x, y, z
    return pose


@pytest.mark.parametrize(
    ("on_cloth", "degrees", "tolerance"),
    [(False, 28, 0.01), (False, 40, 0.01), (True, 28, 0.05), (True, 40, 0.15)],
)
def test_a_patch_slides_down_a_slope_by_coulombs_law(on_cloth, degrees, tolerance):
    assert abs(textile_tests.slide(0.4, np.radians(degrees), on_cloth).error) < tolerance


@pytest.mark.parametrize("on_cloth", [False, True])
def test_a_patch_holds_below_the_friction_angle(on_cloth):
    assert abs(textile_tests.slide(0.6, np.radians(25), on_cloth).measured) < 0.002


@pytest.mark.parametrize("friction", [0.3, 0.9])
def test_friction_over_a_rod_follows_the_capstan_equation(friction):
    assert abs(textile_tests.capstan(friction, 0.01).error) < 0.1


@pytest.mark.parametrize("self_contact", [True, False])
@pytest.mark.parametrize("speed", [0.1, 1.0, 3.0])
@pytest.mark.parametrize(
    "capsule", [(0, 0, -0.3, 0, 0, 0, 0.0015), (-0.2, 0, 0, 0.2, 0, 0, 0.0015)]
)
def test_a_thin_wire_does_not_pass_between_vertices(simulate, sheet, capsule, speed, self_contact):
    world = sheet(0.3, 0.3, 0.03, height=1.0, gravity=(0, 0, 0), self_contact=self_contact)
    corners = world.positions[world.mesh.faces]
    centres = corners.mean(axis=1)
    x, y, _ = centres[np.linalg.norm(centres[:, :2], axis=1).argmin()]
    simulator = simulate(
        replace(world, body=Body(capsules=np.array([capsule]), X_world_body=at(x, y, 0.98)))
    )
    seconds = max(0.05, 0.025 * round(0.1 / speed / 0.025))
    top = 0.98 + speed * seconds
    simulator.advance(seconds, X_world_body=at(x, y, top)[None])
    positions = simulator.positions(0)
    axis = np.reshape(capsule[:6], (1, 2, 3)) + np.array([x, y, top])
    assert count_segment_crossings(positions, world.mesh.faces, axis) == 0
    assert positions[:, 2].max() > top - 0.01
    assert not simulator.faults().any()


def test_a_sheet_folded_twice_rests_without_crossing_or_jitter(simulate, sheet):
    world = sheet(0.48, 0.12)
    along = (world.positions[:, 0] + 0.24) / 0.48
    zigzag = np.column_stack(
        [0.118 * abs((along * 4) % 2 - 1), world.positions[:, 1], 0.003 + 0.08 * along]
    )
    simulator = simulate(replace(world, positions=zigzag))
    simulator.advance(4.0, air_drag=2.0)
    before = simulator.positions(0)
    simulator.advance(1.0)
    after = simulator.positions(0)
    assert count_crossings(after, world.mesh.faces) == 0
    assert abs(after - before).max() < 5e-4
    assert 0.01 < after[:, 2].max() < 0.05


@pytest.mark.parametrize("fabric", [LIGHT_JERSEY, DENIM])
def test_a_shirt_crumples_without_crossing(simulate, falling_shirt, fabric):
    world = falling_shirt(edge=0.02, fabric=fabric)
    simulator = simulate(world)
    simulator.advance(1.5, air_drag=2.0)
    assert simulator.positions(0)[:, 2].max() < 0.2
    assert count_crossings(simulator.positions(0), world.mesh.faces) == 0
    assert not simulator.faults().any()


def test_too_many_contacts_stop_that_environment_alone(simulate, falling_shirt):
    world = falling_shirt()
    crushed = replace(world, positions=world.positions * 0.03 + [0, 0, 0.01])
    simulator = simulate(crushed, world)
    simulator.advance(0.1)
    assert simulator.faults().tolist() == [Fault.OVERFLOW, 0]


def test_the_solvers_crossing_count_agrees_with_the_independent_one(simulate, sheet):
    level = sheet(height=0.5)
    tilted = level.positions[:, [2, 1, 0]] + [-0.497, 0.007, 0.503]
    positions = np.vstack([level.positions, tilted])
    faces = np.vstack([level.mesh.faces, level.mesh.faces + len(tilted)])
    rod = Body(capsules=np.array([[0.052, 0.011, 0.4, 0.052, 0.011, 0.6, 0.003]]))
    simulator = simulate(World(mesh=ClothMesh(positions, faces), positions=positions, body=rod))
    assert simulator.crossings().tolist() == [[1, count_crossings(positions, faces)]]
    assert count_crossings(positions, faces) > 10


def test_a_released_body_comes_to_rest_on_the_table_or_on_the_cloth(simulate, sheet):
    capsules = np.array([[-0.05, 0, 0, 0.05, 0, 0, 0.006], [0, 0, 0, 0, 0.06, 0, 0.006]])
    worlds = [sheet(body=Body(capsules=capsules, X_world_body=at(x, 0, 0.04))) for x in (0.4, 0.0)]
    simulator = simulate(*worlds)
    simulator.advance(1.0)
    settled = simulator.body_poses()
    simulator.advance(0.5)
    on_table, on_cloth = settled[:, 2, 3]
    assert on_table == pytest.approx(0.006, abs=3e-4)
    assert 0.009 < on_cloth < 0.012
    assert abs(simulator.body_poses() - settled).max() < 2e-3
    assert not simulator.crossings().any()


def test_friction_and_fabric_change_the_motion(simulate, falling_shirt):
    changes = [
        {},
        {"fabric": DENIM},
        {"friction": Friction(table=0.1)},
        {"friction": Friction(cloth=0.1)},
    ]
    simulator = simulate(*(falling_shirt(**change) for change in changes))
    simulator.advance(1.0)
    for env in range(1, 4):
        assert abs(simulator.positions(env) - simulator.positions(0)).mean() > 0.003
