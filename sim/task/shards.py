"""The Parquet files of an episode store, on any pyarrow filesystem."""

from collections.abc import Iterator
from contextlib import contextmanager
from fnmatch import fnmatchcase
from pathlib import Path
from typing import BinaryIO

import pyarrow as pa
import pyarrow.parquet as pq
from pyarrow import fs

from assets.errors import InputError
from sim.task.atomic import DRAFT_PATTERN, write_atomically
from sim.task.columns import KEY

FORMAT_VERSION = 1

_VERSION_FIELD = b"clotheshorse.format_version"
_SHARD_PATTERN = "[!._]*.parquet"  # The files that pandas and pyarrow would read.
_ROW_GROUP_BYTES = 16 * 2**20  # A reader decodes one row group at a time.


class Shards:
    """Those in the folder at a local path or a URI."""

    def __init__(self, location: str) -> None:
        if "://" not in location:
            self._files, self.folder = fs.LocalFileSystem(), Path(location).expanduser()
            self._root = str(self.folder.absolute())
            return
        try:
            self._files, self._root = fs.FileSystem.from_uri(location)
        except (pa.ArrowException, OSError, ValueError, ImportError) as error:
            raise InputError(
                f"Cannot open {location} ({error}). Give a folder, or a URI that pyarrow takes."
            ) from error
        self.folder = Path(self._root)

    def paths(self, pattern: str = _SHARD_PATTERN) -> list[str]:
        try:
            entries = self._files.get_file_info(fs.FileSelector(self._root, allow_not_found=True))
        except NotADirectoryError:
            return []
        except OSError as error:
            raise InputError(f"Cannot list the episodes in {self.folder}: {error}") from error
        return sorted(entry.path for entry in entries if fnmatchcase(entry.base_name, pattern))

    def prepare_to_write(self) -> None:
        """Make the folder, and remove what a killed writer left in it."""
        self._files.create_dir(self._root)
        for draft in self.paths(DRAFT_PATTERN):
            self._files.delete_file(draft)

    def write(self, name: str, table: pa.Table) -> None:
        """Readers see all of the shard or none of it."""
        if isinstance(self._files, fs.LocalFileSystem):
            with write_atomically(self.folder / name) as file:
                _write_parquet(table, file)
            return
        # Even on an object store, closing the stream after an error would publish half a file.
        draft = f"{self._root}/{DRAFT_PATTERN.replace('*', name)}"
        with self._files.open_output_stream(draft) as stream:
            _write_parquet(table, stream)
        self._files.move(draft, f"{self._root}/{name}")

    @contextmanager
    def open(self, path: str) -> Iterator[pq.ParquetFile]:
        """Open a shard of a version we know, and explain any failure to decode it in the block."""
        with self._files.open_input_file(path) as stream:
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
                    f"The shard {path} is damaged ({error}). Restore it from a copy, or delete it "
                    "and repeat the command that made it, which redoes only the missing episodes."
                ) from error


def _write_parquet(table: pa.Table, file: BinaryIO) -> None:
    arrays = {
        f"{field.name}.list.element": pa.types.is_floating(field.type.value_type)
        for field in table.schema
        if isinstance(field.type, pa.FixedShapeTensorType)
    }
    pq.write_table(
        table.replace_schema_metadata({_VERSION_FIELD: str(FORMAT_VERSION)}),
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
