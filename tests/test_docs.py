import ast
import re
import shlex
from pathlib import Path

import pytest

from tests.command_lines import parse

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
NEED_HARDWARE = {"perception.md"}
"""Of these pages' examples, only the imports run."""

BLOCK = re.compile(r"^ *```(\w*)\n(.*?)^ *```$", re.DOTALL | re.MULTILINE)


def blocks(page, language):
    return [code for kind, code in BLOCK.findall(page.read_text()) if kind == language]


def prose(page):
    return BLOCK.sub("", page.read_text())


def commands(page):
    """The words after `-m` of each command, with a loop's variable filled in."""
    lines = "".join(blocks(page, "sh")).replace("\\\n", "").splitlines()
    lines += [span.replace("\n", " ") for span in re.findall(r"`([^`]+)`", prose(page))]
    for line in lines:
        if found := re.search(r"\b(?:python|torchrun .*) -m (.+)", line):
            # Brackets mark an optional flag, and a single capital stands for any of its values.
            line = re.sub(r"[\[\]]| --\S+ [A-Z](?= --|$)", "", found[1])
            yield shlex.split(re.sub(r"\$\w+", "0", line), comments=True)


def anchors(page):
    """As GitHub makes them of the headings."""
    headings = re.findall(r"^#+ (.+)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings}


def pages_with(find):
    pages = [page for page in PAGES if list(find(page))]
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.name)


@pages_with(commands)
def test_commands_parse(page):
    for words in commands(page):
        try:
            parse(*words)
        except SystemExit as stop:
            assert stop.code == 0, shlex.join(words)


@pytest.mark.parametrize(
    "line", ["sim.generate --no-such-flag", "learning.train act", "learning.evaluate --start wid"]
)
def test_a_wrong_command_would_be_found(line, tmp_path):
    (page := tmp_path / "page.md").write_text(f"Run `python -m\n{line}`.")
    with pytest.raises(AssertionError, match=line):
        test_commands_parse(page)


@pages_with(lambda page: blocks(page, "python"))
def test_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for run, store in (("generate", "primitives-v1"), ("demonstrations", "recordings-v1")):
        (tmp_path / "runs" / run).mkdir(parents=True)
        (tmp_path / "runs" / run / "episodes").symlink_to(ROOT / "tests/fixtures" / store)
    for example in blocks(page, "python"):
        if "stable_baselines3" in example:
            continue  # It is slow, and test_stable_baselines.py runs it.
        tree = ast.parse(example)
        if page.name in NEED_HARDWARE:
            tree.body = [
                each for each in tree.body if isinstance(each, ast.Import | ast.ImportFrom)
            ]
        exec(compile(tree, page.name, "exec"), {})


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: page.name)
def test_links_lead_to_files_and_headings(page):
    broken = []
    for file, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", prose(page)):
        target = page.parent / file if file else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append((file, anchor))
    assert broken == []


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text()
    assert [page.name for page in PAGES[1:] if f"](docs/{page.name})" not in readme] == []
