"""A report's `Table` as Markdown, LaTeX, CSV and JSON. Rates are in percent, but for JSON."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from benchmarks.studies.rows import write_csv
from sim.runs.report import Table, format_cell
from sim.runs.statistics import Difference, Rate
from sim.task.atomic import write_atomically

_LATEX_ESCAPES = str.maketrans(
    {sign: f"\\{sign}" for sign in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "\N{EN DASH}": "--"}
    | {"`": ""}
)
_PARTS = {Rate: ("", " low", " high", " count", " of"), Difference: ("", " low", " high")}


def write_formats(table: Table, stem: Path) -> None:
    """Write `stem`.csv, .md and .tex."""
    write_csv(stem.with_suffix(".csv"), as_numbers(table))
    for suffix, text in ((".md", as_markdown(table)), (".tex", as_latex(table))):
        with write_atomically(stem.with_suffix(suffix)) as file:
            file.write(text.encode())


def as_markdown(table: Table) -> str:
    header, *rows = ([cell.replace("|", r"\|") for cell in line] for line in _as_text(table))
    lines = [f"| {' | '.join(cells)} |\n" for cells in (header, *rows)]
    return "".join([lines[0], "|---" * len(header) + "|\n", *lines[1:]])


def as_latex(table: Table) -> str:
    """A float that needs the booktabs package."""
    header, *rows = (
        " & ".join(cell.translate(_LATEX_ESCAPES) for cell in line) + r" \\"
        for line in _as_text(table)
    )
    lines = (
        *(r"\begin{table}", r"\centering", rf"\caption{{{table.title.translate(_LATEX_ESCAPES)}}}"),
        rf"\begin{{tabular}}{{{'l' * len(table.columns)}}}",
        *(r"\toprule", header, r"\midrule", *rows, r"\bottomrule"),
        *(r"\end{tabular}", r"\end{table}", ""),
    )
    return "\n".join(lines)


def as_numbers(table: Table) -> list[list[object]]:
    """The header and the rows, with a column for each number of a rate or a difference."""
    columns = [
        _spread(name, [row[at] for row in table.rows]) for at, name in enumerate(table.columns)
    ]
    return [[cell for part in line for cell in part] for line in zip(*columns, strict=True)]


def as_records(table: Table) -> list[dict[str, Any]]:
    """One mapping for each row, as summary.json has it."""

    def plain(cell: object) -> object:
        if isinstance(cell, Rate | Difference):
            return vars(cell) | {"value": cell.value, "interval": cell.interval}
        return cell

    return [dict(zip(table.columns, map(plain, row), strict=True)) for row in table.rows]


def _as_text(table: Table) -> list[list[str]]:
    def text(cell: object) -> str:
        if isinstance(cell, Rate | Difference):
            return str(cell).replace(" %", "").replace(" points", "")
        return format_cell(cell)

    return [[text(cell) for cell in line] for line in (table.columns, *table.rows)]


def _spread(name: str, cells: Sequence[object]) -> list[list[object]]:
    suffixes = next((_PARTS[type(cell)] for cell in cells if type(cell) in _PARTS), ("",))

    def numbers(cell: object) -> list[object]:
        parts = [cell]
        if isinstance(cell, Rate | Difference):
            parts = [round(100 * share, 3) for share in (cell.value, *cell.interval)]
            parts += [cell.successes, cell.trials] if isinstance(cell, Rate) else []
        return (parts + [None] * len(suffixes))[: len(suffixes)]

    return [[name + suffix for suffix in suffixes], *map(numbers, cells)]
