import numpy as np
import pytest

from real.perception.plane import table_inverse_depth
from sim.task.camera import Label, look_at


@pytest.fixture(scope="session")
def camera():
    return look_at((0.0, 0.1, 0.6), (0.0, 0.45, 0.0), focal_length=200.0, size=(160, 120))


@pytest.fixture
def slab(camera):
    """Depth and labels of a garment 3 cm high and a thin hanger 8 cm high."""
    labels, heights = np.full((120, 160), Label.TABLE, np.uint8), np.zeros((120, 160))
    labels[40:110, 30:110], heights[40:110, 30:110] = Label.GARMENT_OUTSIDE, 0.03
    labels[20:90, 108:112], heights[20:90, 108:112] = Label.HANGER, 0.08
    return ((1 - heights / 0.6) / table_inverse_depth(camera)).astype(np.float32), labels
