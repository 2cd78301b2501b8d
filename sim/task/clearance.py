"""Gaps [m] between rigid parts, which are capsules (..., K, 7): both ends and the radius.

A negative gap is an overlap.
"""

import numpy as np

from sim.task.kinematics import PART_NAMES

_NEAR_THE_BASE, _NEAR_THE_TOOL = slice(0, PART_NAMES.index("elbow")), slice(-4, None)
_FOREARM = slice(PART_NAMES.index("forearm"), PART_NAMES.index("forearm") + 1)


def table_gap(arm: np.ndarray) -> np.ndarray:
    """Between the table top at z = 0 and an arm, whose base may stand on it, (...)."""
    return (np.minimum(arm[..., 1:, 2], arm[..., 1:, 5]) - arm[..., 1:, 6]).min(axis=-1)


def self_gap(arm: np.ndarray) -> np.ndarray:
    """Between those parts of one arm that are not neighbours, (...)."""
    return np.minimum(
        gap(arm[..., _NEAR_THE_BASE, :], arm[..., _NEAR_THE_TOOL, :]),
        gap(arm[..., _FOREARM, :], arm[..., -2:, :]),
    )


def gap(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The smallest between any capsule of `first` and any of `second`, (...)."""
    return pair_gaps(first, second).min(axis=(-2, -1))


def pair_gaps(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Between each capsule of `first` and each of `second`, (..., K, L)."""
    one, other = first[..., :, None, :], second[..., None, :, :]
    u, v = one[..., 3:6] - one[..., :3], other[..., 3:6] - other[..., :3]
    w = one[..., :3] - other[..., :3]
    uu, vv = np.vecdot(u, u) + 1e-12, np.vecdot(v, v) + 1e-12
    uv, uw, vw = np.vecdot(u, v), np.vecdot(u, w), np.vecdot(v, w)
    s = ((uv * vw - vv * uw) / np.maximum(uu * vv - uv * uv, 1e-24)).clip(0, 1)
    t = ((uv * s + vw) / vv).clip(0, 1)
    s = ((uv * t - uw) / uu).clip(0, 1)
    between = w + s[..., None] * u - t[..., None] * v
    return np.sqrt(np.vecdot(between, between)) - one[..., 6] - other[..., 6]
