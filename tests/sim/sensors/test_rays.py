import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial import ConvexHull

from assets.errors import InputError
from sim.sensors.rays import coverage, nearest_hits, ray_directions
from tests.sim.sensors.sensor_scenes import flat_shirt, make_scene, ray_hits, sheet, soup

ONE = np.array([0])


def brute_force(mesh, point):
    return np.isfinite(ray_hits(point, ray_directions(), mesh[0][mesh[1]])[0]).any(axis=1).mean()


@settings(derandomize=True, deadline=None, max_examples=25)
@given(st.integers(0, 10_000), st.sampled_from([0.03, 0.1, 0.5]))
def test_matches_brute_force(seed, size):
    mesh = soup(seed, 60, size)
    points = mesh[0][:9:3] + np.random.default_rng(seed).normal(0, size / 3, (3, 3))
    shares = coverage(make_scene(mesh), ONE, points[None])[0]
    assert shares.tolist() == [brute_force(mesh, point) for point in points]


def test_matches_brute_force_at_a_collar():
    point = np.array([-0.05, 0.48, 0.012])
    share = coverage(make_scene(flat_shirt(0)), ONE, point[None, None])[0, 0]
    assert 0.1 < share == brute_force(flat_shirt(0), point)


def test_a_closed_surface_leaks_no_ray_even_through_its_vertices():
    sphere = ray_directions() * 0.3, ConvexHull(ray_directions()).simplices
    points = np.array([[(0, 0, 0), (0.1, -0.2, 0.1), (np.nan, 0, 0)]])
    assert coverage(make_scene(sphere), ONE, points).tolist() == [[1, 1, 0]]


def test_the_face_of_a_cube_covers_a_sixth():
    scene = make_scene(sheet((-1, -1), (1, 1), 1.0, cells=10))
    assert coverage(scene, ONE, np.zeros((1, 1, 3)))[0, 0] == pytest.approx(1 / 6, abs=0.005)
    with pytest.raises(InputError, match="shape"):
        coverage(scene, ONE, np.zeros((1, 3)))


@settings(derandomize=True, deadline=None, max_examples=15)
@given(st.integers(0, 10_000))
def test_nearest_hits_match_ray_tracing(seed):
    vertices, faces = soup(seed, count=600, size=0.05)
    origins, directions = np.random.default_rng(seed).normal((0, 0.5, 0.25), 0.3, (2, 1, 40, 3))
    directions -= (0, 0.5, 0.25)
    scene = make_scene(soup(0), (vertices, faces))
    (distances,), (normals,) = nearest_hits(scene, np.array([1]), origins, directions)
    units = directions[0] / np.linalg.norm(directions[0], axis=1, keepdims=True)
    traced, _ = ray_hits(origins[0], units, vertices[faces])
    np.testing.assert_allclose(distances, traced.min(axis=1), atol=1e-4)
    hit = np.isfinite(distances)
    a, b, c = vertices[faces[traced.argmin(axis=1)]].transpose(1, 0, 2)
    assert np.abs([np.vecdot(normals, b - a), np.vecdot(normals, c - a)]).max() < 1e-5
    assert (np.vecdot(normals, units)[hit] < 0).all()
    np.testing.assert_allclose(np.linalg.norm(normals, axis=1), hit, atol=1e-5)


def test_a_broken_ray_hits_nothing():
    scene = make_scene(sheet((-1, -1), (1, 1), 0.5))
    origins = np.array([[[0.0, 0, 0], [np.nan, 0, 0], [0, 0, 0]]])
    directions = np.array([[[0.0, 0, 2], [0, 0, 1], [0, 0, 0]]])
    distances, _ = nearest_hits(scene, np.array([0]), origins, directions)
    assert distances.tolist() == [[0.5, np.inf, np.inf]]
