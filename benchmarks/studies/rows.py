"""Per-episode rows as CSV files that are small and plain enough to commit."""

import csv
import io
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv
from numpy.typing import ArrayLike

from assets.errors import InputError
from sim.task.atomic import write_atomically

FORMAT_VERSION = 1

_VERSION_COLUMN = "format_version"


def write_csv(path: Path, lines: Iterable[Sequence[object]]) -> None:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(lines)
    path.parent.mkdir(parents=True, exist_ok=True)
    with write_atomically(path) as file:
        file.write(text.getvalue().encode())


def write_rows(path: Path, columns: Mapping[str, ArrayLike]) -> None:
    """Equally long columns of booleans, numbers or text. Floats keep six digits."""
    arrays = [np.asarray(values) for values in columns.values()]
    cells = [
        np.char.mod("%.6g", array) if array.dtype.kind == "f" else array.tolist()
        for array in arrays
    ]
    rows = [(*row, FORMAT_VERSION) for row in zip(*cells, strict=True)]
    write_csv(path, [(*columns, _VERSION_COLUMN), *rows])


def read_rows(path: Path) -> dict[str, np.ndarray]:
    """The columns that `write_rows` was given."""
    options = pyarrow.csv.ConvertOptions(null_values=[])
    try:
        table = pyarrow.csv.read_csv(path, convert_options=options)
        columns = {name: table[name].to_numpy() for name in table.column_names}
        versions = columns.pop(_VERSION_COLUMN).astype(int)
    except (OSError, pa.ArrowInvalid, KeyError, ValueError) as error:
        raise InputError(
            f"{path} cannot be read as a study's rows ({error}). Restore it, or repeat the "
            "benchmark that wrote it."
        ) from error
    if (versions > FORMAT_VERSION).any():
        raise InputError(
            f"{path} has format version {versions.max()}, and this release reads up to "
            f"{FORMAT_VERSION}. Upgrade Clotheshorse to open it."
        )
    return columns
