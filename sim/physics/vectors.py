"""Three-dimensional vectors, `WIDTH` at a time."""

import quadrants as qd

from sim.physics.lanes import WIDTH, Vec3, Vec4, Wide, add_to_total, kernel_struct


@kernel_struct
class Wide3:
    x: Wide
    y: Wide
    z: Wide


@qd.func
def spread(v: Vec3) -> Wide3:
    return Wide3(Wide(v[0]), Wide(v[1]), Wide(v[2]))


@qd.func
def add(a: Wide3, b: Wide3) -> Wide3:
    return Wide3(a.x + b.x, a.y + b.y, a.z + b.z)


@qd.func
def sub(a: Wide3, b: Wide3) -> Wide3:
    return Wide3(a.x - b.x, a.y - b.y, a.z - b.z)


@qd.func
def scale(factor: qd.Template, a: Wide3) -> Wide3:
    return Wide3(factor * a.x, factor * a.y, factor * a.z)


@qd.func
def add_scaled(a: Wide3, factor: qd.Template, b: Wide3) -> Wide3:
    return Wide3(a.x + factor * b.x, a.y + factor * b.y, a.z + factor * b.z)


@qd.func
def dot(a: Wide3, b: Wide3) -> Wide:
    return a.x * b.x + a.y * b.y + a.z * b.z


@qd.func
def cross(a: Wide3, b: Wide3) -> Wide3:
    return Wide3(a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x)


@qd.func
def length(a: Wide3) -> Wide:
    """Never quite zero, so that it is safe to divide by."""
    return qd.sqrt(dot(a, a) + 1e-24)


@qd.func
def choose(condition: qd.Template, a: Wide3, b: Wide3) -> Wide3:
    return Wide3(
        qd.select(condition, a.x, b.x),
        qd.select(condition, a.y, b.y),
        qd.select(condition, a.z, b.z),
    )


@qd.func
def zero_unless(condition: qd.Template, a: Wide3) -> Wide3:
    return choose(condition, a, spread(Vec3(0.0)))


@qd.func
def load(rows: qd.Template, first: int) -> Wide3:
    """Read three consecutive rows of a wide array."""
    return Wide3(rows[first], rows[first + 1], rows[first + 2])


@qd.func
def store(rows: qd.Template, first: int, a: Wide3) -> None:
    rows[first] = a.x
    rows[first + 1] = a.y
    rows[first + 2] = a.z


@qd.func
def store_points(points: qd.Template, first: int, a: Wide3, fourth: Wide) -> None:
    """Write consecutive entries of an array of `Vec4`, the layout that is quick to gather from."""
    for item in qd.static(range(WIDTH)):
        points[first + item] = Vec4(a.x[item], a.y[item], a.z[item], fourth[item])


@qd.func
def vertex_ids(elements: qd.Template, first: int, corner: qd.Template, base: int) -> list:
    """One corner of consecutive elements, as indices into arrays that hold every environment."""
    return [base + elements[first + item][corner] for item in qd.static(range(WIDTH))]


@qd.func
def gather_axis(points: qd.Template, ids: qd.Template, axis: qd.Template) -> Wide:
    return Wide([points[ids[item]][axis] for item in qd.static(range(WIDTH))])


@qd.func
def _four_points(points: qd.Template, ids: qd.Template, first: qd.Template) -> Wide:
    four = [points[ids[first + item]] for item in qd.static(range(4))]
    joined = Wide([four[item // 4][item % 4] for item in qd.static(range(WIDTH))])
    # Changes nothing, but keeps LLVM from turning four loads and a shuffle into 16 loads.
    return qd.max(joined, -1e30)


@qd.func
def _every_second(a: Wide, b: Wide, first: qd.Template) -> Wide:
    items = qd.static(range(first, WIDTH, 2))
    return Wide([a[item] for item in items] + [b[item] for item in items])


@qd.func
def gather4(points: qd.Template, ids: qd.Template) -> tuple[Wide3, Wide]:
    """Entries of an array of `Vec4`: their first three numbers, and their fourth."""
    x, y, z, fourth = Wide(0.0), Wide(0.0), Wide(0.0), Wide(0.0)
    if qd.static(WIDTH == 16):
        a, b, c, d = [_four_points(points, ids, first) for first in qd.static((0, 4, 8, 12))]
        even, odd = _every_second(a, b, 0), _every_second(a, b, 1)
        more_even, more_odd = _every_second(c, d, 0), _every_second(c, d, 1)
        x, z = _every_second(even, more_even, 0), _every_second(even, more_even, 1)
        y, fourth = _every_second(odd, more_odd, 0), _every_second(odd, more_odd, 1)
    else:
        x, y, z, fourth = [gather_axis(points, ids, axis) for axis in qd.static(range(4))]
    return Wide3(x, y, z), fourth


@qd.func
def gather(points: qd.Template, ids: qd.Template) -> Wide3:
    xyz, _ = gather4(points, ids)
    return xyz


@qd.func
def gather_fourth(points: qd.Template, ids: qd.Template) -> Wide:
    """Next to a `gather` of the same entries, this reads nothing more."""
    _, fourth = gather4(points, ids)
    return fourth


@qd.func
def scatter(totals: qd.Template, ids: qd.Template, a: Wide3, fourth: Wide) -> None:
    for item in qd.static(range(WIDTH)):
        add_to_total(totals, ids[item], Vec4(a.x[item], a.y[item], a.z[item], fourth[item]))
