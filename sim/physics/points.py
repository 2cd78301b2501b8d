"""Moves values between wide rows and arrays of `Vec4`, the layout that is quick to gather from."""

import quadrants as qd

from sim.physics.lanes import WIDTH, Vec4, Wide, add_to_total, bounded, kernel_struct
from sim.physics.vectors import Wide3


def _in_each_quarter(*picks: int) -> tuple[tuple[int, int], ...]:
    """A shuffle of two values that picks among one quarter of the first and of the second."""
    return tuple((pick // 4, first + pick % 4) for first in range(0, WIDTH, 4) for pick in picks)


_LOW, _HIGH = _in_each_quarter(0, 4, 1, 5), _in_each_quarter(2, 6, 3, 7)
_LOW_PAIRS, _HIGH_PAIRS = _in_each_quarter(0, 1, 4, 5), _in_each_quarter(2, 3, 6, 7)
ID_BITS = 0xFFFF
"""All that a vertex's number needs. Masked with it, an index takes LLVM fewer instructions."""


@qd.func
def vertex_ids(elements: qd.Template, first: int, corner: qd.Template, base: int) -> list:
    """One corner of consecutive elements, as indices into arrays that hold every environment.

    They are read where they are used. Assigned to a name they would be read at once, and spill.
    """
    first = bounded(first)
    return [base + (elements[first + item][corner] & ID_BITS) for item in qd.static(range(WIDTH))]


@qd.func
def _whole(value: Wide) -> Wide:
    """Changes nothing, but keeps LLVM from taking a shuffle apart into single items."""
    return qd.max(value, -1e30)


@qd.func
def _mix(pair: qd.Template, shuffle: qd.Template) -> Wide:
    return Wide([pair[which][item] for which, item in qd.static(shuffle)])


@qd.func
def _transpose(a: Wide, b: Wide, c: Wide, d: Wide) -> tuple[Wide, Wide, Wide, Wide]:
    """Transpose the 4 x 4 matrix that each quarter of the four values forms."""
    low = [_whole(_mix([a, b], _LOW)), _whole(_mix([c, d], _LOW))]
    high = [_whole(_mix([a, b], _HIGH)), _whole(_mix([c, d], _HIGH))]
    return (
        _mix(low, _LOW_PAIRS),
        _mix(low, _HIGH_PAIRS),
        _mix(high, _LOW_PAIRS),
        _mix(high, _HIGH_PAIRS),
    )


@qd.func
def gather_axis(points: qd.Template, ids: qd.Template, axis: qd.Template) -> Wide:
    return Wide([points[ids[item]][axis] for item in qd.static(range(WIDTH))])


@qd.func
def _every_fourth(points: qd.Template, ids: qd.Template, first: qd.Template) -> Wide:
    four = [points[ids[item]] for item in qd.static(range(first, WIDTH, 4))]
    return _whole(Wide([point[axis] for point in qd.static(four) for axis in qd.static(range(4))]))


@qd.func
def gather4(points: qd.Template, ids: qd.Template) -> tuple[Wide3, Wide]:
    """Entries of an array of `Vec4`: their first three numbers, and their fourth."""
    x, y, z, fourth = Wide(0.0), Wide(0.0), Wide(0.0), Wide(0.0)
    if qd.static(WIDTH == 16):
        a, b, c, d = [_every_fourth(points, ids, first) for first in qd.static(range(4))]
        x, y, z, fourth = _transpose(a, b, c, d)
    else:
        x, y, z, fourth = [gather_axis(points, ids, axis) for axis in qd.static(range(4))]
    return Wide3(x, y, z), fourth


@qd.func
def gather(points: qd.Template, ids: qd.Template) -> Wide3:
    xyz, _ = gather4(points, ids)
    return xyz


@kernel_struct
class Twins:
    """The same entries of two arrays of `Vec4`."""

    first: Wide3
    first_fourth: Wide
    second: Wide3
    second_fourth: Wide


@qd.func
def gather_twins(first: qd.Template, second: qd.Template, ids: qd.Template) -> Twins:
    if qd.static(WIDTH != 16):
        xyz, fourth = gather4(first, ids)
        more, more_fourth = gather4(second, ids)
        return Twins(xyz, fourth, more, more_fourth)
    # In this order, only four indices are in registers at a time.
    a, b, c, d = [
        [_every_fourth(first, ids, item), _every_fourth(second, ids, item)]
        for item in qd.static(range(4))
    ]
    one, two = [_transpose(a[at], b[at], c[at], d[at]) for at in qd.static(range(2))]
    return Twins(Wide3(one[0], one[1], one[2]), one[3], Wide3(two[0], two[1], two[2]), two[3])


@qd.func
def _as_points(xyz: Wide3, fourth: Wide) -> list:
    """A `Vec4` for each item."""
    if qd.static(WIDTH != 16):
        return [Vec4(xyz.x[0], xyz.y[0], xyz.z[0], fourth[0])]
    a, b, c, d = _transpose(xyz.x, xyz.y, xyz.z, fourth)
    rows = [_whole(a), _whole(b), _whole(c), _whole(d)]
    return [
        Vec4([rows[item % 4][item // 4 * 4 + axis] for axis in qd.static(range(4))])
        for item in qd.static(range(WIDTH))
    ]


@qd.func
def store_points(points: qd.Template, first: int, xyz: Wide3, fourth: Wide) -> None:
    """Write consecutive entries."""
    values = _as_points(xyz, fourth)
    for item in qd.static(range(WIDTH)):
        points[first + item] = values[item]


@qd.func
def scatter(totals: qd.Template, ids: qd.Template, xyz: Wide3, fourth: Wide) -> None:
    values = _as_points(xyz, fourth)
    for item in qd.static(range(WIDTH)):
        add_to_total(totals, ids[item], values[item])
