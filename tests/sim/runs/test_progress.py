import itertools
import sys
from types import SimpleNamespace

from sim.runs import progress


def test_a_log_gets_few_lines_and_an_estimate_from_this_run_alone(capsys, monkeypatch):
    monkeypatch.setattr(progress, "time", SimpleNamespace(monotonic=itertools.count().__next__))
    with progress.show_progress("Episodes", 104, done=100) as advance:
        for _ in range(40):
            advance(0.1)
    assert capsys.readouterr().err.splitlines() == [
        "Episodes: 100/104",
        "Episodes: 101/104 after 0:00:15, about 0:00:25 left",
        "Episodes: 103/104 after 0:00:30, about 0:00:10 left",
        "Episodes: 104/104 after 0:00:40",
    ]


def test_a_terminal_gets_a_bar(capsys, monkeypatch):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    monkeypatch.setenv("TERM", "xterm")
    with progress.show_progress("[red] shirts", 4, done=1) as advance:
        advance(3)
    shown = capsys.readouterr().err
    assert "[red] shirts" in shown
    assert "4/4" in shown
    assert "after" not in shown
