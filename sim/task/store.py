"""The episode store: a folder of Parquet shards with one row per episode."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

from assets.errors import InputError
from sim.task.atomic import DRAFT_PATTERN, write_atomically
from sim.task.frames import Frames

FORMAT_VERSION = 1
KEY = "episode"

_VERSION_FIELD = b"clotheshorse.format_version"
_FRAMES_FIELD = b"clotheshorse.frames"
_SHARD_PATTERN = "[!._]*.parquet"  # The files that pandas and pyarrow would read.
_ROW_GROUP_BYTES = 16 * 2**20  # A reader decodes one row group at a time.


class EpisodeStore:
    """Episodes in a folder that one process appends to and any number read.

    A row maps column names to numbers, booleans, strings, NumPy arrays or `Frames`, and has a
    unique integer under `episode`. All rows of a store have the same columns, dtypes and shapes.
    """

    def __init__(self, folder: Path | str) -> None:
        self.folder = Path(folder).expanduser()
        self._stored_keys: set[int] | None = None

    def append(self, rows: Sequence[Mapping[str, Any]]) -> None:
        """Commit `rows` as one shard. After a crash the store has all of them or none."""
        if not rows:
            return
        table = _to_table(rows)
        if shard := next(self.folder.glob(_SHARD_PATTERN), None):
            with _open_shard(shard) as file:
                table = _in_order_of(file.schema_arrow, table)
        if self._stored_keys is None:
            self.folder.mkdir(parents=True, exist_ok=True)
            for draft in self.folder.glob(DRAFT_PATTERN):
                draft.unlink()
            self._stored_keys = self.finished_episodes()
        keys = table[KEY].to_pylist()
        if twice := [key for key, n in Counter(keys).items() if n > 1 or key in self._stored_keys]:
            raise InputError(
                f"Episode {twice[0]} would be in {self.folder} twice. "
                "Skip those in finished_episodes()."
            )
        with write_atomically(self.folder / f"shard-{min(keys):09d}.parquet") as draft_file:
            _write_parquet(table, draft_file)
        self._stored_keys.update(keys)

    def finished_episodes(self) -> set[int]:
        """The keys of all committed rows. Reads no other column."""
        return {key for batch in self._record_batches([KEY]) for key in batch[KEY].to_pylist()}

    def read(self, columns: Sequence[str] | None = None) -> pa.Table:
        """The chosen columns, or all, in order of episode. `to_numpy` gives arrays their shape."""
        with_key = None if columns is None else list(dict.fromkeys([KEY, *columns]))
        self._require_episodes()
        table = pa.Table.from_batches(self._record_batches(with_key)).sort_by(KEY)
        return table if columns is None else table.select(columns)

    def layout(self) -> dict[str, str]:
        """What each column holds: `scalar`, `array` or `frames`."""
        self._require_episodes()
        with _open_shard(next(self.folder.glob(_SHARD_PATTERN))) as file:
            return {field.name: _kind_of(field) for field in file.schema_arrow}

    def scalars(self) -> dict[str, NDArray]:
        """Every column with one number or string an episode, in order of episode."""
        table = self.read([name for name, kind in self.layout().items() if kind == "scalar"])
        return {name: to_numpy(table[name]) for name in table.column_names}

    def rows(self, columns: Sequence[str] | None = None) -> Iterator[dict[str, Any]]:
        """Stream the episodes in stored order, in the form that `append` takes."""
        self._require_episodes()
        for batch in self._record_batches(columns):
            values = [_to_values(*each) for each in zip(batch.schema, batch.columns, strict=True)]
            for row in zip(*values, strict=True):
                yield dict(zip(batch.schema.names, row, strict=True))

    def batches(self, columns: Sequence[str], batch_size: int) -> Iterator[dict[str, NDArray]]:
        """Stream the columns as arrays of shape (batch_size, ...), in stored order.

        The last batch may be shorter. Memory does not grow with the size of the store.
        """
        if batch_size < 1:
            raise InputError(f"batch_size must be at least 1, got {batch_size}.")
        self._require_episodes()
        pending: list[pa.RecordBatch] = []
        room = batch_size
        for rows in self._record_batches(columns):
            while len(rows) >= room:
                yield _stack([*pending, rows[:room]])
                rows, pending, room = rows[room:], [], batch_size
            if len(rows):
                pending.append(rows)
                room -= len(rows)
        if pending:
            yield _stack(pending)

    def _require_episodes(self) -> None:
        if not any(self.folder.glob(_SHARD_PATTERN)):
            raise InputError(f"No episodes in {self.folder}. Give the episodes folder of a run.")

    def _record_batches(self, columns: Sequence[str] | None) -> Iterator[pa.RecordBatch]:
        for shard in sorted(self.folder.glob(_SHARD_PATTERN)):
            with _open_shard(shard) as file:
                names = file.schema_arrow.names
                if unknown := [name for name in columns or () if name not in names]:
                    raise InputError(f"No column {unknown[0]!r} in {shard}. It has {names}.")
                for group in range(file.num_row_groups):
                    yield from file.read_row_group(group, columns).to_batches()


def to_numpy(column: pa.ChunkedArray) -> NDArray:
    """A column of a stored table as a writable array of shape (rows, *shape of one value)."""
    if not isinstance(column.type, pa.FixedShapeTensorType):
        return column.to_numpy().copy()
    values = [chunk.storage.flatten().to_numpy(zero_copy_only=False) for chunk in column.chunks]
    return np.concatenate(values).reshape(len(column), *column.type.shape)


def _kind_of(field: pa.Field) -> str:
    if isinstance(field.type, pa.FixedShapeTensorType):
        return "array"
    return "frames" if _FRAMES_FIELD in (field.metadata or {}) else "scalar"


def _to_values(field: pa.Field, column: pa.Array) -> Iterable[Any]:
    if _kind_of(field) == "frames":
        return (Frames.from_bytes(cell.as_py()) for cell in column)
    return to_numpy(pa.chunked_array([column]))


def _stack(batches: list[pa.RecordBatch]) -> dict[str, NDArray]:
    table = pa.Table.from_batches(batches)
    return {name: to_numpy(table[name]) for name in table.column_names}


@contextmanager
def _open_shard(path: Path) -> Iterator[pq.ParquetFile]:
    """Open a shard of a version we know, and explain any failure to decode it within the block."""
    with path.open("rb") as stream:
        try:
            file = pq.ParquetFile(stream, page_checksum_verification=True)
            version = (file.schema_arrow.metadata or {}).get(_VERSION_FIELD, b"")
            if not version.isdigit():
                raise InputError(f"{path} is not an episode shard. Move it out of the store.")
            if int(version) > FORMAT_VERSION:
                raise InputError(
                    f"{path} has format version {int(version)}, and this release reads up to "
                    f"{FORMAT_VERSION}. Upgrade Clotheshorse to open it."
                )
            yield file
        except (pa.ArrowInvalid, OSError) as error:
            raise InputError(
                f"The shard {path} is damaged ({error}). Restore it from a copy, or delete it and "
                "repeat the command that made it, which redoes only the missing episodes."
            ) from error


def _to_table(rows: Sequence[Mapping[str, Any]]) -> pa.Table:
    for row in rows:
        if differing := row.keys() ^ rows[0].keys():
            raise InputError(f"Every row needs the same columns; some lack {sorted(differing)}.")
        if not isinstance(row.get(KEY), int | np.integer):
            raise InputError(f"Every row needs an integer {KEY!r}, got {row.get(KEY)!r}.")
    columns = {name: _to_column(name, [row[name] for row in rows]) for name in rows[0]}
    columns[KEY] = columns[KEY].cast(pa.int64())
    fields = [
        pa.field(name, column.type, metadata={_FRAMES_FIELD: rows[0][name].layout})
        if isinstance(rows[0][name], Frames)
        else pa.field(name, column.type)
        for name, column in columns.items()
    ]
    return pa.table(columns, pa.schema(fields, {_VERSION_FIELD: str(FORMAT_VERSION)}))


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


def _in_order_of(schema: pa.Schema, table: pa.Table) -> pa.Table:
    stored, given = (
        {
            field.name: (field.metadata or {}).get(_FRAMES_FIELD, b"").decode() or field.type
            for field in each
        }
        for each in (schema, table.schema)
    )
    for name in stored | given:
        if stored.get(name) != given.get(name):
            raise InputError(
                f"Column {name!r} is {stored.get(name, 'absent')} in the store and "
                f"{given.get(name, 'absent')} in the new rows. Match it, or start a new store."
            )
    return table.select(schema.names)


def _write_parquet(table: pa.Table, file: BinaryIO) -> None:
    arrays = {
        f"{field.name}.list.element": pa.types.is_floating(field.type.value_type)
        for field in table.schema
        if isinstance(field.type, pa.FixedShapeTensorType)
    }
    pq.write_table(
        table,
        file,
        compression="zstd",
        row_group_size=max(1, _ROW_GROUP_BYTES * len(table) // table.nbytes),
        # Masks have few values in long runs; in float images only the high bytes are alike.
        use_dictionary=[path for path, is_float in arrays.items() if not is_float],
        use_byte_stream_split=[path for path, is_float in arrays.items() if is_float],
        write_statistics=[KEY],
        write_page_checksum=True,
        write_batch_size=2**16,
    )
