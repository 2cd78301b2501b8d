import numpy as np
import pytest


@pytest.fixture
def two_layers():
    """Vertices and faces of two 9 x 9 sheets with 1.5 cm cells, 3 cm apart and off centre."""
    x, y = np.mgrid[:9, :9].reshape(2, -1) * 0.015
    corner = np.arange(81).reshape(9, 9)[:-1, :-1].reshape(-1, 1)
    faces = np.concatenate([corner + np.array([0, 9, 10]), corner + np.array([0, 10, 1])])
    layers = [np.stack([x + 1, y - 2, np.full(81, z)], axis=1) for z in (0.5, 0.53)]
    return np.concatenate(layers), np.concatenate([faces, faces + 81])
