"""How one environment's work is spread over a device: the only kernel code that differs by device.

A team of `LANES` threads steps one environment, each thread taking `WIDTH` items at a time. On the
CPU that is one thread with 16-wide SIMD values; on a GPU it is a block of threads with one each.

Quadrants compiles wide values to SIMD only inside `solver_compilation`. There, negation, `abs`,
`rsqrt`, casts, atomics and integer `min` of a whole vector are unsupported: do not use them.
"""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, dataclass_transform

import quadrants as qd

from sim.device import start_device
from sim.physics.driver_check import cuts_loops_short

DEVICE = start_device()
ON_CPU = DEVICE == "cpu"
WIDTH = 16 if ON_CPU else 1
WEAK_DRIVER = cuts_loops_short()
"""Such a driver also miscomputes teams of more than one SIMD vector, so it gets tiny ones."""
LANES = 1 if ON_CPU else 4 if WEAK_DRIVER else 256

Wide: Any = qd.types.vector(WIDTH, qd.f32)
WideInt: Any = qd.types.vector(WIDTH, qd.i32)
Vec3: Any = qd.types.vector(3, qd.f32)
Vec4: Any = qd.types.vector(4, qd.f32)
Corners: Any = qd.types.vector(4, qd.i32)

# Threads of a team add in any order, and only integer sums do not depend on it.
Total: Any = qd.f32 if ON_CPU else qd.i32
Total4: Any = qd.types.vector(4, Total)
TOTAL_UNIT = 1.0 if ON_CPU else 1 / 256
"""What a total counts in."""

_FOLDS = tuple(shift for shift in (8, 4, 2, 1) if shift < WIDTH)


@dataclass_transform()
def kernel_struct[Struct](fields: type[Struct]) -> type[Struct]:
    """`qd.dataclass`, in a form that type checkers understand."""
    return qd.dataclass(fields)


@contextmanager
def solver_compilation() -> Iterator[None]:
    """Compiler settings for the solver's kernels, which other kernels in the process do not get."""
    settings = {
        "real_matrix_scalarize": not ON_CPU,
        # These reuse a value from memory after a barrier, or after its whole vector was rewritten.
        "advanced_optimization": False,
        "cfg_optimization": False,
        "cache_loop_invariant_global_vars": False,
    }
    config = qd.lang.impl.current_cfg()
    before = {name: getattr(config, name) for name in settings}
    try:
        for name, value in settings.items():
            setattr(config, name, value)
        with warnings.catch_warnings():
            # Module constants are safe to cache here: kernels take a hash of their source files.
            warnings.filterwarnings("ignore", message=r"\[PURE\.VIOLATION\]")
            yield
    finally:
        for name, value in before.items():
            setattr(config, name, value)


@qd.func
def barrier() -> None:
    """Wait for the whole team, and see what it wrote."""
    if qd.static(DEVICE in ("vulkan", "metal")):
        qd.simt.grid.mem_fence()  # Their barrier orders shared memory only.
    if qd.static(not ON_CPU):
        qd.simt.block.sync()


@qd.func
def bounded(index: int) -> int:
    """The same index, which LLVM now knows cannot overflow: what is added becomes an offset."""
    if qd.static(ON_CPU):
        index = int(qd.min(qd.u32(index), qd.u32(2**30 - 1)))
    return index


@qd.func
def block_of(index: int) -> int:
    """The wide value that holds item `index`. Unlike `//`, a shift has no sign to correct for."""
    return index >> qd.static(WIDTH.bit_length() - 1)


@qd.func
def item_of(index: int) -> int:
    return index & (WIDTH - 1)


@qd.func
def turns(count: int, lane: int) -> int:
    """How many of `count` items fall to `lane`, whose items are `turn * LANES + lane`."""
    return (count - lane + LANES - 1) // LANES


@qd.func
def blocks(count: int) -> int:
    """How many wide values hold `count` items."""
    return block_of(count + WIDTH - 1)


@qd.func
def claim(counters: qd.Template, index: int, amount: int) -> int:
    """Add to a counter that the team shares, and return its value before."""
    before = 0
    if qd.static(ON_CPU):
        before = counters[index]
        counters[index] = before + amount
    else:
        before = qd.atomic_add(counters[index], amount)
    return before


@qd.func
def exchange(slots: qd.Template, index: int, value: int) -> int:
    """Write a slot that the team shares, and return its value before."""
    before = 0
    if qd.static(ON_CPU):
        before = slots[index]
        slots[index] = value
    else:
        before = qd.atomic_exchange(slots[index], value)
    return before


@qd.func
def add_to_total(totals: qd.Template, index: int, value: Vec4) -> None:
    """Add to a sum that the team shares, with the same result in any order of threads."""
    if qd.static(ON_CPU):
        totals[index] = totals[index] + value
    else:
        for axis in qd.static(range(4)):
            steps = qd.cast(qd.round(value[axis] * (1.0 / TOTAL_UNIT)), qd.i32)
            if steps != 0:
                qd.atomic_add(totals[index][axis], steps)


@qd.func
def read_total(totals: qd.Template, index: int, axis: qd.Template) -> float:
    return TOTAL_UNIT * totals[index][axis]


@qd.func
def item_numbers() -> Wide:
    return Wide([float(item) for item in qd.static(range(WIDTH))])


@qd.func
def smaller(a: Wide, b: Wide) -> Wide:
    return qd.select(a < b, a, b)


@qd.func
def larger(a: Wide, b: Wide) -> Wide:
    return qd.select(a > b, a, b)


@qd.func
def clamp_unit(value: Wide) -> Wide:
    return qd.min(qd.max(value, 0.0), 1.0)


@qd.func
def least_item(value: Wide) -> float:
    for shift in qd.static(_FOLDS):
        value = smaller(value, Wide([value[item ^ shift] for item in qd.static(range(WIDTH))]))
    return value[0]


@qd.func
def greatest_item(value: Wide) -> float:
    for shift in qd.static(_FOLDS):
        value = larger(value, Wide([value[item ^ shift] for item in qd.static(range(WIDTH))]))
    return value[0]


@qd.func
def item_sum(value: Wide) -> float:
    for shift in qd.static(_FOLDS):
        value = value + Wide([value[item ^ shift] for item in qd.static(range(WIDTH))])
    return value[0]


@qd.func
def true_items(condition: qd.Template) -> int:
    """A bit mask of the items for which `condition` holds."""
    bits = qd.select(condition, WideInt([1 << item for item in qd.static(range(WIDTH))]), 0)
    for shift in qd.static(_FOLDS):
        bits = bits | WideInt([bits[item ^ shift] for item in qd.static(range(WIDTH))])
    return bits[0]


@qd.func
def highest_bit(mask: int) -> int:
    """On Zen 5, the instructions for the lowest bit wait for their target's previous value."""
    return qd.math.clz(mask) ^ 31
