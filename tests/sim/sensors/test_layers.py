import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from assets.errors import InputError
from sim.sensors.layers import layers
from tests.sim.sensors.sensor_scenes import flat_shirt, make_scene, ray_hits, sheet, soup

ONE = np.array([0])


def check_against_brute_force(mesh, xy):
    counts, tops = layers(make_scene(mesh), ONE, xy[None])
    drops, _ = ray_hits(np.c_[xy, np.full(len(xy), 5.0)], (0, 0, -1), mesh[0][mesh[1]])
    np.testing.assert_array_equal(counts[0], np.isfinite(drops).sum(axis=1))
    np.testing.assert_allclose(tops[0], np.where(counts[0], 5 - drops.min(axis=1), 0), atol=2e-4)
    return counts


@settings(derandomize=True, deadline=None, max_examples=25)
@given(st.integers(0, 10_000), st.sampled_from([1, 2, 7, 400]), st.sampled_from([0.1, 3.0]))
def test_matches_brute_force(seed, count, size):
    xy = np.random.default_rng(seed).uniform((-0.3, 0.2), (0.3, 0.8), (count, 2))
    check_against_brute_force(soup(seed, size=size), xy)


def test_a_collar_has_none_one_and_two_layers():
    xy = np.random.default_rng(0).uniform((-0.15, 0.3), (0.15, 0.6), (200, 2))
    assert {0, 1, 2} <= set(check_against_brute_force(flat_shirt(0), xy)[0])


@pytest.mark.parametrize("jitter", [0.0, 0.008])
def test_lines_through_vertices_and_edges_meet_a_sheet_once(jitter):
    vertices, faces = sheet((-0.25, 0.25), (0.25, 0.75), 0.02, cells=16)
    vertices[:, :2] += np.random.default_rng(0).uniform(-jitter, jitter, (len(vertices), 2))
    xy = ((vertices[faces] + vertices[np.roll(faces, 1, axis=1)]) / 2).reshape(-1, 3)
    xy = np.concatenate([xy, vertices])[:, :2]
    xy = xy[(np.abs(xy - (0, 0.5)) < 0.24).all(axis=1)]
    faces[::3] = faces[::3, ::-1]
    counts, tops = layers(make_scene((vertices, faces)), ONE, xy[None])
    assert (counts == 1).all()
    np.testing.assert_allclose(tops, 0.02, atol=1e-6)


def test_many_envs_in_any_order():
    scene = make_scene(*[sheet((0, 0), (1, 1), env / 1000) for env in range(300)])
    envs = np.arange(300)[::-1]
    _, tops = layers(scene, envs, np.full((300, 1, 2), 0.5))
    np.testing.assert_allclose(tops[:, 0], envs / 1000, atol=1e-6)


def test_wild_empty_and_misshapen_queries():
    scene = make_scene(sheet((0, 0), (1, 1), 0.1))
    xy = np.array([[(np.nan, 0.5), (0.5, 0.5), (1e30, 0.5), (-7.9, 7.9)]])
    assert layers(scene, ONE, xy)[0].tolist() == [[0, 1, 0, 0]]
    assert layers(scene, ONE, xy[:, :1])[0].tolist() == [[0]]
    assert layers(scene, ONE[:0], xy[:0])[0].shape == (0, 4)
    with pytest.raises(InputError, match="shape"):
        layers(scene, ONE, np.zeros((1, 4, 3)))
