import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from assets.errors import InputError
from sim.peg.arm import make_arm
from sim.peg.reach import Reach
from sim.peg.scene import PegScene
from sim.peg.world import HOLES, make_model
from sim.task.playing import play

FLOOR = '<worldbody><geom type="plane" size="1 1 1" pos="0 0 0.05"/>'


@pytest.fixture(scope="module")
def mjcf():
    """An arm with actuators, a camera and a floor of its own."""
    spec = make_arm(None, False)
    spec.compile()
    return spec.to_xml().replace("<worldbody>", FLOOR)


@pytest.fixture(scope="module")
def reach():
    return Reach(make_model(HOLES["tight"], None, False))


@pytest.mark.parametrize("own_jaws", [False, True])
def test_the_expert_works_with_a_users_arm(mjcf, tmp_path, own_jaws):
    longer = mjcf.replace('pos="-0.1349 0.0052 0"', 'pos="-0.15 0.0052 0"')
    assert longer != mjcf
    (tmp_path / "my arm.xml").write_text(longer)
    scene = PegScene(mjcf=str(tmp_path / "my arm.xml"), own_jaws=own_jaws)
    cell, expert = scene.make_cell(2, "auto", None), scene.make_expert(demonstrating=False)
    assert cell.model.body("wrist").pos[0] == -0.15
    assert all(row["success"] for row in play(cell, expert, scene.starts(0, 2, testing=False)))


def test_a_change_in_an_included_file_changes_the_fingerprint(mjcf, tmp_path):
    (tmp_path / "scene.xml").write_text('<mujoco><include file="arm.xml"/></mujoco>')
    fingerprints = []
    for text in (mjcf, mjcf.replace('mass="0.103"', 'mass="0.2"')):
        (tmp_path / "arm.xml").write_text(text)
        fingerprints.append(PegScene(mjcf=tmp_path / "scene.xml").fingerprints())
    assert fingerprints[0] != fingerprints[1]


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("</mujoco>", "", "MuJoCo cannot use"),
        ("elbow_flex", "Elbow", "It has: shoulder_pan, shoulder_lift, Elbow"),
        ('<body name="base"', '<body name="base" euler="0 0 90"', "another pose"),
        ('<body name="base"', '<body name="peg"', "repeated name 'peg'"),
    ],
)
def test_an_arm_that_does_not_fit_is_refused(mjcf, tmp_path, old, new, cause):
    (tmp_path / "arm.xml").write_text(mjcf.replace(old, new))
    with pytest.raises(InputError, match=cause):
        PegScene(mjcf=tmp_path / "arm.xml").make_cell(1, "auto", None)


@settings(derandomize=True, max_examples=30, deadline=None)
@given(st.floats(0.33, 0.4), st.floats(-0.08, 0.08), st.floats(0.0, 0.06), st.floats(-0.1, 0.4))
def test_inverse_kinematics_reaches_all_round_the_fixture(reach, x, y, z, pitch):
    point = np.array([0.001, 0.0, -0.034])
    joints = reach.solve(np.array([x, y, z]), pitch, point)
    position, rotation = reach.tool_pose(np.append(joints, 0.0))
    assert np.allclose(position + rotation @ point, (x, y, z), atol=1e-5)
    assert np.allclose(rotation[2, :2], (-np.sin(pitch), 0), atol=1e-4)
