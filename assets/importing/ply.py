"""Read a PLY file's polygons. trimesh fails on binary files that mix triangles and quads."""

import re
import struct

import numpy as np

_TYPES = {
    **dict(char="b", uchar="B", short="h", ushort="H", int="i", uint="I", float="f", double="d"),
    **dict(int8="b", uint8="B", int16="h", uint16="H", int32="i", uint32="I"),
    **dict(float16="e", float32="f", float64="d", int64="q", uint64="Q"),
}

type _Properties = dict[str, list[str]]
"""By name, the `struct` code of each number, or those of a list's length and of its items."""


def read_ply(data: bytes) -> tuple[np.ndarray, list[tuple[float, ...]]]:
    """The vertices, float64 (V, 3), and each polygon's vertex ids."""
    if not data.startswith(b"ply") or not (end := re.search(rb"\nend_header *\r?\n", data)):
        raise ValueError("it has no PLY header")
    elements: list[tuple[str, int, _Properties]] = []
    encoding = ""
    for line in data[: end.start()].splitlines():
        match line.decode("latin-1").split():
            case ["format", name, _]:
                encoding = name
            case ["element", name, count]:
                elements.append((name, int(count), {}))
            case ["property", "list", *types, name] | ["property", *types, name]:
                elements[-1][2][name] = [_TYPES[each] for each in types]

    body, is_text = data[end.end() :], encoding == "ascii"
    order = ">" if encoding == "binary_big_endian" else "<"
    if is_text:  # From here on it is a binary file of doubles.
        body = np.fromstring(body, "<f8", sep=" ").tobytes()
    vertices: np.ndarray = np.empty((0, 3))
    offset = 0
    for name, length, declared in elements:
        properties = {key: ["d"] * len(old) if is_text else old for key, old in declared.items()}
        if name == "vertex":
            layout = np.dtype([(key, order + code) for key, (code,) in properties.items()])
            rows = np.frombuffer(body, layout, length, offset)
            columns = [rows[axis].astype(declared[axis][0]) for axis in "xyz"]
            vertices = np.column_stack(columns).astype(np.float64)
            offset += rows.nbytes
        elif properties:
            polygons, offset = _read_lists(body, offset, length, properties, order)
            if name == "face":
                return vertices, polygons
    return vertices, []


def _read_lists(
    body: bytes, offset: int, count: int, properties: _Properties, order: str
) -> tuple[list[tuple[float, ...]], int]:
    """The vertex ids in each of `count` records, and the offset after them."""
    fields = [
        (name in ("vertex_indices", "vertex_index"), struct.Struct(order + first), "".join(items))
        for name, (first, *items) in properties.items()
    ]
    polygons = []
    for _ in range(count):
        for wanted, first, item in fields:
            (length,) = first.unpack_from(body, offset)
            offset += first.size
            if item:
                items = f"{order}{int(length)}{item}"
                if wanted:
                    polygons.append(struct.unpack_from(items, body, offset))
                offset += struct.calcsize(items)
    return polygons, offset
