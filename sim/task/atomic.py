"""Writes a file so that a crash or a power cut leaves all of it or none of it."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

DRAFT_PATTERN = ".*.draft"
"""Matches what a killed writer leaves behind. Parquet readers skip names with a leading dot."""


@contextmanager
def write_atomically(path: Path) -> Iterator[BinaryIO]:
    """Open a hidden draft that replaces `path`, durably, if the block ends without an error."""
    draft = path.with_name(DRAFT_PATTERN.replace("*", f"{path.name}.{os.getpid()}"))
    try:
        with draft.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
    folder = os.open(path.parent, os.O_RDONLY)
    try:
        os.fsync(folder)
    finally:
        os.close(folder)
