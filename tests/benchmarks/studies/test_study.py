import csv
import json
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from assets.errors import InputError
from benchmarks.studies.formats import as_latex, as_markdown
from benchmarks.studies.rows import read_rows, write_rows
from benchmarks.studies.study import Study, StudyConfig
from sim.runs.report import Table
from sim.runs.statistics import Rate, difference

PAGE = "Before\n\n<!-- table: rates -->\n<!-- end table -->\n\nAfter\n"


def tabulate(rows):
    rate = Rate.of(read_rows(rows / "coin.csv")["success"])
    lines = [("coin", rate, difference(rate, Rate(8, 30))), ("other", Rate(8, 30), None)]
    return {"rates": Table("Rates", ("Name", "S", "Gain"), lines)}


def make_rows(_run, rows):
    write_rows(rows / "coin.csv", {"success": np.arange(30) < 19})
    return {"episodes": 30}


@pytest.fixture
def study(tmp_path):
    (tmp_path / "page.md").write_text(PAGE)
    study = Study(name="coin", title="Coins", page="page.md", tabulate=tabulate, root=tmp_path)
    study.run(StudyConfig(out=tmp_path / "run", publish=True), make_rows)
    return study


def test_a_run_writes_every_format_and_publishes_its_tables(study, tmp_path):
    line = "| coin | 63.3 [45.5, 78.1] | +36.7 [+11.5, +56.0] |\n"
    page = (tmp_path / "page.md").read_text()
    assert line in page and page.startswith("Before") and page.endswith("After\n")
    assert line in (tmp_path / "run/tables/rates.md").read_text()
    assert r"coin & 63.3 [45.5, 78.1] &" in (tmp_path / "run/tables/rates.tex").read_text()
    first, second = csv.DictReader((tmp_path / "run/tables/rates.csv").read_text().splitlines())
    assert (first["S"], first["S count"], first["S of"]) == ("63.333", "19", "30")
    assert second["Gain"] == second["Gain high"] == ""
    summary = json.loads((tmp_path / "run/summary.json").read_text())
    assert (summary["episodes"], summary["tables"]["rates"][0]["S"]["successes"]) == (30, 19)


def test_verifying_plays_nothing_and_gives_the_published_tables(study, tmp_path):
    assert study.run(StudyConfig(out=tmp_path / "check", verify=True), None)["verified"]
    assert "63.3" in (tmp_path / "check/tables/rates.tex").read_text()


@pytest.mark.parametrize(
    ("file", "old", "new", "cause"),
    [
        ("page.md", "63.3", "73.3", "has . coin . 73.3"),
        ("page.md", "<!-- end", "| more | 1 | 2 |\n<!-- end", "give nothing"),
        ("page.md", "table: rates", "table: other", "has the tables"),
        ("benchmarks/results/coin/coin.csv", "False", "True", "give . coin . 66.7"),
        ("benchmarks/results/coin/coin.csv", "True,1", "True,2", "format version 2"),
        ("benchmarks/results/coin/coin.csv", "True,1", "True", "cannot be read"),
    ],
)
def test_any_difference_fails_the_verification(study, tmp_path, file, old, new, cause):
    (tmp_path / file).write_text((tmp_path / file).read_text().replace(old, new, 1))
    with pytest.raises(InputError, match=cause):
        study.verify()


def test_a_page_without_a_place_for_a_table_keeps_its_rows(study, tmp_path):
    renamed = replace(study, tabulate=lambda rows: {"new": tabulate(rows)["rates"]})
    with pytest.raises(InputError, match="has the tables"):
        renamed.run(StudyConfig(out=tmp_path / "run", publish=True), make_rows)
    study.verify()


@settings(derandomize=True, max_examples=25, deadline=None)
@given(
    st.lists(
        st.tuples(st.booleans(), st.integers(0, 2**63 - 1), st.text('ab ,"é')),
        min_size=1,
        max_size=5,
    )
)
def test_rows_come_back_as_they_were_written(tmp_path_factory, rows):
    path = tmp_path_factory.mktemp("rows") / "rows.csv"
    columns = dict(zip(("hung", "seed", "cause"), map(list, zip(*rows, strict=True)), strict=True))
    write_rows(path, columns)
    assert {name: values.tolist() for name, values in read_rows(path).items()} == columns


def test_text_stays_text_in_markdown_and_latex():
    table = Table("100 % & more", ("a_b",), [("x|y \\z",)])
    assert r"| x\|y \z |" in as_markdown(table)
    assert r"\caption{100 \% \& more}" in as_latex(table)
    assert r"x\textbar{}y \textbackslash{}z \\" in as_latex(table)
