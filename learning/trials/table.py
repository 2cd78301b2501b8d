"""Trial tables in CSV: those that the runner writes, and those that people keep in spreadsheets."""

import csv
import io
import re
import sys
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, fields
from pathlib import Path

from assets.errors import InputError
from learning.trials.protocol import name_key
from sim.task.atomic import write_atomically

_HEADINGS = {
    "sitting": ("sitting", "session", "day", "date"),
    "block": ("block",),
    "pair": ("pair",),
    "policy": ("policy", "method", "model", "condition"),
    "success": ("success", "succeeded", "successful", "outcome", "result"),
    "failure": ("failure", "failure phase", "failed phase", "failure mode", "phase"),
    "fault": ("fault", "fault cause"),
}
"""The headings of each column. Where a table has several of them, the earliest here counts."""
_OF_A_HEADING = re.compile(r"\(.*\)|\[.*\]| (id|name|no|nr|number)\W*$|\W")
# A spreadsheet saves a boolean in its own language.
_YES = "1 true yes y success succeeded pass passed ok wahr vrai verdadero vero waar"
_NO = "0 false no n failure fail failed falsch faux falso onwaar"
_OUTCOMES = dict.fromkeys(_YES.split(), True) | dict.fromkeys(_NO.split(), False)
_NOTHING = ("-", "n/a", "na", "#n/a", "nan", "null", "none", "0", "no", "false")
_MISSING = re.compile(r"|#?n/a|nan|#[a-z/0]+[!?]", re.IGNORECASE)
"""What stands for no value, and would otherwise be one more sitting or policy."""
_FORMULA = re.compile(r"'*\s*[=+\-@]")


@dataclass(frozen=True, kw_only=True)
class Result:
    """How one trial went."""

    sitting: str = "1"
    block: int | None = None
    pair: str = ""
    """Empty where trials were not matched."""
    policy: str
    success: bool
    failure: str = ""
    """The phase that failed, if it is known."""
    fault: str = ""


def write_trials(path: Path, results: Sequence[Result]) -> None:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(field.name for field in fields(Result))
    writer.writerows(map(_to_cell, vars(result).values()) for result in results)
    with write_atomically(path) as file:
        file.write(text.getvalue().encode("utf-8-sig"))  # Without the mark, Excel garbles accents.


def read_trials(path: Path) -> list[Result]:
    """A row for each trial, under a heading with at least `policy` and `success`."""
    try:
        text = path.expanduser().read_bytes().decode("utf-8-sig")
        rows = list(_rows(text))
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    except UnicodeError as error:
        raise InputError(f"{path} is not UTF-8 text. Save it as 'CSV UTF-8'.") from error
    except (csv.Error, InputError) as error:
        raise InputError(f"{path}: {error}") from error
    if not rows:
        raise InputError(f"{path} has a heading and no trials.")
    results, lines = [], dict[object, int]()
    spellings: dict[tuple[str, str], str] = {}
    for line, row in rows:
        cells = {key: spellings.setdefault((key, name_key(c)), c) for key, c in row.items()}
        try:
            results.append(result := _parse(cells))
            place = (result.sitting, result.block, result.pair, result.policy)
            if result.pair and lines.setdefault(place, line) != line:
                raise InputError(
                    f"pair {result.pair} of {result.policy} is on line {lines[place]} too. Remove "
                    "one, or give them different pairs, blocks or sittings."
                )
        except InputError as error:
            raise InputError(f"{path}, line {line}: {error}") from None
    return results


def _rows(text: str) -> Iterator[tuple[int, dict[str, str]]]:
    """The line and the cells of each row below the heading, whose separator is the table's."""
    for delimiter in ",;\t|":
        lines = io.StringIO(text, newline="")
        reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
        heading = next((row for row in reader if {"policy", "success"} <= _columns(row).keys()), [])
        if heading:
            break
    else:
        raise InputError(
            "no row has the headings policy and success. The table needs both, and a row for each "
            "trial; sitting, block, pair and failure are optional."
        )
    columns, line = _columns(heading), reader.line_num + 1
    for key, at in columns.items():
        if [_heading(cell) for cell in heading].count(_heading(heading[at])) > 1:
            raise InputError(f"two columns are headed {key}. Rename or remove one.")
    if unused := [cell for at, cell in enumerate(heading) if cell and at not in columns.values()]:
        print(f"Columns that are not used: {', '.join(unused)}", file=sys.stderr)
    for row in reader:
        if any(cell.strip() for cell in row[len(heading) :]):
            raise InputError(f"line {line} has more cells than the heading. Check its quotes.")
        if line < reader.line_num and any(
            cell.count(delimiter) >= len(heading) - 1 for cell in row
        ):
            raise InputError(f"a quote on line {line} takes in the rows after it. Close it.")
        cells = {key: _from_cell(row[at]) if at < len(row) else "" for key, at in columns.items()}
        if any(cells.values()) and _columns(row) != columns:
            yield line, cells
        line = reader.line_num + 1


def _heading(cell: str) -> str:
    return _OF_A_HEADING.sub("", name_key(cell.replace("_", " ")))


def _columns(row: Sequence[str]) -> dict[str, int]:
    found = [_heading(cell) for cell in row]
    return {
        key: found.index(_heading(name))
        for key, names in _HEADINGS.items()
        for name in reversed(names)
        if _heading(name) in found
    }


def _parse(cells: Mapping[str, str]) -> Result:
    for key in ("policy", "success", "sitting", "block", "pair"):
        if key in cells and _MISSING.fullmatch(cells[key]):
            raise InputError(
                f"{key} is {cells[key] or 'empty'}. Fill it in, or remove a row that is no trial."
            )
    success = _OUTCOMES.get(_whole(name_key(cells["success"])))
    if success is None:
        raise InputError(f"success is {cells['success']!r}. Write yes or no, or 1 or 0.")
    block = re.fullmatch(r"[a-z #]*(\d{1,9})", _whole(name_key(cells.get("block", "0"))))
    if block is None:
        raise InputError(f"block is {cells['block']!r}. Number the blocks in the order they ran.")
    failure, fault = (
        "" if success or name_key(cell := cells.get(key, "")) in _NOTHING else cell
        for key in ("failure", "fault")
    )
    return Result(
        sitting=_whole(cells.get("sitting", "1")),
        block=int(block[1]) if "block" in cells else None,
        pair=_whole(cells.get("pair", "")),
        policy=cells["policy"],
        success=success,
        failure=failure,
        fault=fault,
    )


def _whole(cell: str) -> str:
    """3 for the 3.0, 3,00 or 3.00E+00 that a column's number format makes of it."""
    if re.fullmatch(r"\d+[.,]0{1,2}|\d([.,]\d+)?[eE]\+0\d", cell):
        return f"{float(cell.replace(',', '.')):.15g}"
    return cell


def _to_cell(value: object) -> object:
    """An apostrophe keeps a spreadsheet from running a name as a formula."""
    if isinstance(value, str) and _FORMULA.match(value):
        return f"'{value}"
    return int(value) if isinstance(value, bool) else value


def _from_cell(cell: str) -> str:
    cell = " ".join(cell.split())
    return cell.removeprefix("'") if _FORMULA.match(cell) else cell
