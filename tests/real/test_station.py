from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from real.cell_file import load_cell
from real.clock import WallClock
from real.device import Fault
from real.safety import Guard, SafetySection
from sim.task.arm_pair import PARKS, UR5E_PAIR
from sim.task.hanger_poses import shifted

SECTIONS = load_cell("table").devices
ARMS = {name: SECTIONS[name].open(name, WallClock(), {}) for name in ("left", "right")}
"""Never connected: the guard needs only their limits and outlines."""
GUARD = Guard(SafetySection(), ARMS)


def way_to(left=(0, 0, 0), right=(0, 0, 0)):
    """From the parked arms to where their tools are shifted by so much, in a single leap."""
    goal = UR5E_PAIR.inverse(shifted(PARKS, np.array([left, right], float)))
    assert np.isfinite(goal).all()
    return dict(zip(ARMS, np.stack([UR5E_PAIR.parked, goal], axis=1), strict=True))


@settings(max_examples=100, derandomize=True, deadline=None)
@given(
    arrays(float, 6, elements=st.floats(-1e9, 1e9)),
    arrays(float, 6, elements=st.floats(-3, 3)),
    arrays(float, 6, elements=st.floats(-0.1, 0.1)),
    st.floats(0.01, 1.0),
)
def test_any_target_is_trimmed_into_the_limits(target, measured, lead, seconds):
    last = measured + lead
    trimmed = GUARD.trim("left", target, measured, last, seconds)
    assert (abs(trimmed - measured) <= np.radians(10) + 1e-9).all()
    assert (abs(trimmed - last) <= np.radians(120) * seconds + 1e-9).all()
    assert (abs(trimmed) <= ARMS["left"].upper).all()
    np.testing.assert_allclose(GUARD.trim("left", trimmed, measured, last, seconds), trimmed)


def test_a_harmless_path_passes_unless_it_is_too_fast():
    GUARD.require_safe(way_to(left=(0.1, 0, 0.1)), 1.0)
    with pytest.raises(Fault, match=r"left: .* too fast"):
        GUARD.require_safe(way_to(left=(0.1, 0, 0.1)), 0.01)


def test_the_table_the_other_arm_and_the_joints_ranges_are_kept():
    roomy = Guard(SafetySection(workspace_min="-2, -2, -1 m", workspace_max="2, 2, 2 m"), ARMS)
    middle = np.array([0.0, 0.5, 0.3]) - PARKS[:, :3, 3]
    with pytest.raises(Fault, match="left would come too near right"):
        roomy.require_safe(way_to(*middle), 10.0)
    with pytest.raises(Fault, match="left would come too near the table"):
        roomy.require_safe(way_to(left=(0, 0, -PARKS[0, 2, 3] - 0.002)), 10.0)
    paths = way_to()
    paths["right"][1, 5] = 7.0
    with pytest.raises(Fault, match=r"right: .* joint 6 would leave its range"):
        GUARD.require_safe(paths, 10.0)


def test_a_path_is_checked_between_its_waypoints():
    paths = way_to()
    paths["left"][1, 0] -= 2 * np.pi * np.sign(paths["left"][0, 0])
    with pytest.raises(Fault, match="workspace"):
        Guard(SafetySection(workspace_min="-0.7, -1, 0 m"), ARMS).require_safe(paths, 100.0)


def test_an_arm_outside_the_workspace_may_only_come_back():
    guard = Guard(SafetySection(workspace_min="-1, -1, 0.5 m"), ARMS)
    guard.require_safe(way_to(left=(0, 0, 0.05)), 10.0)
    with pytest.raises(Fault, match="left would leave the workspace"):
        guard.require_safe(way_to(left=(0, 0, -0.05)), 10.0)


def test_small_steps_cannot_creep_through_a_limit():
    guard = Guard(SafetySection(workspace_min=f"-1, -1, {PARKS[0, 2, 3]} m"), ARMS)
    ends = [way_to(left=(0, 0, -0.00019 * step)) for step in range(100)]
    with pytest.raises(Fault, match="workspace"):
        for before, after in pairwise(ends):
            guard.require_safe(
                {name: np.stack([before[name][1], after[name][1]]) for name in ARMS}, 1
            )


def test_an_arm_is_kept_off_its_column():
    assert ARMS["left"].outline(UR5E_PAIR.parked[:1])[0, 0, [2, 5]].tolist() == [0.0, 0.6625]


def test_an_arm_that_falls_behind_a_planned_path_stops_both(two_arms):
    station = two_arms.station
    two_arms.emulation.device("left").stage("speed_slider", 0.02)
    with pytest.raises(Fault, match="left does not follow"):
        station.move_to(dict.fromkeys(ARMS, two_arms.upright + np.array([1.0, 0, 0, 0, 0, 0])))
    two_arms.emulation.device("left").stage("speed_slider", 1.0)
    assert station.position("right")[0] - station.position("left")[0] < np.radians(8)


def test_a_wild_target_moves_one_step_at_an_even_speed(two_arms):
    station, seen = two_arms.station, []
    job = station.clock.every(0.025, lambda: seen.append(station.position("left")[0]))
    station.step({"left": two_arms.upright + np.array([50.0, 0, 0, 0, 0, 0])}, 0.1)
    job.cancel()
    np.testing.assert_allclose(np.degrees(seen), [2.5, 5.0, 7.5, 10.0])


@pytest.mark.parametrize("target", [np.full(6, np.nan), np.full(6, np.inf), np.zeros(5)])
def test_a_target_that_is_not_six_finite_numbers_stops_the_cell(two_arms, target):
    station = two_arms.station
    with pytest.raises(Fault, match="left: refused"):
        station.step({"right": two_arms.upright + 0.1, "left": target}, 0.1)
    station.clock.sleep(0.2)
    np.testing.assert_allclose(station.position("right"), two_arms.upright)
    assert station.fault is not None


def test_a_refused_move_moves_nothing(two_arms):
    station = two_arms.station
    with pytest.raises(Fault, match="Refused a move"):
        station.move_to({"left": two_arms.upright + np.array([0, np.pi, 0, 0, 0, 0])})
    np.testing.assert_allclose(station.position("left"), two_arms.upright)


def test_nothing_moves_before_it_is_enabled(two_arms):
    two_arms.station.disable()
    with pytest.raises(Fault, match="before it was enabled"):
        two_arms.station.step({"left": two_arms.upright + 0.1}, 0.1)


def test_the_watchdog_is_fed_while_a_policy_thinks_and_the_late_step_is_counted(two_arms):
    station, missed = two_arms.station, two_arms.station.missed_deadlines
    for thinking in (0.0, 0.02, 0.02, 2.0, 0.0):
        station.clock.sleep(thinking)
        station.step({"left": two_arms.upright}, 0.1)
    assert station.missed_deadlines == missed + 1
    assert two_arms.emulation.device("left").playing()
