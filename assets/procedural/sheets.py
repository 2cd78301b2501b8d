"""Rectangles of cloth, for textile tests and simple tasks."""

import numpy as np


def make_sheet(length: float, width: float, edge_length: float) -> tuple[np.ndarray, np.ndarray]:
    """Vertices (V, 3) [m] and upward faces (F, 3) of near-equilateral triangles.

    The sheet lies at z = 0, from 0 to `length` in x and centred in y. Its rows run across it.
    """
    rows = max(1, round(length / (edge_length * 3**0.5 / 2)))
    columns = max(1, round(width / edge_length))
    even = np.linspace(-width / 2, width / 2, columns + 1)
    odd = np.concatenate([even[:1], (even[:-1] + even[1:]) / 2, even[-1:]])
    lines = [odd if row % 2 else even for row in range(rows + 1)]
    starts = np.cumsum([0, *map(len, lines)])
    faces = []
    for row in range(rows):
        short_start, long_start = starts[[row + row % 2, row + 1 - row % 2]]
        short, long = short_start + np.arange(columns + 1), long_start + np.arange(columns + 2)
        band = np.vstack(
            [
                np.column_stack([short, long[:-1], long[1:]]),
                np.column_stack([short[:-1], long[1:-1], short[1:]]),
            ]
        )
        faces.append(band[:, ::-1] if row % 2 else band)
    x = np.repeat(np.linspace(0, length, rows + 1), np.diff(starts))
    return np.column_stack([x, np.concatenate(lines), np.zeros(len(x))]), np.vstack(faces)
