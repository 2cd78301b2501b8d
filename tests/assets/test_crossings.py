import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from assets.crossings import count_crossings, count_segment_crossings
from assets.errors import InputError


def sheet(n=6):
    x, y = np.meshgrid(np.linspace(0, 1, n), np.linspace(0, 1, n), indexing="ij")
    corner = np.arange(n * n).reshape(n, n)[:-1, :-1].reshape(-1, 1)
    faces = np.concatenate([corner + np.array([0, n, n + 1]), corner + np.array([0, n + 1, 1])])
    return np.stack([x.ravel(), y.ravel(), np.zeros(n * n)], axis=1), faces


def brute_force(vertices, faces):
    edges = {tuple(sorted(pair)) for face in faces for pair in itertools.combinations(face, 2)}
    count = 0
    for edge, face in itertools.product(edges, faces):
        if not set(edge) & set(face):
            (p, q), (a, b, c) = vertices[list(edge)], vertices[face]
            t, u, v = np.linalg.solve(np.stack([p - q, b - a, c - a], axis=1), p - a)
            count += 0 < t < 1 and u > 0 and v > 0 and u + v < 1
    return count


@settings(derandomize=True, max_examples=20, deadline=None)
@given(seed=st.integers(0, 2**32 - 1), noise=st.floats(0.05, 0.6))
def test_agrees_with_brute_force_on_crumpled_sheets(seed, noise):
    rng = np.random.default_rng(seed)
    vertices, faces = sheet(5)
    vertices += rng.normal(0, noise, vertices.shape)
    vertices[rng.integers(len(vertices))] *= 20  # One exploded vertex makes some very long edges.
    assert count_crossings(vertices, faces) == brute_force(vertices, faces)


def test_layers_lying_in_one_tilted_plane_do_not_cross():
    vertices, faces = sheet()
    both = np.concatenate([vertices, vertices + np.array([0.03, 0.07, 0])])
    tilted = Rotation.from_rotvec([0.3, 0.5, 0.7]).apply(both)
    assert count_crossings(tilted, np.concatenate([faces, faces + len(vertices)])) == 0


@pytest.mark.parametrize(
    ("segment", "expected"),
    [
        ([[0.33, 0.47, -5], [0.33, 0.47, 0.01]], 1),
        ([[0.33, 0.47, 0.01], [0.33, 0.47, 1]], 0),
        ([[1.2, 0.5, -1], [1.2, 0.5, 1]], 0),
        ([[0.1, 0.1, -1], [0.1, 0.1, 1]], 2),
    ],
    ids=["through", "short", "beside", "through a seam"],
)
def test_segment_crossings(segment, expected):
    assert count_segment_crossings(*sheet(), [segment]) == expected


def test_no_segments_cross_nothing():
    assert count_segment_crossings(*sheet(), np.empty((0, 2, 3))) == 0


def test_a_diverged_mesh_is_not_reported_as_clean():
    vertices, faces = sheet()
    vertices[3, 0] = np.nan
    with pytest.raises(InputError, match="NaN"):
        count_crossings(vertices, faces)
