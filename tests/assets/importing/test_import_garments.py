import dataclasses

import numpy as np
import pytest
import trimesh
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

from assets.crossings import count_crossings
from assets.errors import InputError
from assets.importing.garments import load_garment, load_surface
from assets.importing.topology import altitudes, area_vectors, face_areas, side_lengths
from assets.procedural.garments import GarmentShape, build_garment, make_garment

SEEDS = st.integers(0, 10_000)


def quick(examples):
    return settings(max_examples=examples, derandomize=True, deadline=None)


def assert_same_points(one, other, tolerance):
    assert KDTree(one).query(other)[0].max() < tolerance
    assert KDTree(other).query(one)[0].max() < tolerance


def assert_same_shape(garment, truth, tolerance):
    mesh = trimesh.Trimesh(garment.vertices, garment.faces, process=False)
    assert mesh.is_winding_consistent
    assert mesh.euler_number == -2
    assert (mesh.triangles_center * area_vectors(mesh.vertices, mesh.faces))[:, 2].sum() > 0
    assert_same_points(garment.vertices, truth.vertices, tolerance)
    for found, true in zip(
        (garment.neck, garment.hem, *garment.cuffs, list(garment.neck_sides)),
        (truth.neck, truth.hem, *truth.cuffs, list(truth.neck_sides)),
        strict=True,
    ):
        assert_same_points(garment.vertices[found], truth.vertices[true], tolerance)


def soup(vertices, faces):
    return vertices[faces].reshape(-1, 3), np.arange(faces.size).reshape(-1, 3)


def joined(vertices, faces, other):
    return np.vstack([vertices, other.vertices]), np.vstack([faces, other.faces + len(vertices)])


def unwelded_with_gaps(vertices, faces, rng):
    vertices, faces = soup(vertices, faces)
    return vertices + rng.uniform(-1e-4, 1e-4, vertices.shape), faces


def separate_panels(vertices, faces, rng):
    front = area_vectors(vertices, faces)[:, 2:] > 0
    return np.vstack([vertices, vertices + 3e-4]), faces + front * len(vertices)


def crack_from_the_hem(vertices, faces, rng):
    x, y, z = vertices.T
    on_crack = (x == 0) & (y < -0.4) & (z > 0)
    right = x[faces].mean(axis=1, keepdims=True) > 0
    return np.vstack([vertices, vertices]), faces + (on_crack[faces] & right) * len(vertices)


def some_flipped(vertices, faces, rng):
    return vertices, np.where(rng.random((len(faces), 1)) < 0.3, faces[:, ::-1], faces)


def mirrored(vertices, faces, rng):
    return vertices * [-1, 1, 1], faces


def double_sided(vertices, faces, rng):
    return np.vstack([vertices, vertices]), np.vstack([faces, faces[:, ::-1] + len(vertices)])


def degenerate_and_unused(vertices, faces, rng):
    a, b, _ = faces[rng.integers(len(faces))]
    extra = [(vertices[a] + vertices[b]) / 2, [50, 50, 50]]
    junk = [[a, a, b], [a, b, len(vertices)]]
    return np.vstack([vertices, extra]), np.vstack([faces, junk, faces[:9]])


def fin(vertices, faces, rng):
    a, b, _ = faces[700]
    return np.vstack([vertices, vertices[a] + 0.01]), np.vstack([faces, [a, b, len(vertices)]])


def button(vertices, faces, rng):
    return joined(vertices, faces, trimesh.creation.icosphere(1, 0.006).apply_translation(3 * [1]))


def missing_face(vertices, faces, rng):
    middle = np.linalg.norm(vertices[faces].mean(axis=1) - [0.1, -0.3, 0.1], axis=1).argmin()
    return vertices, np.delete(faces, middle, axis=0)


@pytest.mark.parametrize(
    "damage",
    [
        unwelded_with_gaps,
        separate_panels,
        crack_from_the_hem,
        some_flipped,
        mirrored,
        double_sided,
        degenerate_and_unused,
        fin,
        button,
        missing_face,
    ],
)
@quick(2)
@given(seed=SEEDS)
def test_a_damaged_file_gives_the_clean_garment(save, damage, seed):
    truth = make_garment(seed)
    vertices, faces = damage(truth.vertices.astype(float), truth.faces, np.random.default_rng(seed))
    garment = load_garment(save(vertices, faces))
    assert garment.faces.shape == truth.faces.shape
    assert_same_shape(garment, load_garment(save(truth.vertices, truth.faces)), 0.001)


def test_a_seam_two_millimetres_wide_is_welded(save, shirt):
    right = shirt.vertices[shirt.faces, 0].mean(axis=1, keepdims=True) > 0
    halves = np.vstack([shirt.vertices, shirt.vertices + np.array([0.002, 0, 0])])
    garment = load_garment(save(halves, shirt.faces + right * len(shirt.vertices)))
    assert garment.vertices.shape == shirt.vertices.shape


def test_repairs_are_logged_and_a_clean_file_is_silent(save, shirt, caplog):
    load_garment(save(shirt.vertices, shirt.faces))
    assert not caplog.text
    load_garment(save(*button(shirt.vertices, shirt.faces[:, ::-1], None)))
    assert f"loose pieces dropped: 1; faces turned over: {len(shirt.faces)}" in caplog.text


@quick(20)
@given(
    seed=SEEDS,
    unit=st.sampled_from([1.0, 0.01, 0.001, 0.0254]),
    suffix=st.sampled_from(["obj", "PLY", "Stl", "glb"]),
)
def test_any_pose_unit_and_format(save, seed, unit, suffix):
    truth = make_garment(seed)
    posed = (Rotation.random(rng=seed).apply(truth.vertices) + np.array([2, -1, 0.5])) / unit
    garment = load_garment(save(posed, truth.faces, suffix))
    assert_same_shape(garment, truth, 0.007)
    if suffix != "Stl":
        assert np.array_equal(garment.faces, truth.faces)
        assert garment.neck_sides == truth.neck_sides


@pytest.mark.parametrize("droop", [-0.6, 0.75])
def test_sleeves_straight_out_or_hanging_down(save, droop):
    truth = build_garment(GarmentShape(sleeve_length=0.5, sleeve_droop=0.6, length=0.5), "long")
    x, y, z = truth.vertices.T
    turn = np.exp(-1j * droop * ((np.abs(x) - 0.25) / 0.2).clip(0, 1))
    bent = (np.abs(x) + 1j * y - (0.25 - 0.22j)) * turn + (0.25 - 0.22j)
    truth = dataclasses.replace(truth, vertices=np.c_[np.sign(x) * bent.real, bent.imag, z])
    assert_same_shape(load_garment(save(truth.vertices[:, [1, 2, 0]], truth.faces)), truth, 0.025)


def test_the_surface_keeps_the_files_axes_and_resolution(save):
    truth = make_garment(1, edge_length=0.04)
    vertices, faces = load_surface(save(truth.vertices[:, [2, 0, 1]] * 1000, truth.faces, "stl"))
    assert faces.shape == truth.faces.shape
    assert_same_points(vertices, truth.vertices[:, [2, 0, 1]], 1e-6)


@quick(6)
@given(seed=SEEDS, edges=st.sampled_from([(0.04, 0.02), (0.02, 0.03), (0.02, 0.014)]))
def test_remeshing_keeps_the_shape_with_even_triangles(save, seed, edges):
    truth, wanted = make_garment(seed, edge_length=edges[0]), edges[1]
    garment = load_garment(save(truth.vertices, truth.faces), edge_length=wanted)
    assert_same_shape(garment, truth, max(edges))
    mesh = garment.vertices, garment.faces
    assert side_lengths(*mesh).mean() == pytest.approx(wanted, rel=0.12)
    assert altitudes(*mesh).min() > 0.3 * wanted
    true_area = face_areas(truth.vertices, truth.faces).sum()
    assert face_areas(*mesh).sum() == pytest.approx(true_area, rel=0.02)


def test_a_dense_mesh_is_coarsened_and_keeps_the_point_of_its_neck(save):
    truth = build_garment(GarmentShape(neckline="v", opening_depth=0.1), "v")
    dense = trimesh.remesh.subdivide(*trimesh.remesh.subdivide(truth.vertices, truth.faces))
    garment = load_garment(save(*dense))
    assert_same_shape(garment, truth, 0.02)
    assert side_lengths(garment.vertices, garment.faces).mean() == pytest.approx(0.02, rel=0.1)
    lowest = truth.vertices[truth.neck, 1].min()
    assert garment.vertices[garment.neck, 1].min() == pytest.approx(lowest, abs=0.001)


def test_one_sliver_is_remeshed_away(save, shirt):
    vertices, (a, b, c) = shirt.vertices.copy(), shirt.faces[900]
    vertices[a] = (vertices[b] + vertices[c]) / 2
    garment = load_garment(save(vertices, shirt.faces))
    assert altitudes(garment.vertices, garment.faces).min() > 0.3 * 0.02


@pytest.mark.parametrize(("depth", "suffix"), [(0.0, "obj"), (0.01, "stl"), (0.04, "glb")])
def test_a_flat_garment_is_opened_up(save, shirt, depth, suffix):
    flat = dataclasses.replace(shirt, vertices=shirt.vertices * [1, 1, depth])
    garment = load_garment(save(Rotation.random(rng=1).apply(flat.vertices), flat.faces, suffix))
    assert_same_shape(garment, flat, 0.02)
    assert count_crossings(garment.vertices, garment.faces) == 0
    x, y, z = garment.vertices.T
    assert np.abs(z[(np.abs(x) < 0.15) & (y < -0.15)]).min() >= 0.003
    assert z[garment.neck[y[garment.neck].argmin()]] > 0


def not_garments(shirt):
    vertices, faces = shirt.vertices.astype(float), shirt.faces
    sphere, tube = trimesh.creation.icosphere(2, 0.25), trimesh.creation.cylinder(0.2, 0.6)
    neck_cap = np.c_[np.roll(shirt.neck, 1), shirt.neck, np.full(len(shirt.neck), len(vertices))]
    dented = vertices.copy()
    dented[np.linalg.norm(vertices - [0, -0.35, 0.05], axis=1) < 0.06, 2] -= 0.15
    front = faces[area_vectors(vertices, faces)[:, 2] > 0]
    twin = trimesh.Trimesh(vertices + 1, faces)
    return {
        "no openings": (sphere.vertices, sphere.faces),
        "perfectly flat": (vertices * [1, 1, 0], front),
        "2 openings": (tube.vertices, tube.faces[np.abs(tube.face_normals[:, 2]) < 0.5]),
        "3 openings": (np.vstack([vertices, [0, 0.02, 0]]), np.vstack([faces, neck_cap])),
        "2 separate pieces": joined(vertices, faces, twin),
        "not manifold": (
            np.vstack([vertices, vertices * [1, 1, 0.5]]),
            np.vstack([faces, faces + len(vertices) * ~np.isin(faces, shirt.hem)]),
        ),
        "passes through itself": (dented, faces),
        "Scale it": (vertices * 10, faces),
        "seams cannot be told": soup(vertices * [1, 1, 0], np.vstack([front, front[:, ::-1]])),
    }


def test_what_is_no_garment_is_refused_with_the_cause(save, shirt):
    for cause, mesh in not_garments(shirt).items():
        with pytest.raises(InputError, match=cause):
            load_garment(save(*mesh))


@pytest.mark.parametrize("edge_length", [0.0, 20.0, float("nan")])
def test_a_bad_edge_length_is_refused(save, shirt, edge_length):
    with pytest.raises(InputError, match="edge length"):
        load_garment(save(shirt.vertices, shirt.faces), edge_length=edge_length)
