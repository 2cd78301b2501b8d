import mujoco
import numpy as np
import pytest

from sim.peg import probes
from sim.peg.expert import OPEN, Moves
from sim.peg.scene import PegScene
from sim.peg.world import HOLE_DEPTH, HOLE_PLACE, HOLES, make_model
from sim.task.peg_task import HOME, Phase
from sim.task.playing import play

ONE = np.arange(1)


def started(**settings):
    cell = PegScene(**settings).make_cell(1, "auto", None)
    cell.reset(ONE, np.array([3]), [{}])
    return cell, Moves(cell, 0)


def follow(cell, targets):
    """Returns whether the episode ended on the way."""
    return any(cell.command(ONE, target[None])[0] for target in targets)


@pytest.mark.parametrize("clearance", ["tight", "loose"])
def test_the_expert_seats_the_peg_through_all_five_phases(clearance):
    scene = PegScene(clearance=clearance)
    cell, phases = scene.make_cell(1, "auto", None), []
    expert, starts = scene.make_expert(demonstrating=False), scene.starts(0, 10, testing=False)
    rows = list(
        play(cell, expert, starts, watch=lambda *_: phases.append(cell.labels(ONE)["phase"]))
    )
    assert sum(row["success"] for row in rows) >= 9
    assert all(row["depth"] > HOLE_DEPTH - 0.0005 for row in rows if row["success"])
    first = np.concatenate(phases[: rows[0]["steps"]])
    assert set(first) == set(Phase) and (np.diff(first) >= 0).all()


def test_a_peg_set_down_2_mm_off_centre_stays_on_the_rim_and_raises_the_current():
    cell = PegScene().make_cell(8, "auto", None)
    free = probes.record_currents(cell, probes.lift_peg, 0)[:, -15:].mean(axis=1)
    pressed = probes.record_currents(cell, probes.press_on_rim, 0)[:, -15:].mean(axis=1)
    now = cell.situation(np.arange(8))
    assert np.allclose(now.off_centre, 0.002, atol=0.0005)
    assert np.allclose(now.foot[:, 2], HOLE_DEPTH, atol=0.0002)
    assert (pressed - free)[:, 1:4].min() > 8
    assert set(cell.judge(np.arange(8))["failure"]) == {"insertion"}


@pytest.mark.parametrize(
    ("clearance", "offset", "enters"),
    [
        ("tight", 0.00015, True),
        ("tight", 0.0002, False),
        ("loose", 0.00065, True),
        ("loose", 0.0015, True),
        ("loose", 0.003, False),
    ],
)
@pytest.mark.parametrize("angle", [0.0, 0.2, 2.0])
def test_an_upright_peg_falls_in_only_within_the_clearance_or_chamfer(
    clearance, offset, enters, angle
):
    model = make_model(HOLES[clearance], None, False)
    state = mujoco.MjData(model)
    state.qpos[:6] = state.ctrl = HOME
    place = HOLE_PLACE + offset * np.array([np.cos(angle), np.sin(angle)])
    state.joint("peg").qpos[:3] = (*place, HOLE_DEPTH - 1e-5)
    model.dof_armature[-3:] = 1.0
    mujoco.mj_step(model, state, 480)
    assert state.joint("peg").qpos[2] == pytest.approx(0 if enters else HOLE_DEPTH, abs=0.0005)


def test_only_friction_holds_the_peg():
    cell, moves = started()
    assert cell.model.neq == 0
    follow(cell, moves.grasp())
    held_at = moves.now().foot[0, 2]
    assert held_at > HOLE_DEPTH
    cell.model.geom_friction[:, 0] = 0.001
    follow(cell, moves.glide(1.0, moves.target))
    assert moves.now().foot[0, 2] < held_at - 0.01


def test_a_peg_dropped_on_the_way_fails_in_transport():
    cell, moves = started()
    follow(cell, moves.grasp())
    place = moves.now().foot[0]
    follow(cell, moves.move(0.7, place, (0, 0, 0.03), pitch=0.7))
    follow(cell, moves.move(0.2, place, (0, 0, 0.03), pitch=0.7, grip=OPEN))
    assert follow(cell, moves.glide(2.0, moves.target))
    outcome = cell.judge(ONE)
    assert (outcome["failure"][0], outcome["dropped"][0]) == ("transport", True)


def test_a_seated_peg_must_be_let_go():
    cell, moves = started()
    assert not follow(cell, moves.grasp()) and not follow(cell, moves.insert())
    assert not follow(cell, moves.glide(1.0, moves.target))
    assert cell.judge(ONE)["failure"][0] == "release"
    assert follow(cell, moves.release()) and cell.judge(ONE)["success"][0]


def test_the_expert_searches_again_when_the_hole_was_elsewhere():
    cell, moves = started()
    follow(cell, moves.grasp())
    fixture, targets = cell.states[0].mocap_pos[0], moves.insert()
    fixture[1] += 0.008
    follow(cell, (next(targets) for _ in range(135)))
    assert moves.now().depth[0] == 0
    fixture[1] -= 0.008
    follow(cell, targets)
    follow(cell, moves.glide(0.3, moves.target))
    assert moves.now().seated[0]
