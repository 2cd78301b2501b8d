"""Blow up two flat sewn panels into a rounded shell while keeping their edge lengths."""

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import SuperLU, splu
from scipy.spatial import KDTree

_ITERATIONS = 16
_HOLD_LENGTH = 0.03
"""Over distances shorter than this [m], the heights give way to the edge lengths."""


def inflate(
    flat: np.ndarray, faces: np.ndarray, side: np.ndarray, depth: float, edge_length: float
) -> np.ndarray:
    """Positions [m] (V, 3) of the right half of a garment, `depth` [m] from back to front.

    Args:
        flat: Where the vertices lie in the pattern, x + iy [m] (V,). Those at x = 0 stay there.
        faces: Both panels' triangles (F, 3).
        side: 1 on the front panel, -1 on the back and 0 on the seams (V,).
        depth: From back to front [m].
        edge_length: The typical one [m].
    """
    difference = _edge_differences(faces, len(flat))
    gather = difference.T.tocsr()
    laplacian = gather @ difference
    flat_edges = difference @ flat
    lengths = np.abs(flat_edges)

    height = side * _height(flat, side == 0, depth / 2)
    hold = (edge_length / _HOLD_LENGTH) ** 2
    solve_x = _factorize(laplacian, 1e9 * (flat.real == 0.0)).solve
    solve_y = _factorize(laplacian, np.arange(len(flat)) == 0).solve
    solve_z = _factorize(laplacian, np.full(len(flat), hold)).solve

    rise = difference @ height
    run = flat_edges * np.sqrt(np.maximum(1 - (rise / lengths) ** 2, 0.0))
    edges = np.column_stack([run.real, run.imag, rise])
    for _ in range(_ITERATIONS):
        x, y, z = (gather @ edges).T
        positions = np.column_stack([solve_x(x), solve_y(y), solve_z(z + hold * height)])
        edges = difference @ positions
        edges *= (lengths / np.sqrt(np.einsum("ij,ij->i", edges, edges)))[:, None]
    return positions


def _height(flat: np.ndarray, on_seam: np.ndarray, radius: float) -> np.ndarray:
    """Leaves the seams vertically, so that they are round, and levels off at `radius` [m]."""
    points = np.column_stack([flat.real, flat.imag])
    distance = KDTree(points[on_seam]).query(points)[0]
    return radius * np.tanh(distance / radius)


def _edge_differences(faces: np.ndarray, count: int) -> sparse.csr_array:
    """The matrix (E, V) that turns positions into edge vectors."""
    start, end = faces.ravel().astype(np.int64), faces[:, [1, 2, 0]].ravel()
    keys = np.unique(np.minimum(start, end) * count + np.maximum(start, end), return_counts=True)[0]
    ends = np.column_stack(np.divmod(keys, count)).ravel()
    signs = np.tile([-1.0, 1.0], len(keys))
    return sparse.csr_array((signs, ends, np.arange(0, len(ends) + 1, 2)), (len(keys), count))


def _factorize(laplacian: sparse.csr_array, diagonal: np.ndarray) -> SuperLU:
    matrix = (laplacian + sparse.diags_array(diagonal, dtype=float)).tocsc()
    return splu(matrix, "MMD_AT_PLUS_A", diag_pivot_thresh=0.0, relax=1, panel_size=1)
