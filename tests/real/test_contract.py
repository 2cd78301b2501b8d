"""What envs and policies may assume of a workcell. Each test runs on a simulated and a real one."""

from contextlib import closing, contextmanager
from types import SimpleNamespace

import numpy as np
import pytest

from assets.procedural.hangers import make_hanger
from real.cell_file import load_cell
from real.emulators.scenes import choose_scene
from real.joint_workcell import RealJointWorkcell
from real.remote import Proxy
from real.session import open_cell
from real.table_workcell import RealWorkcell, start_perception
from sim.task.arm_pair import HOME
from sim.task.control_env import ControlEnv
from sim.task.hanger_poses import shifted
from sim.task.insert_env import InsertEnv
from sim.task.top_down import MASKS, pixel_to_world
from sim.task.workcell import Grip, Hand, Move

ONE, SEED = np.arange(1), 3


@contextmanager
def workcell(example, side):
    file = load_cell(example)
    if side == "simulated":
        cell = choose_scene(file, {}, testing=True).make_cell(1, "cpu", None)
        yield cell.table if example == "table" else cell
        return
    with open_cell(file, emulated=True, device="cpu", threads=1) as (station, operator):
        if example != "table":
            yield RealJointWorkcell(station, operator)
            return
        with closing(start_perception(station, "cpu", 1)) as perception:
            yield RealWorkcell(station, operator, Proxy(perception), make_hanger(0))


@pytest.fixture(scope="module", params=["simulated", "real"])
def side(request):
    return request.param


@pytest.fixture(scope="module", params=["peg", "air", "table_control"])
def control(request, side):
    with workcell(request.param, side) as cell:
        yield SimpleNamespace(cell=cell, env=ControlEnv(cell), example=request.param)


@pytest.fixture(scope="module")
def table(side):
    with workcell("table", side) as cell:
        yield cell


def test_a_seed_gives_the_simulators_observation_in_the_tasks_spaces(control):
    seen, _ = control.env.reset(seed=SEED)
    assert seen in control.env.observation_space
    with workcell(control.example, "simulated") as reference:
        expected, _ = ControlEnv(reference).reset(seed=SEED)
    np.testing.assert_allclose(seen.pop("state"), expected["state"], atol=0.002)
    for key, value in seen.items():
        assert np.isclose(value, expected[key], atol=0.001).mean() > 0.99, key

    again = control.cell.read(ONE, list(seen))
    assert all((again[key][0] == value).all() for key, value in seen.items())
    picture = control.cell.picture(ONE)
    assert picture.dtype == np.uint8 and picture.shape[::3] == (1, 3)
    assert control.cell.labels(ONE)["phase"].tolist() == [0]


def test_joints_follow_their_targets_and_an_idle_episode_fails_without_a_fault(control):
    target = control.env.reset(seed=SEED)[0]["state"].copy()
    target[0] += 0.06
    for _ in range(round(control.cell.task.rate)):
        seen, reward, terminated, truncated, _ = control.env.step(target)
        assert (reward, terminated, truncated) == (0, False, False)
    np.testing.assert_allclose(seen["state"], target, atol=0.03)
    outcome = control.cell.judge(ONE)
    assert (outcome["success"].tolist(), outcome["fault_cause"].tolist()) == ([False], [""])
    assert outcome["failure"][0]


def test_the_table_is_seen_from_above(table):
    env = InsertEnv(table)
    seen, _ = env.reset(seed=SEED)
    assert seen in env.observation_space
    garment = seen["masks"][MASKS.index("garment")] > 0
    assert 0.1 < garment.mean() < 0.8 and seen["masks"][MASKS.index("neckline")].any()
    assert 0.002 < np.median(seen["height"][garment]) < 0.03
    middle = pixel_to_world(np.argwhere(garment).mean(axis=0)[::-1])
    on, off = (table.cloth_heights(ONE, np.array([xy]))[0] for xy in (middle, (0.0, 0.94)))
    assert 0.002 < on < 0.05 and off == 0


def test_a_hand_lifts_the_cloth_and_feels_it_while_the_other_carries_the_hanger(table):
    table.reset(ONE, np.array([SEED]), {}, False)
    np.testing.assert_allclose(table.hanger_poses(ONE)[0], HOME, atol=1e-3)
    raised = shifted(HOME[None], (0.0, 0.0, 0.05))
    for height, grip in ((0.15, Grip.KEEP), (0.025, Grip.KEEP), (0.25, Grip.CLOSE)):
        place = np.array([[-0.05, 0.35, height]])
        move = Move(seconds=0.8, hand=Hand.LEFT, grip=grip, position=place, X_world_hanger=raised)
        table.move(ONE, move)
    np.testing.assert_allclose(table.hanger_poses(ONE), raised, atol=1e-3)
    left, right = table.hand_forces(ONE)[0]
    assert left[2] < -0.05 and not right.any()

    verdict = table.judge(ONE, Hand.LEFT)
    assert (verdict.inserted[0], verdict.hung[0], verdict.faults[0]) == (False, False, "")


def test_a_lying_hanger_is_seen_and_an_impossible_move_is_a_fault_until_the_reset(table):
    table.reset(ONE, np.array([SEED]), {}, False)
    table.move(ONE, Move(seconds=1, hand=Hand.LEFT, X_world_hanger=shifted(HOME[None], (0, 0, 3))))
    assert "out of reach" in table.faults(ONE)[0] == table.judge(ONE, Hand.LEFT).faults[0]

    table.reset(ONE, np.array([SEED]), {}, True)
    assert table.faults(ONE).tolist() == [""]
    (cloud,), viewpoints = table.hanger_clouds(ONE)
    assert len(cloud) > 100 and 0 < np.median(cloud[:, 2]) < 0.03 < viewpoints[0, 2]
