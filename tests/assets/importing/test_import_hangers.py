from itertools import pairwise

import numpy as np
import pytest
import trimesh
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.sparse.csgraph import connected_components
from scipy.spatial.transform import Rotation

from assets.capsules import capsule_mesh
from assets.errors import InputError
from assets.hanger import MAX_CAPSULES
from assets.importing.capsule_geometry import capsule_distances
from assets.importing.hangers import load_hanger
from assets.procedural.hangers import make_hanger

HOOK = [(0, -0.02), (0, 0.04)] + [
    (0.025 * np.cos(angle), 0.08 + 0.025 * np.sin(angle)) for angle in np.linspace(-0.8, 3.4, 14)
]


def wire(*paths, radius=0.0015):
    capsules = [(*a, 0, *b, 0, radius) for path in paths for a, b in pairwise(path)]
    return trimesh.Trimesh(*capsule_mesh(np.array(capsules)), process=False)


def wire_hanger():
    bend = [(0.19 + 0.01 * np.cos(a), -0.11 + 0.01 * np.sin(a)) for a in np.linspace(1.2, -1.57, 7)]
    return wire(HOOK, [HOOK[0], *bend, *[(-x, y) for x, y in bend[::-1]], HOOK[0]])


def wooden_hanger():
    parts = [wire(HOOK, radius=0.002)]
    for side in (-1, 1):
        outline = [(0, -0.01), (0, -0.055), (side * 0.21, -0.105), (side * 0.21, -0.08)]
        corners = [(x, y, z) for x, y in outline for z in (-0.006, 0.006)]
        parts.append(trimesh.convex.convex_hull(corners))
    return trimesh.util.concatenate(parts)


def assert_no_gaps(hanger):
    """Every capsule's axis runs into another capsule, and together they are one piece."""
    capsules = hanger.capsules.astype(float)
    axes = np.linspace(capsules[:, :3], capsules[:, 3:6], 400, axis=1)
    depths = np.stack([capsule_distances(capsules, axis).min(axis=1) for axis in axes])
    assert connected_components(depths < 0, directed=False)[0] == 1
    keypoints = np.vstack([hanger.tips, hanger.hook_top, np.zeros(3)])
    assert capsule_distances(capsules, keypoints).min(axis=0).max() < 0


@settings(max_examples=6, derandomize=True, deadline=None)
@given(
    seed=st.integers(0, 10_000),
    unit=st.sampled_from([1.0, 0.01, -0.001, 0.0254]),
    suffix=st.sampled_from(["obj", "ply", "STL", "glb"]),
)
def test_any_pose_unit_and_format_with_flipped_faces(save, seed, unit, suffix):
    truth = make_hanger(seed)
    posed = (Rotation.random(rng=seed).apply(truth.vertices) + np.array([1, 2, 3])) / unit
    faces = truth.faces.copy()
    faces[::3] = faces[::3, ::-1]
    hanger = load_hanger(save(posed, faces, suffix))

    shift = (hanger.tips - truth.tips).mean(axis=0)
    assert np.abs(shift).max() < 0.01
    assert hanger.tips - shift == pytest.approx(truth.tips, abs=0.004)
    assert hanger.hook_top - shift == pytest.approx(truth.hook_top, abs=0.004)
    assert capsule_distances(hanger.capsules, truth.vertices + shift).min(axis=0).max() < 0.004
    assert len(hanger.capsules) <= len(truth.capsules) + 4
    assert_no_gaps(hanger)


@pytest.mark.parametrize(
    ("make", "tip", "most"), [(wire_hanger, 0.2, 28), (wooden_hanger, 0.205, 32)]
)
def test_wire_and_wooden_hangers_are_matched(save, make, tip, most):
    mesh = make()
    hanger = load_hanger(save(mesh.vertices, mesh.faces))
    assert len(hanger.capsules) <= most <= MAX_CAPSULES
    assert hanger.tips[:, 0] == pytest.approx([-tip, tip], abs=0.002)
    assert_no_gaps(hanger)

    shift = [0, hanger.hook_top[1] - 0.105, 0]
    surface = trimesh.sample.sample_surface(mesh, 5000, seed=0)[0] + shift
    surface = surface[np.abs(surface[:, 0]) > 0.005]  # The halves' inner faces are no surface.
    errors = capsule_distances(hanger.capsules.astype(float), surface).min(axis=0)
    assert np.quantile(np.abs(errors), 0.98) < 0.0022


def test_a_wire_loop_stays_closed(save):
    mesh = wire_hanger()
    capsules = load_hanger(save(mesh.vertices, mesh.faces)).capsules.astype(float)
    # Every ray from inside the loop passes well into a capsule.
    angles = np.linspace(0, 2 * np.pi, 360)
    goals = np.c_[0.21 * np.cos(angles), 0.06 * np.sin(angles), 0 * angles]
    corners = [(side * 0.19, y, 0) for side in (-1, 1) for y in np.arange(-0.02, 0.01, 0.0005)]
    for goal in np.vstack([goals, corners]):
        ray = [0, -0.095, 0] + np.linspace(0, 2, 1000)[:, None] * goal
        assert capsule_distances(capsules, ray).min() < -0.0003


def test_a_grip_points_up_and_a_loose_piece_is_dropped(save, caplog):
    truth = make_hanger(0)
    grip = trimesh.creation.box(bounds=[[-0.008, -0.008, -0.05], [0.008, 0.008, 0]])
    label = trimesh.creation.box(bounds=[[1, 1, 1], [1.02, 1.02, 1.002]])
    mesh = trimesh.Trimesh(truth.vertices, truth.faces) + grip + label
    hanger = load_hanger(save(mesh.vertices, mesh.faces))
    assert hanger.vertices[:, 2].max() == pytest.approx(0.05, abs=0.004)
    assert np.abs(hanger.tips[:, 2]).max() < 0.001
    assert "loose pieces" in caplog.text


def test_what_is_no_hanger_is_refused(save, shirt):
    hanger = wire_hanger()
    for mesh in (
        trimesh.creation.icosphere(2, 0.2),
        trimesh.creation.box([0.4, 0.2, 0.01]),
        trimesh.creation.torus(0.2, 0.005),
        trimesh.creation.cylinder(0.005, 0.4),
        trimesh.Trimesh(shirt.vertices * 0.4, shirt.faces),
        trimesh.Trimesh(hanger.vertices * [1, 1, 0], hanger.faces),
        hanger + hanger.copy().apply_translation([0, 0, 0.1]),
        wire([(-0.2, -0.1), (0, 0), (0.2, -0.1), (-0.2, -0.1)], radius=0.005),
    ):
        with pytest.raises(InputError, match="no hanger"):
            load_hanger(save(mesh.vertices, mesh.faces))
