"""Find a hanger's plane, its hook and its keypoints, from its shape alone."""

import numpy as np

from assets.errors import InputError
from assets.importing.silhouette import PIXEL, Silhouette
from assets.importing.topology import directions

_TIP_INSET = 0.005  # From the end of an arm [m], unless the arm is thinner.
_GRASP_RISE = 0.014  # Above the foot of the stem [m].
_STEM_FLARE = 0.012  # How much wider than its narrowest a stem may be [m].
_PROTRUSION = 0.01  # How much further one face must stick out to be put upwards [m].

# Shares of the width.
_HEIGHTS = (0.2, 1.0)
_DEEPEST = 0.3
_HOOK_REACH = 0.17
_WIDEST_STEM = 0.08


def not_a_hanger(cause: str) -> InputError:
    return InputError(
        f"It is no hanger: {cause}. Use a mesh of one hanger, with two arms and a hook between."
    )


def find_axes(points: np.ndarray) -> np.ndarray:
    """The hanger's x, y and z as columns (3, 3), from even samples (N, 3) of it in any unit.

    A face with a grip or the like sticking out is +z. Otherwise the hook opens to the left.
    """
    flat = points
    for _ in range(6):  # Trimming keeps what sticks out of the plane from tilting it.
        normal, _, along = np.linalg.eigh(np.cov(flat.T))[1].T
        heights = np.abs(points @ normal - np.median(flat @ normal))
        flat = points[heights <= 3 * np.median(heights)]
    for _ in range(3):  # The hook skews the principal axis, so level the tips instead.
        reach = points @ along
        margin = 0.02 * np.ptp(reach)
        ends = points[reach < reach.min() + margin], points[reach > reach.max() - margin]
        span = ends[1].mean(axis=0) - ends[0].mean(axis=0)
        along = directions(span - (span @ normal) * normal)
    axes = np.stack([along, np.cross(normal, along), normal], axis=1)

    x, y, z = (points @ axes).T
    width, height, depth = np.ptp(x), np.ptp(y), np.ptp(z)
    if depth > _DEEPEST * width or not _HEIGHTS[0] < height / width < _HEIGHTS[1]:
        raise not_a_hanger(f"its proportions are 1 : {height / width:.2f} : {depth / width:.2f}")
    if np.ptp(x[y > y.max() - height / 5]) > np.ptp(x[y < y.min() + height / 5]):
        axes *= [-1, -1, 1]
    return axes


def faces_down(points: np.ndarray) -> bool:
    """Whether samples [m] (N, 3) of an upright hanger need half a turn about y."""
    x, y, z = points.T
    protrusion = z.max() + z.min() - 2 * np.median(z)
    if abs(protrusion) > _PROTRUSION:
        return bool(protrusion < 0)
    # The hook's closed side is the heavier one.
    middle = (x.min() + x.max()) / 2
    hook = x[y > y[np.abs(x - middle) > _HOOK_REACH * np.ptp(x)].max() + 0.03]
    return bool(2 * hook.sum() < len(hook) * (hook.min(initial=middle) + hook.max(initial=middle)))


def find_keypoints(solid: Silhouette) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The grasp point (3,), both tips (2, 3) and the hook's top (3,) of an upright hanger [m]."""
    columns, rows = np.flatnonzero(solid.mask.any(axis=0)), np.flatnonzero(solid.mask.any(axis=1))
    if len(columns) == 0 or (solid.top - solid.bottom).max() < PIXEL:
        raise not_a_hanger("it has no thickness")
    width, centre = np.ptp(columns), (columns[0] + columns[-1]) / 2
    outer = np.abs(np.arange(len(solid.x)) - centre) > _HOOK_REACH * width
    shoulder = np.flatnonzero(solid.mask[:, outer].any(axis=1))[-1]
    if rows[-1] - shoulder < 0.1 * width:
        raise not_a_hanger("no hook rises from its middle")

    neck = solid.mask[shoulder : rows[-1] - round(0.05 * width)]
    extents = len(solid.x) - neck[:, ::-1].argmax(axis=1) - neck.argmax(axis=1)
    if extents.min() > _WIDEST_STEM * width or not neck.any(axis=1).all():
        raise not_a_hanger("no narrow stem joins a hook to its arms")
    foot = int(shoulder + np.argmax(extents <= extents.min() + _STEM_FLARE / PIXEL))
    row = foot + round(_GRASP_RISE / PIXEL)
    column = min(_run_middles(solid.mask[row]), key=lambda middle: abs(middle - centre))
    grasp = solid.middle(row, column)

    crown = rows[-1] - round(0.001 / PIXEL)
    column = _run_middles(solid.mask[crown])[0]
    hook_top = solid.middle(_run_middles(solid.mask[:, column])[-1], column)
    tips = np.stack([_tip(solid, int(columns[0]), 1), _tip(solid, int(columns[-1]), -1)])
    grasp[2] = hook_top[2]  # A grip on one face would draw the middle off the stem.
    return grasp, tips, hook_top


def _tip(solid: Silhouette, end: int, inwards: int) -> np.ndarray:
    """The point inside the arm whose last column is `end`."""
    near = end + inwards * np.arange(round(_TIP_INSET / PIXEL))
    thickness = (solid.top[:, near] - solid.bottom[:, near]).max()
    column = int(near[min(round(thickness / 2 / PIXEL), len(near) - 1)])
    return solid.middle(_run_middles(solid.mask[:, column])[-1], column)


def _run_middles(line: np.ndarray) -> np.ndarray:
    """The index of the middle of each run of True."""
    changes = np.flatnonzero(np.diff(line, prepend=False, append=False))
    if len(changes) == 0:
        raise not_a_hanger("its parts do not join up")
    return (changes[::2] + changes[1::2] - 1) // 2
