"""Copies a stretch of a flat device array from or to the host.

On the CPU numpy reaches the array itself, which is far quicker than launching a kernel.
"""

import numpy as np
import quadrants as qd

from sim.physics.lanes import ON_CPU


@qd.kernel(fastcache=True)
def _copy(
    array: qd.types.NDArray,
    first: int,
    host: qd.types.NDArray,
    width: qd.Template,
    to_device: qd.Template,
) -> None:
    qd.loop_config(block_dim=1024)
    for entry, item in qd.ndrange(host.shape[0], host.shape[1]):
        if qd.static(width == 0 and to_device):
            array[first + entry] = host[entry, item]
        elif qd.static(width == 0):
            host[entry, item] = array[first + entry]
        elif qd.static(to_device):
            array[first + entry][item] = host[entry, item]
        else:
            host[entry, item] = array[first + entry][item]


def _layout(array: qd.Ndarray) -> tuple[int, type]:
    return int(sum(array.element_shape)), np.float32 if array.dtype == qd.f32 else np.int32


def _view(array: qd.Ndarray, first: int, entries: int) -> np.ndarray:
    return array.to_numpy(copy=False).reshape(array.shape[0], -1)[first : first + entries]


def write_stretch(array: qd.Ndarray, first: int, values: np.ndarray) -> None:
    """`values` (entries,) or (entries, items of each)."""
    if not len(values):
        return
    width, dtype = _layout(array)
    values = np.ascontiguousarray(values, dtype).reshape(len(values), -1)
    if ON_CPU:
        _view(array, first, len(values))[:] = values
    else:
        _copy(array, int(first), values, width, True)


def read_stretch(array: qd.Ndarray, first: int, entries: int) -> np.ndarray:
    """(entries, items of each)."""
    if ON_CPU:
        return _view(array, first, entries).copy()
    width, dtype = _layout(array)
    values: np.ndarray = np.empty((entries, max(width, 1)), dtype)
    if entries:
        _copy(array, int(first), values, width, False)
    return values


@qd.kernel(fastcache=True)
def copy_points(points: qd.types.NDArray, skipped: int, out: qd.types.NDArray[qd.f32, 3]) -> None:
    """Fill `out` (envs, room, 4) from `points`, without the first `skipped` of each environment."""
    qd.loop_config(block_dim=256)
    for env, vertex in qd.ndrange(out.shape[0], out.shape[1]):
        for axis in qd.static(range(3)):
            out[env, vertex, axis] = points[env * (skipped + out.shape[1]) + skipped + vertex][axis]
