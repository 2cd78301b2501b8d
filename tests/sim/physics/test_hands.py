import itertools

import numpy as np
import pytest

AWAY = [1.0, 1.0, 1.0]


def test_a_grasp_holds_anywhere_without_slip_and_lets_go(simulate, sheet):
    spots = np.array(
        [(x, y, 0.017) for x, y in itertools.product(np.arange(5) * 0.007, np.arange(3) * 0.007)]
    )
    hands = np.stack([spots, np.tile(AWAY, (len(spots), 1))], axis=1)
    simulator = simulate(*(sheet(hands=each) for each in hands))
    starts = [simulator.positions(env) for env in range(len(spots))]
    simulator.advance(0.5, hands=hands + np.array([0, 0, 0.3]), grasp=(1, 0))
    simulator.advance(5.0, air_drag=2.0)
    for env, start in enumerate(starts):
        held = simulator.holders(env) == 0
        assert held.any()
        assert abs((simulator.positions(env) - start)[held] - [0, 0, 0.3]).max() < 1e-3
    assert simulator.hand_forces()[:, 0, 2] == pytest.approx(-0.2 * 0.04 * 9.81, rel=0.15)

    simulator.advance(0.75, grasp=(-1, 0))
    for env in range(len(spots)):
        assert (simulator.holders(env) == -1).all()
        assert simulator.positions(env)[:, 2].max() < 0.15


@pytest.mark.parametrize(("limit", "keeps_hold"), [(50.0, True), (1.0, False)])
def test_cloth_slips_out_of_a_hand_that_pulls_past_its_limit(simulate, sheet, limit, keeps_hold):
    hands = np.array([[-0.09, 0, 0.017], [0.09, 0, 0.017]])
    simulator = simulate(sheet(hands=hands, grip_limit=limit))
    simulator.advance(1.0, hands=hands * [1.4, 1, 1], grasp=(1, 1))
    assert ({0, 1} <= set(simulator.holders(0))) == keeps_hold
    assert (np.ptp(simulator.positions(0)[:, 0]) > 0.26) == keeps_hold
