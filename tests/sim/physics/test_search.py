from dataclasses import replace

import numpy as np
import pytest

from assets.crossings import count_crossings
from sim.physics.arrays import most_envs
from sim.physics.columns import Count


def test_no_crossing_is_lost_when_the_queues_fill(simulate, sheet):
    world = sheet(0.3, 0.3)
    tangle = np.random.default_rng(0).uniform(0.1, 0.3, world.positions.shape)
    found = simulate(replace(world, positions=tangle)).crossings()[0, 1]
    assert found == pytest.approx(count_crossings(tangle, world.mesh.faces), rel=1e-3)


def test_each_near_pair_is_listed_once_and_shares_no_vertex(simulate, falling_shirt):
    simulator = simulate(falling_shirt())
    simulator.advance(0.75)
    snapshot = simulator.save(0)
    for kind, pairs in enumerate(snapshot.pairs):
        corners = pairs["pair_corners"][: snapshot.parts["counts"][Count.PAIRS + kind, 0]]
        assert len(corners) > 50
        assert np.diff(np.sort(corners, axis=1), axis=1).all()
        assert len(np.unique(corners, axis=0)) == len(corners)


def test_4096_default_garments_can_be_indexed():
    assert most_envs(capacity=2816) >= 4096
