import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial import ConvexHull

from assets.errors import InputError
from sim.sensors.rays import coverage, ray_directions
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
