"""Turns the rows of the episode store into Arrow columns, and back."""

import json
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from assets.errors import InputError
from sim.task.frames import Frames

KEY = "episode"

_FRAMES_FIELD = b"clotheshorse.frames"
_NAMES_FIELD = b"clotheshorse.names"


def to_numpy(column: pa.ChunkedArray) -> NDArray:
    """A column of a stored table as a writable array of shape (rows, *shape of one value)."""
    if not isinstance(column.type, pa.FixedShapeTensorType):
        return column.to_numpy().copy()
    values = [chunk.storage.flatten().to_numpy(zero_copy_only=False) for chunk in column.chunks]
    return np.concatenate(values).reshape(len(column), *column.type.shape)


def kind_of(field: pa.Field) -> str:
    if isinstance(field.type, pa.FixedShapeTensorType):
        return "array"
    return "frames" if _FRAMES_FIELD in (field.metadata or {}) else "scalar"


def to_values(field: pa.Field, column: pa.Array) -> Iterable[Any]:
    if kind_of(field) == "frames":
        return (Frames.from_bytes(cell.as_py(), names_of(field)) for cell in column)
    return to_numpy(pa.chunked_array([column]))


def to_table(rows: Sequence[Mapping[str, Any]]) -> pa.Table:
    for row in rows:
        if differing := row.keys() ^ rows[0].keys():
            raise InputError(f"Every row needs the same columns; some lack {sorted(differing)}.")
        if not isinstance(row.get(KEY), int | np.integer):
            raise InputError(f"Every row needs an integer {KEY!r}, got {row.get(KEY)!r}.")
    columns = {name: _to_column(name, [row[name] for row in rows]) for name in rows[0]}
    columns[KEY] = columns[KEY].cast(pa.int64())
    fields = [
        pa.field(name, column.type, metadata=_describe(rows[0][name]))
        if isinstance(rows[0][name], Frames)
        else pa.field(name, column.type)
        for name, column in columns.items()
    ]
    return pa.table(columns, pa.schema(fields))


def _to_column(name: str, values: list[Any]) -> pa.Array:
    if all(isinstance(value, str) for value in values):
        return pa.array(values, pa.string())
    if all(isinstance(value, Frames) for value in values):
        if len(layouts := sorted({value.layout for value in values})) > 1:
            raise InputError(f"Column {name!r} holds {' and '.join(layouts)}. Give it one of them.")
        return pa.array([value.to_bytes() for value in values], pa.large_binary())
    arrays = [np.asarray(value) for value in values]
    kinds = sorted({f"{array.dtype}{list(array.shape)}" for array in arrays})
    if len(kinds) > 1 or arrays[0].dtype.kind not in "biuf" or arrays[0].size == 0:
        raise InputError(
            f"Column {name!r} holds {' and '.join(kinds)}. Give it strings, or numbers or "
            "non-empty arrays of one dtype and shape."
        )
    flat = pa.array(np.stack(arrays).ravel())
    if arrays[0].ndim == 0:
        return flat
    return pa.ExtensionArray.from_storage(
        pa.fixed_shape_tensor(flat.type, arrays[0].shape),
        pa.FixedSizeListArray.from_arrays(flat, arrays[0].size),
    )


def differences(
    first: pa.Schema, second: pa.Schema, exempt: Collection[str] = ()
) -> Iterator[tuple[str, Any, Any]]:
    """Each column that the two do not have alike, and what it holds in each."""
    contents = [
        {
            field.name: (field.metadata or {}).get(_FRAMES_FIELD, b"").decode() or field.type
            for field in schema
            if field.name not in exempt
        }
        for schema in (first, second)
    ]
    for name in contents[0] | contents[1]:
        old, new = (each.get(name, "absent") for each in contents)
        if old == new and all(names := [names_of(each.field(name)) for each in (first, second)]):
            old, new = names
        if old != new:
            yield name, old, new


def names_of(field: pa.Field) -> tuple[str, ...]:
    return tuple(json.loads((field.metadata or {}).get(_NAMES_FIELD, b"[]")))


def step_shape(field: pa.Field) -> tuple[int, ...]:
    """Of one step of a column of `Frames`, whose `layout` has it as a list."""
    layout = field.metadata[_FRAMES_FIELD]
    return tuple(json.loads(layout[layout.index(b"[") : layout.index(b"]") + 1]))


def _describe(frames: Frames) -> dict[bytes, str]:
    return {_FRAMES_FIELD: frames.layout, _NAMES_FIELD: json.dumps(frames.names)}
