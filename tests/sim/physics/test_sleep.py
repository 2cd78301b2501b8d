import numpy as np
import pytest

from sim.physics.simulator import Simulator
from sim.physics.world import Body


def at(x, z):
    pose = np.eye(4)
    pose[:3, 3] = x, 0.0, z
    return pose


def rod(pose):
    return Body(capsules=np.array([[0, -0.15, 0, 0, 0.15, 0, 0.006]]), X_world_body=pose)


def is_asleep(simulator, **move):
    """Stepped cloth never repeats its velocities bit for bit once air drag changes."""
    before = simulator.velocities(0)
    simulator.advance(0.025, air_drag=5.0, **move)
    return np.array_equal(simulator.velocities(0), before)


@pytest.fixture
def adrift(sheet):
    """A weightless sheet, too slow to count as moving unless it is given a `speed` [m/s]."""

    def build(speed=2e-4, **world):
        velocities = np.array([speed, 0.0, 0.0])
        return sheet(height=0.3, gravity=(0.0, 0.0, 0.0), velocities=velocities, **world)

    return build


@pytest.mark.parametrize(
    ("world", "asleep"), [({}, True), ({"speed": 3e-3}, False), ({"held": ([0], [])}, False)]
)
def test_only_cloth_that_is_still_and_free_falls_asleep(simulate, adrift, world, asleep):
    simulator = simulate(adrift(**world))
    simulator.advance(0.3)
    assert is_asleep(simulator) == asleep


def test_a_body_from_far_away_wakes_the_cloth_in_time_to_carry_it(simulate, adrift):
    simulator = simulate(adrift(body=rod(at(3.0, 0.2))))
    simulator.advance(1.0, X_world_body=at(0.0, 0.2)[None])
    assert is_asleep(simulator, X_world_body=at(0.0, 0.2)[None])
    simulator.advance(0.5, X_world_body=at(0.0, 0.4)[None])
    assert not simulator.faults().any()
    assert not simulator.crossings().any()
    assert simulator.positions(0)[:, 2].max() > 0.4


def test_a_body_that_is_dropped_lands_on_sleeping_cloth(simulate, sheet):
    simulator = simulate(sheet(body=rod(at(0.0, 0.08))))
    simulator.advance(0.5, X_world_body=at(0.0, 0.08)[None])
    simulator.advance(1.0)
    assert not simulator.crossings().any()
    assert 0.008 < simulator.body_poses()[0, 2, 3] < 0.014


def test_a_hand_that_closes_lifts_sleeping_cloth(simulate, sheet):
    hands = np.array([[0.0, 0.0, 0.01], [1.0, 0.0, 0.5]])
    simulator = simulate(sheet(hands=hands))
    simulator.advance(0.5)
    simulator.advance(0.5, hands=hands + np.array([0, 0, 0.2]), grasp=(1, 0))
    assert simulator.positions(0)[:, 2].max() == pytest.approx(0.202, abs=1e-3)


def test_a_restored_state_falls_asleep_and_wakes_at_the_same_steps(simulate, adrift):
    first, second = simulate(adrift(body=rod(at(0.0, 0.1)))), Simulator(1)
    first.advance(0.1, X_world_body=at(0.0, 0.1)[None])
    second.restore(0, first.save(0))
    second.watch = (1, second.crossings)
    for simulator in (first, second):
        simulator.advance(1.0, X_world_body=at(0.0, 0.35)[None])
    assert np.array_equal(first.positions(0), second.positions(0))
