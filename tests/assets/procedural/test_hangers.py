import numpy as np
import pytest
import trimesh
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import cdist

from assets.capsules import capsule_mesh
from assets.errors import InputError
from assets.procedural.hangers import HangerShape, build_hanger, hanger_split, make_hanger


def distances_to_capsules(points, capsules):
    """Signed, (N, K)."""
    start, axis = capsules[:, :3], capsules[:, 3:6] - capsules[:, :3]
    offset = np.asarray(points, float)[:, None] - start
    along = np.clip(np.vecdot(offset, axis) / np.maximum(np.vecdot(axis, axis), 1e-30), 0, 1)
    return np.linalg.norm(offset - along[..., None] * axis, axis=2) - capsules[:, 6]


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.integers(0, 10_000), st.integers(0, 2**32))
def test_a_hanger_is_one_light_piece_round_its_keypoints(index, seed):
    hanger = make_hanger(index, seed=seed)
    assert len(hanger.capsules) <= 14
    assert len(hanger.faces) <= 1000
    ends = hanger.capsules[:, :6].reshape(-1, 3)
    joined = (cdist(ends, ends) < 1e-6).reshape(len(ends) // 2, 2, -1, 2).any(axis=(1, 3))
    assert connected_components(joined)[0] == 1

    keypoints = [np.zeros(3), *hanger.tips, hanger.hook_top]
    assert (distances_to_capsules(keypoints, hanger.capsules).min(axis=1) < -0.004).all()
    assert hanger.hook_top[1] == ends[:, 1].max()
    assert hanger.tips[0, 0] == -hanger.tips[1, 0] == ends[:, 0].min()
    assert 0.358 <= np.ptp(hanger.vertices[:, 0]) <= 0.40


def test_kinds_cycle_and_match_their_names():
    hangers = [make_hanger(index) for index in range(16)]
    kinds = [hanger.name.split("-", 2)[2] for hanger in hangers]
    assert kinds[:2] == ["straight-crossbar-smooth", "straight-open-smooth"]
    assert kinds[:8] == kinds[8:]
    assert len(set(kinds)) == 8
    for index, hanger in enumerate(hangers):
        between_tips = distances_to_capsules([hanger.tips.mean(axis=0)], hanger.capsules).min()
        assert (between_tips < 0) == ("crossbar" in hanger.name)
        assert (hanger.friction_range[0] > 0.8) == ("rough" in hanger.name)
        assert (hanger_split(index) == "train") == (
            "straight" in hanger.name and "smooth" in hanger.name
        )


@pytest.mark.parametrize("stepped", [False, True])
def test_only_a_stepped_arm_leaves_the_line_to_its_tip(stepped):
    shape = HangerShape(stepped=stepped)
    hanger = build_hanger(shape, "hanger")
    line = np.linspace([0.0, -shape.apex_drop, 0.0], hanger.tips[1], 50)
    assert (distances_to_capsules(line, hanger.capsules).min(axis=1).max() > 0) == stepped


def test_a_hanger_depends_on_its_seed_and_index_alone():
    np.testing.assert_array_equal(make_hanger(3).capsules, make_hanger(3).capsules)
    assert not np.allclose(make_hanger(3).tips, make_hanger(3, seed=1).tips)
    assert not np.allclose(make_hanger(3).tips, make_hanger(11).tips)


def test_bad_input_is_refused():
    with pytest.raises(InputError, match=r"width is 380.*metres"):
        HangerShape(width=380)
    with pytest.raises(InputError, match="index"):
        make_hanger(-1)


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.lists(st.integers(-3, 3), min_size=6, max_size=6), st.floats(0.002, 0.05))
def test_a_capsule_mesh_is_closed_and_lies_on_its_capsule(ends, radius):
    capsule = np.array([[*(0.05 * np.array(ends)), radius]])
    vertices, faces = capsule_mesh(capsule)
    np.testing.assert_allclose(distances_to_capsules(vertices, capsule), 0, atol=1e-6)
    mesh = trimesh.Trimesh(vertices, faces, process=False)
    length = np.linalg.norm(capsule[0, 3:6] - capsule[0, :3])
    assert mesh.is_volume
    assert 0.75 < mesh.volume / (np.pi * radius**2 * (length + 4 / 3 * radius)) < 1
