import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from assets.errors import InputError
from sim.physics.simulator import Simulator
from sim.physics.world import Body, Friction

AWAY = np.array([1.0, 1.0, 1.0])
UP = np.array([0.0, 0.0, 1.0])


def gripper(tip, back=UP):
    """A housing and a pair of fingers that end at `tip` and come from the direction `back`."""
    ends = np.asarray(tip) + np.array([[0.18], [0.115], [0.08], [0.008]]) * back
    return np.column_stack([ends.reshape(2, 6), [0.035, 0.008]])


def left_at(tip, back=UP):
    """The hands and grippers, as both `World` and `advance` take them."""
    return {
        "hands": np.array([tip, AWAY]),
        "grippers": np.array([gripper(tip, back), gripper(AWAY)]),
    }


def sound(simulator):
    return not simulator.faults().any() and not simulator.crossings().any()


@settings(
    derandomize=True,
    deadline=None,
    max_examples=12,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
@given(st.floats(-0.03, 0.03), st.floats(-0.03, 0.03), st.sampled_from([0.1, 0.2, 0.6]))
def test_fingertips_carry_a_sheet_off_at_any_speed(simulate, sheet, x, y, seconds):
    simulator = simulate(sheet(height=0.3, gravity=(0, 0, 0), **left_at((x, y, 0.2), -UP)))
    simulator.advance(0.5)  # It falls asleep.
    simulator.advance(seconds, **left_at((x, y, 0.4), -UP))
    assert sound(simulator)
    assert simulator.positions(0)[:, 2].max() > 0.4


@pytest.mark.parametrize(("friction", "dragged"), [(1.0, True), (0.0, False)])
def test_fingers_that_press_drag_the_cloth_by_friction(simulate, sheet, friction, dragged):
    world = sheet(friction=Friction(body=friction, table=0.2), **left_at((0.004, 0.003, 0.05)))
    simulator = simulate(world)
    simulator.advance(0.5, **left_at((0.004, 0.003, 0.004)))
    simulator.advance(0.5, **left_at((0.054, 0.003, 0.004)))
    assert sound(simulator)
    assert (simulator.positions(0)[:, 0].mean() > 0.04) == dragged


def test_fingers_do_not_fight_what_they_hold_or_have_let_go(simulate, sheet):
    below = (0.0, 0.0, 0.28)  # The cloth is 2 cm up the fingers.
    simulator = simulate(
        sheet(height=0.3, **left_at(below)), sheet(height=0.3, hands=np.array([below, AWAY]))
    )
    for grasp in (1, 0, -1):
        simulator.advance(0.1, grasp=(grasp, 0))
        np.testing.assert_allclose(simulator.positions(0), simulator.positions(1), atol=1e-4)
    simulator.advance(1.0, [0], grippers=left_at(below, np.array([1.0, 0, 0]))["grippers"])
    assert simulator.positions(0)[:, 2].max() < 0.1


def test_fingers_turn_solid_again_once_they_are_clear(simulate, sheet):
    simulator = simulate(sheet(height=0.3, gravity=(0, 0, 0), **left_at((0, 0, 0.33))))
    simulator.advance(0.25, **left_at((0, 0, 0.28)), open_fingers=(True, False))
    simulator.advance(0.25, **left_at((0, 0, 0.35)))
    assert np.ptp(simulator.positions(0)[:, 2]) < 1e-4
    simulator.advance(0.25, **left_at((0, 0, 0.25)))
    assert sound(simulator)
    assert simulator.positions(0)[:, 2].min() < 0.25


def test_the_housing_stays_solid_and_the_body_is_not_touched(simulate, sheet):
    pose = np.eye(4)
    pose[2, 3] = 0.006
    rod = Body(capsules=np.array([[-0.1, 0, 0, 0.1, 0, 0, 0.006]]), X_world_body=pose)
    simulator = simulate(sheet(height=0.3, gravity=(0, 0, 0), body=rod, **left_at((0, 0, 0.35))))
    simulator.advance(0.5, **left_at((0, 0, 0.0)), open_fingers=(True, False))
    assert sound(simulator)
    assert simulator.positions(0)[:, 2].min() < 0.08
    np.testing.assert_allclose(simulator.body_poses()[0], pose, atol=1e-5)


def test_a_restored_state_goes_on_with_its_grippers(simulate, sheet):
    first, second = simulate(sheet(**left_at((0, 0, 0.02)))), Simulator(2)
    first.advance(0.2, grasp=(1, 0), **left_at((0, 0, 0.1)))
    second.restore(1, first.save(0))
    for simulator, env in ((first, 0), (second, 1)):
        simulator.advance(0.3, [env], grasp=(-1, 0))
        simulator.advance(0.3, [env], **left_at((0.05, 0, 0.004)))
    assert np.array_equal(first.positions(0), second.positions(1))


def test_bad_grippers_are_refused(simulate, sheet):
    grippers = left_at(AWAY)["grippers"]
    with pytest.raises(InputError, match="K up to 4"):
        sheet(grippers=np.tile(grippers, (1, 3, 1)))
    with pytest.raises(InputError, match="positive radius"):
        sheet(grippers=0 * grippers)
    with pytest.raises(InputError, match="44 capsules"):
        sheet(grippers=grippers, body=Body(capsules=np.ones((45, 7))))
    with pytest.raises(InputError, match="as many capsules"):
        simulate(sheet()).advance(0.1, grippers=grippers)
    with pytest.raises(InputError, match="finite"):
        simulate(sheet(grippers=grippers)).advance(0.1, grippers=np.nan * grippers)
