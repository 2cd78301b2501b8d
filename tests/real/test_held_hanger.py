"""The stations here are never connected: they only check paths."""

from dataclasses import replace

import numpy as np
import pytest

from real.cell_file import load_cell
from real.clock import WallClock
from real.device import Fault
from real.held_hanger import HeldHanger
from real.station import Station
from real.tasks import Layout
from sim.task import air_station
from sim.task.arm_pair import GRASPS, UR5E_PAIR
from sim.task.hanger_poses import poses_at, shifted

OPEN, SHUT = np.array([0.03]), np.zeros(1)


def check(station, positions, **goals):
    station.checked(positions, {name: goal[None] for name, goal in goals.items()}, 100.0)


def test_in_the_air_the_hanger_is_kept_off_the_other_arm_however_it_is_held():
    def reach_up(cell):
        places = air_station.GRIP + np.array([[-0.3, 0.0, 0.2], [-0.2, 0.0, 0.2]])
        near, nearer = air_station.joints_for(air_station.hanger_poses(places, np.zeros(2)))
        starts = Layout(cell).starts() | {"hanger_arm": near}
        check(Station(cell, WallClock(), {}), starts, hanger_arm=nearer)

    cell = load_cell("air")
    with pytest.raises(Fault, match="the hanger would come too near shirt_arm"):
        reach_up(cell)
    arm = cell.devices["hanger_arm"].model_copy(update={"hanger_position": (0.0, 0.0, 0.3)})
    reach_up(replace(cell, devices={**cell.devices, "hanger_arm": arm}))


def test_on_the_table_it_is_followed_from_hand_to_hand():
    station = Station(cell := load_cell("table_control"), WallClock(), {})
    positions = Layout(cell).starts()
    lying = poses_at(np.array([[0.0, 0.6, 0.03]]), 0.0)
    # Rolled so that a tip would be under the table, and the fingers not.
    rolled = poses_at(np.array([[0.0, 0.6, 0.03]]), 0.0, pitch=0.4)

    def holding(hand, pose):
        return UR5E_PAIR.inverse(np.tile(pose @ GRASPS[hand], (2, 1, 1)))[hand]

    def carries(hand, name):
        try:
            check(station, positions, **{name: holding(hand, rolled)})
        except Fault as fault:
            assert "the hanger would hit the table" in str(fault)
            return True
        return False

    def come_to(**changes):
        positions.update(changes)
        check(station, positions)

    come_to()
    come_to(right=holding(1, lying))
    assert carries(1, "right")
    come_to(right_gripper=OPEN)
    assert not carries(1, "right")

    come_to(right=UR5E_PAIR.parked[1], left=holding(0, shifted(lying, (-0.1, 0.0, 0.0))))
    come_to(left_gripper=SHUT)
    come_to(left=holding(0, lying))
    assert not carries(0, "left"), "It has shut on cloth, and then come to the stem."
    come_to(left_gripper=OPEN)
    come_to(left_gripper=SHUT)
    assert carries(0, "left")


def test_on_the_table_it_can_be_handed_over_directly():
    held, positions = HeldHanger(cell := load_cell("table_control")), Layout(cell).starts()
    assert held.load(positions).holder == "right"
    left, right = UR5E_PAIR.inverse(poses_at(np.array([[0.0, 0.6, 0.1]]), 0.0) @ GRASPS)
    positions |= {"left": left, "right": right, "left_gripper": SHUT}
    assert held.load(positions).holder == "right"
    assert held.load(positions | {"right_gripper": OPEN}).holder == "left"


def test_on_the_table_a_hanger_that_is_held_otherwise_is_checked_too():
    cell = load_cell("table_control")
    arm = cell.devices["right"].model_copy(update={"hanger_rotation": (0.0, 0.0, 0.0)})
    cell = replace(cell, devices={**cell.devices, "right": arm})
    assert HeldHanger(cell).load(Layout(cell).starts()).holder == "right"
