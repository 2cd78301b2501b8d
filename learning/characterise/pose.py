"""How much of a channel the arm's pose alone accounts for."""

import warnings

import numpy as np
from scipy.cluster.vq import kmeans2

from learning.characterise.statistics import Estimate, jackknife

POSE_GROUPS = 16


def pose_dependence(
    values: np.ndarray, poses: np.ndarray, episodes: np.ndarray, rng: np.random.Generator
) -> tuple[Estimate, np.ndarray]:
    """The share of variance that groups of like poses explain, and their means (groups, entries).

    Each episode is predicted from the other episodes alone, so that a channel that ignores the pose
    scores about zero. The arguments have a row for each frame.
    """
    groups = _group(poses, rng)
    _, episodes = np.unique(episodes, return_inverse=True)
    offsets = values - values.mean(axis=0)
    counts = np.zeros((episodes.max() + 1, groups.max() + 1, 1))
    sums = np.zeros((*counts.shape[:2], values.shape[1]))
    np.add.at(counts, (episodes, groups), 1)
    np.add.at(sums, (episodes, groups), offsets)
    by_others = (sums.sum(axis=0) - sums) / (counts.sum(axis=0) - counts).clip(min=1)
    squares = np.zeros((2, len(counts), values.shape[1]))
    np.add.at(squares[0], episodes, (offsets - by_others[episodes, groups]) ** 2)
    np.add.at(squares[1], episodes, offsets**2 if len(counts) > 1 else np.nan)
    explained = jackknife(squares, lambda left, total: 1 - left / total, limits=(-np.inf, 1))
    return explained, values.mean(axis=0) + sums.sum(axis=0) / counts.sum(axis=0)


def _group(poses: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """By k-means, with each joint scaled by its spread. The numbers have no gaps."""
    spread = poses.std(axis=0)
    scaled = poses / np.where(spread > 0, spread, 1.0)
    distinct = np.unique(scaled, axis=0)
    first = rng.choice(distinct, min(POSE_GROUPS, len(distinct)), replace=False)
    with warnings.catch_warnings(action="ignore"):  # Of a group that ends up empty.
        return np.unique(kmeans2(scaled, first, minit="matrix")[1], return_inverse=True)[1]
