"""The episode store: a folder of Parquet shards with one row per episode."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Self

import pyarrow as pa
from numpy.typing import NDArray

from assets.errors import InputError
from sim.task.columns import (
    KEY,
    differences,
    kind_of,
    names_of,
    step_shape,
    to_numpy,
    to_table,
    to_values,
)
from sim.task.shards import Shards


class EpisodeStore:
    """Episodes in a folder that one process appends to and any number read.

    A row maps column names to numbers, booleans, strings, NumPy arrays or `Frames`, and has a
    unique integer under `episode`. All rows of a store have the same columns, dtypes and shapes.
    """

    def __init__(self, folder: Path | str) -> None:
        """`folder` is a local path, or a URI of any pyarrow filesystem."""
        self.location = str(folder)
        self._shards = Shards(self.location)
        self.folder = self._shards.folder
        self._schema: pa.Schema | None = None
        self._stored_keys: set[int] | None = None

    @classmethod
    def find(cls, dataset: Path | str) -> Self:
        """The store that a user names by a run folder or by its episodes folder."""
        path, mark, query = (
            str(dataset).partition("?") if "://" in str(dataset) else (dataset, "", "")
        )
        for location in (f"{str(path).rstrip('/')}/episodes{mark}{query}", dataset):
            if (store := cls(location))._shards.paths():
                return store
        raise InputError(
            f"No episodes in {dataset}. Give the folder of a run that recorded some. A "
            "LeRobotDataset goes through `python -m learning.dataset import` first."
        )

    def append(self, rows: Sequence[Mapping[str, Any]]) -> None:
        """Commit `rows` as one shard. After a crash the store has all of them or none."""
        if not rows:
            return
        table = to_table(rows)
        if self._stored_keys is None:
            self._shards.prepare_to_write()
            self._stored_keys = self.finished_episodes()
        if self._stored_keys:
            schema = self.schema()
            if unlike := next(differences(schema, table.schema), None):
                name, stored, given = unlike
                raise InputError(
                    f"Column {name!r} is {stored} in the store and {given} in the new rows. "
                    "Match it, or start a new store."
                )
            table = pa.table(table.select(schema.names).columns, schema=schema)
        keys = table[KEY].to_pylist()
        if twice := [key for key, n in Counter(keys).items() if n > 1 or key in self._stored_keys]:
            raise InputError(
                f"Episode {twice[0]} would be in {self.location} twice. "
                "Skip those in finished_episodes()."
            )
        self._shards.write(f"shard-{min(keys):09d}.parquet", table)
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
        return {field.name: kind_of(field) for field in self.schema()}

    def names(self, column: str) -> tuple[str, ...]:
        """The `Frames.names` of a column."""
        return names_of(self.schema().field(column))

    def step_shapes(self) -> dict[str, tuple[int, ...]]:
        """The shape of one step of each column of `Frames`. It reads no episode."""
        return {each.name: step_shape(each) for each in self.schema() if kind_of(each) == "frames"}

    def schema(self) -> pa.Schema:
        if self._schema is None:
            self._require_episodes()
            with self._shards.open(self._shards.paths()[0]) as file:
                self._schema = file.schema_arrow
        return self._schema

    def scalars(self) -> dict[str, NDArray]:
        """Every column with one number or string an episode, in order of episode."""
        table = self.read([name for name, kind in self.layout().items() if kind == "scalar"])
        return {name: to_numpy(table[name]) for name in table.column_names}

    def rows(
        self, columns: Sequence[str] | None = None, episodes: Collection[int] | None = None
    ) -> Iterator[dict[str, Any]]:
        """Stream some episodes, or all, in stored order and in the form that `append` takes."""
        self._require_episodes()
        for batch in self._record_batches(columns, episodes):
            values = [to_values(*each) for each in zip(batch.schema, batch.columns, strict=True)]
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
        if not self._shards.paths():
            raise InputError(f"No episodes in {self.location}. Give the episodes folder of a run.")

    def _record_batches(
        self, columns: Sequence[str] | None, episodes: Collection[int] | None = None
    ) -> Iterator[pa.RecordBatch]:
        for shard in self._shards.paths():
            with self._shards.open(shard) as file:
                names = file.schema_arrow.names
                if unknown := [name for name in columns or () if name not in names]:
                    raise InputError(f"No column {unknown[0]!r} in {shard}. It has {names}.")
                for group in range(file.num_row_groups):
                    if episodes is None:
                        yield from file.read_row_group(group, columns).to_batches()
                        continue
                    keys = file.read_row_group(group, [KEY])[KEY].to_pylist()
                    if any(wanted := [key in episodes for key in keys]):
                        yield from file.read_row_group(group, columns).filter(wanted).to_batches()


def _stack(batches: list[pa.RecordBatch]) -> dict[str, NDArray]:
    table = pa.Table.from_batches(batches)
    return {name: to_numpy(table[name]) for name in table.column_names}
