"""The table's plan on emulators without physics, whose camera sees a bare table."""

from types import SimpleNamespace

import numpy as np
import pytest

from real.cell_file import load_cell
from real.deploying.dry_run import plan_primitives
from real.emulators.start_world import StartWorld
from real.held_hanger import hanger_of
from real.operator import Person
from real.safety import SafetySection
from real.table_workcell import RealWorkcell
from sim.task.episodes import Rules
from sim.task.playing import Start
from tests.cells import emulated_station

BLIND = SimpleNamespace(
    look=lambda frame: (np.zeros((128, 128)), np.zeros((3, 128, 128), np.uint8)),
    hanger_cloud=lambda frame: np.zeros((0, 3)),
)


class Agreeable(Person):
    def confirm(self, request, meanwhile=None):
        pass


@pytest.fixture(scope="module")
def table():
    with emulated_station(load_cell("table"), world=StartWorld) as (station, emulation):
        yield RealWorkcell(station, Agreeable(), BLIND, hanger_of(station.cell))
        assert emulation.device("left").scripts() == emulation.device("right").scripts() == 0


def objection(table, hanger_at=None):
    def detect(clouds, viewpoints):
        return np.array([[(0, 0, 0), *table.hanger(0).tips]]) + np.array([*hanger_at, 0.01])

    rules = Rules(keypoints=hanger_at and detect)
    return plan_primitives(table, rules, lambda seen: np.zeros((1, 4)), Start(0, 0)).objection


@pytest.mark.parametrize("hanger_at", [None, (0.3, 0.75), (-0.5, 0.3)])
def test_a_plan_that_the_arms_can_follow_has_no_objection(table, hanger_at):
    assert objection(table, hanger_at) == ""


def test_a_hanger_out_of_reach_is_objected_to(table):
    assert "out of reach" in objection(table, (0.0, -0.6))


def test_so_is_a_primitive_that_leaves_the_workspace(table, monkeypatch):
    monkeypatch.setattr(table.station.guard, "limits", SafetySection(workspace_min="-1, -1, 0.1 m"))
    assert "press-and-lift: Refused a move, as right would leave the workspace" in objection(table)
