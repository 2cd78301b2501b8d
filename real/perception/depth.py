"""Refines a poor depth picture: drops false readings, fills holes and calms noise."""

import numpy as np

from assets.errors import InputError
from assets.extras import import_extra
from real.perception.plane import pixel_area, table_inverse_depth
from sim.task.camera import Camera, Label
from sim.task.collar import NOMINAL

_BELOW_TABLE = 0.03
"""A reading further than this [m] under the table is a reflection, or the floor."""
_SPIKE = 0.02
"""So far [m] in height from the median of its neighbours, a reading is false."""
_FEWEST_READINGS = 0.02
_FARTHEST = 4.0  # [m]
_FIT_ROUNDS, _FIT_SAMPLES = 4, 20_000


def refine_depth(
    depth: np.ndarray,
    labels: np.ndarray,
    camera: Camera,
    smoothing: float,
    guess: np.ndarray | None = None,
) -> np.ndarray:
    """Depth [m] (H, W) without holes, where 0, NaN or infinity was no reading.

    What is smoothed and filled in is the readings' departure from a prior, and never across the
    outline of a mask, so that a hanger keeps its height and the table stays flat.

    Args:
        labels: Values of `Label`, (H, W).
        smoothing: Standard deviation of the blur, on the table at the collar [m].
        guess: Inverse depth up to scale and offset, (H, W), as the prior. Default: the bare table.
    """
    cv2 = import_extra("cv2", "perception")
    table, above = table_inverse_depth(camera), camera.X_world_camera[0, 2, 3]
    depth = np.where(np.isfinite(depth) & (depth > 0), depth, 0.0).astype(np.float32)
    heights = (above * (1.0 - depth * table)).astype(np.float32)
    valid = (depth > 0) & (heights > -_BELOW_TABLE)
    if valid.mean() < _FEWEST_READINGS:
        raise InputError(
            f"Only {valid.mean():.1%} of the depth picture lies on or above the table. Check that "
            "depth is in metres, and calibrate the camera and the table again."
        )
    prior = table if guess is None else _fitted(guess, depth, valid)
    in_range = prior > 1.0 / _FARTHEST
    # 1 - depth / prior depth, times the camera's height: on the bare table's prior, the height.
    departure = (above * (1.0 - depth * prior)).astype(np.float32)
    sigma = smoothing / np.sqrt(pixel_area(camera, NOMINAL[:2]))
    garment = (labels == Label.GARMENT_OUTSIDE) | (labels == Label.GARMENT_INSIDE)
    hanger = labels == Label.HANGER
    refined = np.zeros_like(depth)
    for region in (garment, hanger, ~garment & ~hanger):
        x, y, width, height = cv2.boundingRect((region & in_range).view(np.uint8))
        box = np.s_[y : y + height, x : x + width]
        if (known := (valid & region & in_range)[box]).any():
            values = _smooth_and_whole(departure[box], known, sigma)
            np.copyto(refined[box], values, where=region[box])
    return np.where(in_range, (1.0 - refined / above) / np.maximum(prior, 1e-6), 0.0).astype("f4")


def _smooth_and_whole(values: np.ndarray, known: np.ndarray, sigma: float) -> np.ndarray:
    cv2 = import_extra("cv2", "perception")
    known = known & (np.abs(values - cv2.medianBlur(_filled(values, known), 5)) < _SPIKE)
    whole = _filled(values, known)
    return cv2.GaussianBlur(whole, (0, 0), sigma) if sigma > 0 else whole


def _filled(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Pull and push: what has no weight comes from a picture of half the size, filled likewise."""
    cv2 = import_extra("cv2", "perception")
    weights = weights.astype(np.float32)
    if weights.all() or not weights.any():
        return values
    coarse_weights = cv2.pyrDown(weights)
    coarse = cv2.pyrDown(values * weights) / np.maximum(coarse_weights, 1e-30)
    smooth = cv2.pyrUp(_filled(coarse, coarse_weights > 0), dstsize=values.shape[::-1])
    return np.where(weights > 0, values, smooth)


def _fitted(guess: np.ndarray, depth: np.ndarray, valid: np.ndarray) -> np.ndarray:
    """`guess`, scaled and shifted onto the readings' inverse depth, the worst of them ignored."""
    step = max(1, np.count_nonzero(valid) // _FIT_SAMPLES)
    target = 1.0 / depth[valid][::step]
    guess = (guess - guess.mean()) / max(float(guess.std()), 1e-30)
    terms = np.column_stack([guess[valid][::step], np.ones(len(target))])
    kept = np.ones(len(target), bool)
    for _ in range(_FIT_ROUNDS):
        line = np.linalg.lstsq(terms[kept], target[kept])[0]
        errors = np.abs(terms @ line - target)
        kept = errors <= np.quantile(errors, 0.8)
    return (line[0] * guess + line[1]).astype(np.float32)
