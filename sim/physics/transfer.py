"""Copies a stretch of a flat device array from or to the host."""

import numpy as np
import quadrants as qd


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


def write_stretch(array: qd.Ndarray, first: int, values: np.ndarray) -> None:
    width, dtype = _layout(array)
    if len(values):
        _copy(
            array,
            int(first),
            np.ascontiguousarray(values, dtype).reshape(len(values), -1),
            width,
            True,
        )


def read_stretch(array: qd.Ndarray, first: int, entries: int) -> np.ndarray:
    """(entries, items of each)."""
    width, dtype = _layout(array)
    values: np.ndarray = np.empty((entries, max(width, 1)), dtype)
    if entries:
        _copy(array, int(first), values, width, False)
    return values
