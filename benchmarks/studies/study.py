"""A study's benchmark: from rows to tables, and from there to its page in the docs."""

import re
import shutil
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from itertools import zip_longest
from pathlib import Path
from typing import TYPE_CHECKING, Any

from assets.errors import InputError
from sim.runs.folder import RunFolder
from sim.runs.report import Block, Gallery, Picture, Table

if TYPE_CHECKING:
    from matplotlib.figure import Figure

ROOT = Path(__file__).parents[2]

_PUBLISHED_TABLE = re.compile(r"<!-- table: (\S+) -->\n(.*?)<!-- end table -->", re.DOTALL)


@dataclass(frozen=True, kw_only=True)
class StudyConfig:
    out: Path | None = None
    """The run folder. Default: runs/<benchmark>, or runs/<benchmark>-verified with --verify."""
    verify: bool = False
    """Run nothing: recompute the tables from the committed rows, and fail if the docs differ."""
    publish: bool = False
    """In the end, replace the committed rows and the tables in the docs with this run's."""

    def __post_init__(self) -> None:
        if self.verify and self.publish:
            raise InputError("Give either --verify or --publish.")


@dataclass(frozen=True)
class Verification:
    """The settings of a run folder that --verify wrote."""

    benchmark: str


@dataclass(frozen=True, kw_only=True)
class Study:
    name: str
    """Its rows are committed in benchmarks/results/<name>."""
    title: str
    page: str
    """From the project's root. It has each table between `<!-- table: KEY -->` and
    `<!-- end table -->`, on lines of their own."""
    tabulate: Callable[[Path], Mapping[str, Table]]
    """The tables by key, from a folder of CSV rows and nothing else."""
    plot: Callable[[Path], Mapping[str, Figure]] = lambda _rows: {}
    """The figures by file stem, from the same. Publishing renews those that are beside the page."""
    root: Path = ROOT

    @property
    def published_rows(self) -> Path:
        return self.root / "benchmarks" / "results" / self.name

    def run(
        self,
        config: StudyConfig,
        make_rows: Callable[[Path, Path], Mapping[str, Any] | None],
        may_differ: Collection[str] = (),
    ) -> dict[str, Any]:
        """Do what `config` asks, and return the summary.

        `make_rows(run folder, rows folder)` does the work that is missing, writes the CSV rows,
        and may return entries for the summary.
        """
        if config.verify:
            self.verify()
            out = config.out or Path("runs") / f"{self.name}-verified"
            with RunFolder.open(out, Verification(self.name)) as run:
                summary = self._write(run, self.published_rows, {"verified": True})
            print(f"The tables in {self.page} follow from the committed rows.")
            return summary
        out, free = config.out or Path("runs") / self.name, ("publish", *may_differ)
        with RunFolder.open(out, config, may_differ=free) as run:
            rows = run.path / "rows"
            shutil.rmtree(rows, ignore_errors=True)
            rows.mkdir()
            summary = self._write(run, rows, make_rows(run.path, rows) or {})
            if config.publish:
                self._publish(run.path)
        return summary

    def verify(self) -> None:
        """Raise an InputError unless the page has just the tables that the committed rows give."""
        page = self._read_page()
        tables = self._markdown(self.published_rows, page)
        for key, published in _PUBLISHED_TABLE.findall(page):
            for theirs, ours in zip_longest(published.splitlines(), tables[key].splitlines()):
                if theirs != ours:
                    raise InputError(
                        f"The table {key} in {self.page} has {theirs or 'nothing'} where the "
                        f"committed rows give {ours or 'nothing'}. Restore it, or --publish a run."
                    )

    def _write(self, run: RunFolder, rows: Path, entries: Mapping[str, Any]) -> dict[str, Any]:
        # Imported here, so that --help is quick.
        from benchmarks.studies.formats import as_markdown, as_records, write_formats

        tables, folder, plots = self.tabulate(rows), run.path / "tables", []
        for key, table in tables.items():
            write_formats(table, folder / key)
            print(f"\n{table.title}\n\n{as_markdown(table)}")
        for stem, figure in self.plot(rows).items():
            figure.savefig(folder / f"{stem}.png", dpi=100)
            figure.savefig(folder / f"{stem}.pdf")
            plots.append(Picture((folder / f"{stem}.png").read_bytes(), ""))
        summary = {**entries, "tables": {key: as_records(table) for key, table in tables.items()}}
        run.write_summary(summary)
        blocks: list[Block] = [*tables.values()]
        if plots:
            blocks.append(Gallery("Plots", plots, wide=True))
        report = run.write_report(self.title, blocks, subtitle="Simulated episodes")
        print(f"Markdown, CSV and LaTeX: {folder}\nReport: {report}")
        return summary

    def _publish(self, out: Path) -> None:
        page, path = self._read_page(), self.root / self.page
        tables = self._markdown(out / "rows", page)
        shutil.rmtree(self.published_rows, ignore_errors=True)
        shutil.copytree(out / "rows", self.published_rows)
        renewed = _PUBLISHED_TABLE.sub(
            lambda old: f"<!-- table: {old[1]} -->\n{tables[old[1]]}<!-- end table -->", page
        )
        path.write_text(renewed, encoding="utf-8")
        for plot in (out / "tables").glob("*.png"):
            if path.with_name(plot.name).exists():
                shutil.copyfile(plot, path.with_name(plot.name))
        print(f"Published in {self.page}. Check that its text still fits its tables.")

    def _read_page(self) -> str:
        if not (path := self.root / self.page).is_file():
            raise InputError(f"There is no {path}. Run this in a clone of the project.")
        return path.read_text(encoding="utf-8")

    def _markdown(self, rows: Path, page: str) -> dict[str, str]:
        from benchmarks.studies.formats import as_markdown

        tables = {key: as_markdown(table) for key, table in self.tabulate(rows).items()}
        if (marked := {key for key, _ in _PUBLISHED_TABLE.findall(page)}) != tables.keys():
            raise InputError(
                f"{self.page} has the tables {sorted(marked)}, and the rows in {rows} give "
                f"{sorted(tables)}. Put each between <!-- table: KEY --> and <!-- end table -->."
            )
        return tables
