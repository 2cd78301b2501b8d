"""Three-dimensional vectors, `WIDTH` at a time."""

import quadrants as qd

from sim.physics.lanes import Vec3, Wide, kernel_struct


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
