import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from sim.peg import probes, servo
from sim.peg.scene import PegScene
from sim.task.playing import play


@pytest.fixture
def cell():
    return PegScene().make_cell(6, "auto", None)


@settings(derandomize=True, deadline=None)
@given(st.floats(-3.35, 3.35), st.floats(-6, 6), st.floats(-5, 5))
def test_a_reading_is_a_whole_count_whichever_way_the_joint_turns(drive, speed, noise):
    counts = servo.current_counts(np.array([drive, -drive]), np.array([speed, -speed]), noise)
    assert counts[0] == counts[1] == round(counts[0]) >= 0


def test_a_stalled_motor_draws_its_stall_current():
    counts = servo.current_counts(np.array(servo.STALL_TORQUE), 0.0, 0.0)
    assert 0.0065 * counts == pytest.approx(servo.STALL_CURRENT, abs=0.0065)


def test_the_gripper_tells_air_from_an_object(cell):
    for probe, peak in ((probes.shut_on_air, 27), (probes.shut_on_peg, 90)):
        peaks = probes.record_currents(cell, probe, 0)[..., 5].max(axis=1)
        assert peaks.mean() == pytest.approx(peak, rel=0.1)


def test_the_current_at_rest_depends_on_the_pose(cell):
    lift = probes.record_currents(cell, probes.hold_still, 0)[:, -30:, 1].mean(axis=1)
    assert lift.max() - lift.min() > 8 and lift.max() < 30


def test_demonstrations_have_many_zeros_and_a_heavy_tail(cell):
    scene, read = PegScene(), []
    expert, starts = scene.make_expert(demonstrating=True), scene.starts(0, 12, testing=False)
    list(
        play(cell, expert, starts, watch=lambda envs, *_: read.append(cell.read(envs, ["current"])))
    )
    counts = np.concatenate([each["current"] for each in read])
    assert 0.38 < (counts == 0).mean() < 0.52
    assert stats.skew(counts[:, 0]) > 3 and stats.kurtosis(counts[:, 0]) > 20


def test_gripping_warms_the_servo_across_episodes_and_resting_cools_it(cell):
    probes.record_currents(cell, probes.shut_on_peg, 0)
    once = cell.temperatures()
    probes.record_currents(cell, probes.shut_on_peg, 0)
    twice = cell.temperatures()
    assert (twice[:, 5] > once[:, 5]).all() and (once.argmax(axis=1) == 5).all()
    cell.rest(7200)
    assert np.allclose(cell.temperatures(), servo.ROOM_TEMPERATURE, atol=1e-3)
    assert servo.warmed(25.0, servo.TORQUE_LIMITS[5], 0.0, 600) > 50
