"""The in-air cell as a person meets it at the terminal, on emulators without physics."""

import os
import sys
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from assets.errors import InputError
from benchmarks.deadline_loop import PicturedWorld
from real.cell_file import load_cell
from real.deploying.dry_run import plan_joints
from real.deploying.pipelined_policy import PipelinedPolicy
from real.joint_workcell import RealJointWorkcell
from real.operator import Person
from real.remote import Remote
from real.start_pictures import StartPictures
from sim.task.air_task import HOME
from sim.task.playing import Start, play
from tests.cells import emulated_station

ONE = np.arange(1)


class Typist(Person):
    """Types the next answer to each question, and notes whether the arms could then move."""

    def __init__(self, emulation, keyboard):
        self.answers, self.asked, self._emulation, self._keyboard = [], [], emulation, keyboard

    def choose(self, question, choices, meanwhile=None):
        self._emulation.clock.sleep(0.2)
        self.asked.append((question, self._emulation.device("hanger_arm").playing()))
        if meanwhile is not None:
            meanwhile()
        self.type(self.answers.pop(0) if self.answers else choices[0])
        return super().choose(question, choices, meanwhile)

    def type(self, line):
        os.write(self._keyboard, f"{line}\n".encode())


@pytest.fixture(scope="module")
def air():
    with (
        closing(Remote("stand_in_planner:RampPlanner", load_cell("air"), 0.0)) as planner,
        emulated_station(load_cell("air"), world=PicturedWorld) as (station, emulation),
    ):
        yield station, emulation, planner


@pytest.fixture
def cell(air, tmp_path, monkeypatch):
    station, emulation, _ = air
    station.disable()
    station.reset()
    terminal, keyboard = os.pipe()
    with os.fdopen(terminal) as stdin:
        monkeypatch.setattr(sys, "stdin", stdin)
        yield RealJointWorkcell(station, Typist(emulation, keyboard), StartPictures(tmp_path))
    os.close(keyboard)


def test_nothing_moves_without_a_yes(air, cell, monkeypatch):
    arm = air[1].device("hanger_arm")
    scripts, cell.operator.answers = arm.scripts(), ["\nok\nQuit"]
    with pytest.raises(KeyboardInterrupt):
        cell.reset(ONE, ONE, [{}])
    with Path(os.devnull).open() as nobody, pytest.raises(InputError, match="in a terminal"):
        monkeypatch.setattr(sys, "stdin", nobody)
        cell.reset(ONE, ONE, [{}])
    assert arm.scripts() == scripts


def test_a_person_loads_the_grippers_ends_the_episode_and_says_how_it_went(air, cell):
    person = cell.operator

    def watch(envs, starts, steps):
        if steps[0] == 4:
            person.answers = ["n", "2"]
            person.type("")

    (row,) = play(cell, PipelinedPolicy(air[2]), [Start(0, 1)], record=True, watch=watch)
    assert (row["steps"], row["success"], row["failure"], row["fault"]) == (5, False, "lift", False)
    assert row["wrist"].values.shape == (5, 64, 48, 3)
    np.testing.assert_allclose(row["state"].values[0], [*HOME, 0.0], atol=1e-6)
    assert any("Put into shirt_gripper" in question for question, _ in person.asked)
    assert not any(could_move for _, could_move in person.asked)


def test_a_fault_fails_its_episode_and_the_next_waits_for_a_reset(air, cell):
    hanger, person = air[1].device("hanger"), cell.operator

    def watch(envs, starts, steps):
        if (starts[0].episode, steps[0]) == (0, 2):
            hanger.silence()

    rows = play(
        cell, PipelinedPolicy(air[2]), [Start(0, 1), Start(1, 2)], time_limit=1, watch=watch
    )
    first = next(rows)
    assert first["fault"] and not first["success"]
    assert first["fault_cause"].startswith("hanger: no new sample")
    hanger.silence(False)
    person.asked.clear()
    assert not next(rows)["fault"]
    assert first["fault_cause"] in person.asked[0][0]


@pytest.mark.parametrize(("latency", "starved"), [(0.0, 0), (0.27, 0), (1.0, 2)])
def test_a_late_plan_is_joined_where_the_arm_has_got_to(air, cell, latency, starved):
    policy = PipelinedPolicy(air[2], latency)
    (row,) = play(cell, policy, [Start(0, 1)], record=True, time_limit=2.2)
    steps = np.diff(row["action"].values[:, 0]) / 0.001
    assert policy.starved_steps == starved
    np.testing.assert_allclose(np.sort(steps), [0] * starved + [1] * (21 - starved), atol=0.3)


def test_a_dry_run_draws_the_plan_and_enables_nothing(air, cell):
    scripts = air[1].device("hanger_arm").scripts()
    plan = plan_joints(cell, PipelinedPolicy(air[2]), start=Start(0, 1))
    assert len(plan.table.rows) == 16 and plan.objection == ""
    assert all(len(axes.lines) == 1 for axes in plan.figure.axes)
    assert air[1].device("hanger_arm").scripts() == scripts


def test_the_second_trial_of_a_pair_sees_the_first_ones_start(air, cell, tmp_path):
    for grey in (200, 100):
        air[1].world.set("scene_camera", "colour", np.full((128, 96, 3), grey, np.uint8))
        cell.lay_out(7, {})
    assert "live.html" in cell.operator.asked[-1][0]
    assert np.unique(Image.open(tmp_path / "live.png")).tolist() == [150]
    assert StartPictures(tmp_path / "later", tmp_path).earlier(7) == tmp_path / "starts" / "7.png"
    with pytest.raises(InputError, match="Cannot overlay"):
        StartPictures(tmp_path, tmp_path / "live.html")


def test_pictures_are_not_squashed(air):
    with pytest.raises(InputError, match="crop"):
        RealJointWorkcell(air[0], Person(), shapes={"wrist": (64, 64, 3)})
