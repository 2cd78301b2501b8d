from dataclasses import replace

import numpy as np
import pytest
import trimesh
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial import KDTree

from assets.errors import InputError
from assets.procedural.garments import (
    GarmentShape,
    build_garment,
    garment_split,
    make_garment,
    sample_shape,
)
from assets.procedural.pattern import LIMITS, draw_pattern

NECKLINES = ["crew", "v", "scoop", "placket"]


@pytest.fixture(scope="module")
def garments():
    return [make_garment(index) for index in range(144)]


def as_mesh(garment):
    return trimesh.Trimesh(garment.vertices, garment.faces, process=False)


def girth(garment, loop):
    points = garment.vertices[loop]
    return np.linalg.norm(points - np.roll(points, 1, axis=0), axis=1).sum()


def altitudes(mesh):
    return 2 * mesh.area_faces / mesh.edges_unique_length[mesh.faces_unique_edges].max(axis=1)


def clearance(garment):
    """Least distance between a vertex and a face, or two edges, that share no vertex."""
    mesh = as_mesh(garment)
    reach = 1.5 * mesh.edges_unique_length.max()
    near = KDTree(mesh.vertices).sparse_distance_matrix(
        KDTree(mesh.triangles_center), reach, output_type="ndarray"
    )
    near = near[(mesh.faces[near["j"]] != near["i"][:, None]).all(axis=1)]
    points = mesh.vertices[near["i"]]
    # In millimetres, because trimesh's tolerances are absolute.
    closest = trimesh.triangles.closest_point(1e3 * mesh.triangles[near["j"]], 1e3 * points) / 1e3

    edges = mesh.edges_unique
    pairs = edges[KDTree(mesh.vertices[edges].mean(1)).query_pairs(reach, output_type="ndarray")]
    pairs = pairs[(pairs[:, 0, :, None] != pairs[:, 1, None, :]).all(axis=(1, 2))]
    a, b, c, d = mesh.vertices[pairs.reshape(-1, 4).T]
    u, v, w = b - a, d - c, c - a
    normal = np.cross(u, v)
    squared = np.maximum(np.vecdot(normal, normal), 1e-30)
    # Where the nearest points are ends, the vertex-face distances already cover the pair.
    s, t = (np.clip(np.vecdot(np.cross(w, e), normal) / squared, 0, 1)[:, None] for e in (v, u))
    gaps = np.concatenate([closest - points, w + t * v - s * u])
    return np.linalg.norm(gaps, axis=1).min()


def assert_is_a_top(garment):
    """One outward-facing manifold whose boundary is exactly the four named loops."""
    mesh = as_mesh(garment)
    directed = set(map(tuple, mesh.edges.tolist()))
    assert len(directed) == len(mesh.edges)
    boundary = {frozenset(edge) for edge in directed if edge[::-1] not in directed}
    loops = [garment.neck, garment.hem, *garment.cuffs]
    named = [frozenset(e) for loop in loops for e in zip(loop, np.roll(loop, 1), strict=True)]
    assert set(named) == boundary
    assert len(named) == len(boundary)
    assert mesh.euler_number == -2
    assert mesh.referenced_vertices.all()
    assert mesh.face_normals[mesh.triangles_center[:, 2].argmax(), 2] > 0.5


def test_every_garment_is_a_top_of_the_default_size(garments):
    for garment in garments:
        assert_is_a_top(garment)
        assert 2000 <= len(garment.vertices) <= 2800
        assert 0.08 <= np.ptp(garment.vertices[:, 2]) <= 0.12
        assert (garment.vertices.dtype, garment.faces.dtype) == (np.float32, np.int32)


def test_triangles_are_uniform_and_seams_are_round(garments):
    for garment in garments:
        mesh = as_mesh(garment)
        lengths = mesh.edges_unique_length
        assert np.degrees(mesh.face_angles.min()) >= 30
        assert 0.7 <= lengths.min() / lengths.mean() <= lengths.max() / lengths.mean() <= 1.45
        assert altitudes(mesh).min() >= 0.55 * lengths.mean()
        assert np.degrees(mesh.face_adjacency_angles.max()) < 75


@pytest.mark.parametrize("neckline", NECKLINES)
@pytest.mark.parametrize("sleeve_length", [0.0, 0.06, 0.42])
def test_nothing_touches_at_rest(neckline, sleeve_length):
    shape = GarmentShape(
        neckline=neckline, opening_depth=0.09, sleeve_length=sleeve_length, sleeve_droop=0.55
    )
    assert clearance(build_garment(shape, "top")) >= 0.008


def test_landmarks_follow_the_frame(garments):
    for garment in garments:
        vertices = garment.vertices
        left, right = vertices[list(garment.neck_sides)]
        assert set(garment.neck_sides) <= set(garment.neck)
        assert left[0] == -right[0] < 0
        assert left[1] == right[1] == 0
        assert vertices[:, 2].min() == pytest.approx(-vertices[:, 2].max())
        assert (
            vertices[garment.cuffs[0], 0].max() < -0.15 < 0.15 < vertices[garment.cuffs[1], 0].min()
        )
        assert vertices[garment.hem, 1].max() < -0.5
        centre = vertices[garment.neck][vertices[garment.neck, 0] == 0]
        back, front = centre[centre[:, 2].argsort()]
        assert back[1] - front[1] > 0.03


@pytest.mark.parametrize("index", range(8))
def test_inflating_keeps_the_measurements_of_the_flat_pattern(index):
    shape = sample_shape(np.random.default_rng(index))
    garment, pattern = build_garment(shape, "top"), draw_pattern(shape)
    necks = (pattern.front_neck, pattern.back_neck)
    outlines = [np.concatenate(pattern.outline(neck)) for neck in necks]
    area = sum((outline.conj() * np.roll(outline, -1)).imag.sum() for outline in outlines)
    neck = 2 * sum(np.abs(np.diff(curve)).sum() for curves in necks for curve in curves)
    hem = 2 * (shape.shoulder_width + shape.chest_ease + shape.hem_flare)
    assert as_mesh(garment).area == pytest.approx(area, rel=0.01)
    assert girth(garment, garment.neck) == pytest.approx(neck, rel=0.03)
    assert girth(garment, garment.hem) == pytest.approx(hem, rel=0.01)


def test_resolution_changes_the_mesh_and_not_the_shape():
    coarse, default, fine = (make_garment(2, edge_length=edge) for edge in (0.045, 0.02, 0.006))
    assert len(coarse.vertices) < 700
    assert len(fine.vertices) > 20_000
    for garment in (coarse, fine):
        assert_is_a_top(garment)
        assert as_mesh(garment).area == pytest.approx(as_mesh(default).area, rel=0.02)
        np.testing.assert_allclose(as_mesh(garment).bounds, as_mesh(default).bounds, atol=0.015)


def test_a_garment_depends_on_its_seed_and_index_alone(garments):
    assert garments[17].name == "shirt-0017"
    np.testing.assert_array_equal(make_garment(17).vertices, garments[17].vertices)
    others = [*garments, make_garment(17, seed=1)]
    assert len({garment.vertices.tobytes() for garment in others}) == len(others)


def test_split_is_120_to_24():
    assert [garment_split(index) for index in range(144)].count("test") == 24


def test_samples_cover_every_style():
    rng = np.random.default_rng(0)
    shapes = [sample_shape(rng) for _ in range(144)]
    assert {shape.neckline for shape in shapes} == set(NECKLINES)
    sleeves = [shape.sleeve_length for shape in shapes]
    assert min(sleeves) == 0
    assert max(sleeves) > 0.38


@st.composite
def allowed_shapes(draw):
    fields = {name: draw(st.floats(*limits)) for name, limits in LIMITS.items()}
    if fields["sleeve_length"] < 0.06:
        fields["sleeve_length"] = 0.0
    necklines = NECKLINES if fields["opening_depth"] >= 0.07 else NECKLINES[:-1]
    return GarmentShape(neckline=draw(st.sampled_from(necklines)), **fields)


@settings(derandomize=True, deadline=None, max_examples=60)
@given(allowed_shapes(), st.floats(0.012, 0.033))
def test_any_allowed_shape_meshes_well(shape, edge_length):
    garment = build_garment(shape, "top", edge_length)
    assert_is_a_top(garment)
    mesh = as_mesh(garment)
    assert altitudes(mesh).min() > 0.3 * mesh.edges_unique_length.mean()


@pytest.mark.parametrize("edge_length", [0.005, 0.05, 20, float("nan")])
def test_edge_lengths_out_of_range_are_refused(edge_length):
    with pytest.raises(InputError, match=r"0\.006 to 0\.045"):
        make_garment(0, edge_length=edge_length)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"length": 65.0}, "length is 65.0"),
        ({"depth": float("nan")}, "depth is nan"),
        ({"neckline": "boat"}, "crew, v, scoop, placket"),
        ({"sleeve_length": 0.01}, "0 for no sleeves"),
        ({"neckline": "placket", "opening_depth": 0.04}, "slit"),
    ],
)
def test_impossible_shapes_are_refused(change, cause):
    with pytest.raises(InputError, match=cause):
        replace(GarmentShape(), **change)


def test_cuffs_too_narrow_for_the_edges_are_refused():
    shape = GarmentShape(armhole_height=0.17, sleeve_length=0.5, sleeve_droop=0.65, cuff_taper=0.55)
    with pytest.raises(InputError, match="shorter edges"):
        build_garment(shape, "top", 0.045)


def test_negative_indices_and_seeds_are_refused():
    with pytest.raises(InputError, match="index"):
        make_garment(-1)
    with pytest.raises(InputError, match="seed"):
        make_garment(0, seed=-1)
