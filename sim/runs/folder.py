"""The folder that a command writes to, and that lets the same command resume."""

import dataclasses
import fcntl
import json
import re
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import IO, Any, Self

import numpy as np

from assets.errors import InputError
from sim.runs.processes import is_leader, process_count, wait_for_all
from sim.runs.report import Block, Table, render_report
from sim.task.atomic import DRAFT_PATTERN, write_atomically

FORMAT_VERSION = 1

_VERSION_FIELD = "clotheshorse_format_version"
_LOCK_NAME = ".lock"
_MOST_DIFFERENCES_SHOWN = 6


class RunFolder:
    """A run's folder, held by this process until `close` or the end of a `with` block."""

    def __init__(self, path: Path, record: dict[str, Any], lock: IO[str] | None) -> None:
        self.path = path
        self._record = record
        self._lock = lock

    @classmethod
    def open(
        cls,
        out: Path | str,
        config: Any,
        *,
        may_differ: Collection[str] = (),
        identity: Mapping[str, Any] | None = None,
    ) -> Self:
        """Start a run in `out`, or resume the same run there, and write config.json.

        Args:
            out: A folder that is missing, empty, or holds this run.
            config: The command's dataclass.
            may_differ: Fields that do not determine the result, such as `device`. Nested ones are
                written `fabric.density`. A field called `out` may always differ.
            identity: Whatever else determines the result, such as hashes of input files.
        """
        path = Path(out).expanduser()
        if re.match(r"\w+:/", str(out)):  # As a path, it would make a folder such as `s3:`.
            raise InputError("--out must be a local or mounted folder, not a URI.")
        record = {
            _VERSION_FIELD: FORMAT_VERSION,
            "kind": type(config).__name__,
            "config": dataclasses.asdict(config),
            "identity": dict(identity or {}),
        }
        record = json.loads(json.dumps(record, default=_to_json))
        if process_count() > 1:
            record["identity"]["the number of processes"] = process_count()
        if not is_leader():
            wait_for_all()
            return cls(path, record, None)
        try:
            path.mkdir(parents=True, exist_ok=True)
            _read_record(path)  # Refuses a foreign folder before leaving a lock file in it.
            lock = _acquire_lock(path)
        except OSError as error:
            raise InputError(
                f"Cannot use {path} as a run folder: {error.strerror}. Choose another --out."
            ) from error
        run = cls(path, record, lock)
        try:
            if previous := _read_record(path):
                # A setting that is newer than the run was, in effect, at its default.
                previous["config"] = _defaults(config) | _flatten(previous["config"])
                _require_same_run(path, previous, record, {"out", *may_differ})
            for draft in path.glob(DRAFT_PATTERN):
                draft.unlink()
            run._write_json("config.json", record)
        except BaseException:
            run.close()
            raise
        wait_for_all()
        return run

    def write_summary(self, summary: Mapping[str, Any]) -> Path:
        """Write summary.json. NaN and infinity, which JSON lacks, become null."""
        text = json.dumps({**summary, _VERSION_FIELD: FORMAT_VERSION}, default=_to_json)
        return self._write_json("summary.json", json.loads(text, parse_constant=lambda _: None))

    def read_summary(self) -> dict[str, Any]:
        """That of an earlier invocation, or an empty one."""
        path = self.path / "summary.json"
        return json.loads(path.read_bytes()) if path.exists() else {}

    def write_report(self, title: str, blocks: Sequence[Block], *, subtitle: str = "") -> Path:
        """Write report.html, with the run's settings after `blocks`."""
        rows = [(name, str(value)) for name, value in _flatten(self._record["config"]).items()]
        settings = Table("Settings", ("Setting", "Value"), rows)
        page = render_report(title, [*blocks, settings], subtitle=subtitle)
        return self._write_text("report.html", page)

    def close(self) -> None:
        if self._lock is not None:
            self._lock.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _write_json(self, name: str, content: Mapping[str, Any]) -> Path:
        return self._write_text(name, json.dumps(content, indent=2) + "\n")

    def _write_text(self, name: str, text: str) -> Path:
        if is_leader():
            with write_atomically(self.path / name) as file:
                file.write(text.encode(errors="backslashreplace"))
        return self.path / name


def _to_json(value: object) -> Any:
    if isinstance(value, Path):
        return str(value.expanduser().resolve())
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    raise TypeError(f"A {type(value).__name__} cannot be written as JSON.")


def _defaults(config: Any, prefix: str = "") -> dict[str, Any]:
    defaults: dict[str, Any] = {}
    for field in dataclasses.fields(config):
        if dataclasses.is_dataclass(value := getattr(config, field.name)):
            defaults |= _defaults(value, f"{prefix}{field.name}.")
        elif field.default is not dataclasses.MISSING:
            defaults[prefix + field.name] = json.loads(json.dumps(field.default, default=_to_json))
    return defaults


def _acquire_lock(path: Path) -> IO[str]:
    """The system releases the lock when the process ends, however it ends."""
    lock = (path / _LOCK_NAME).open("a")
    try:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        lock.close()
        raise InputError(
            f"Another process is writing to {path}. Wait for it, or choose another --out."
        ) from None
    return lock


def _read_record(path: Path) -> dict[str, Any] | None:
    """The config.json of the run in `path`, or None if no run has started there."""
    if all(entry.name == _LOCK_NAME or entry.match(DRAFT_PATTERN) for entry in path.iterdir()):
        return None
    try:
        record = json.loads((path / "config.json").read_bytes())
        newer = record[_VERSION_FIELD] > FORMAT_VERSION
    except FileNotFoundError, ValueError, KeyError, TypeError:
        raise InputError(
            f"{path} is not empty and has no readable config.json of a run. "
            "Choose a new or empty folder for --out."
        ) from None
    if newer:
        raise InputError(
            f"{path} has format version {record[_VERSION_FIELD]}, and this release reads up to "
            f"{FORMAT_VERSION}. Upgrade Clotheshorse, or choose another --out."
        )
    return record


def _require_same_run(
    path: Path, previous: dict[str, Any], record: dict[str, Any], may_differ: Collection[str]
) -> None:
    if previous["kind"] != record["kind"]:
        raise InputError(
            f"{path} holds a run of another command ({previous['kind']}). Choose another --out."
        )
    differences = []
    for part, exempt in (("config", may_differ), ("identity", ())):
        old, new = _flatten(previous[part]), _flatten(record[part])
        differences += [
            f"{name} was {old.get(name, 'absent')}, now {new.get(name, 'absent')}"
            for name in old | new
            if old.get(name) != new.get(name)
            and not any(f"{name}.".startswith(f"{free}.") for free in exempt)
        ]
    if differences:
        if (hidden := len(differences) - _MOST_DIFFERENCES_SHOWN) > 0:
            differences[_MOST_DIFFERENCES_SHOWN:] = [f"and {hidden} more"]
        raise InputError(
            f"{path} holds a different run: {'; '.join(differences)}. "
            "Use its settings to resume it, or choose another --out."
        )


def _flatten(fields: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for name, value in fields.items():
        nested = isinstance(value, Mapping)
        flat |= _flatten(value, f"{prefix}{name}.") if nested else {prefix + name: value}
    return flat
