"""Whoever attends the cell: confirms its motion, lays out starts and says how episodes went."""

import os
import select
import sys
import time
from collections.abc import Callable, Sequence
from typing import Protocol

import numpy as np

from assets.errors import InputError
from assets.hanger import Hanger
from real.tasks import Positions
from sim.task.control import ControlTask, Options
from sim.task.playing import Row, Start
from sim.task.workcell import Hand

_KEEP_CLEAR = "Keep clear: the arms move as soon as you answer."
_REFRESH = 0.5  # [s]


class Operator(Protocol):
    def starts(self, seed: int, count: int) -> list[Start]: ...

    def confirm(self, request: str, meanwhile: Callable[[], object] | None = None) -> None:
        """Return once it has been done, or raise."""

    def clear(self, fault: str) -> None:
        """Return once the cause of a latched fault has been removed, or raise."""

    def prepare(self, seed: int, options: Options, hanger_lies: bool) -> Positions:
        """An episode is next. Return any starts that differ from the task's."""

    def begin(self) -> None:
        """The arms are at their starts, and the episode begins."""

    def calls_it_over(self) -> bool:
        """It does not wait."""

    def let_cool(self, seconds: float) -> None: ...

    def labels(self) -> Row:
        """What a recording keeps of this step beside the observation."""

    def outcome(self, task: ControlTask) -> Row:
        """At least `success` and `failure`."""

    def hanger(self) -> Hanger | None:
        """This episode's, if it is not the cell file's."""

    def inspect(self, tip: Hand) -> tuple[bool, float, str]:
        """Whether that tip is covered, which share of it (or NaN), and any fault that was seen."""

    def is_hung(self) -> bool: ...


class Person:
    """At the terminal. Nothing but a typed answer lets the cell move."""

    def starts(self, seed: int, count: int) -> list[Start]:
        draws = (np.random.default_rng([seed, episode]) for episode in range(count))
        return [Start(episode, int(rng.integers(2**63))) for episode, rng in enumerate(draws)]

    def confirm(self, request: str, meanwhile: Callable[[], object] | None = None) -> None:
        if self.choose(f"{request} Ready?", ("yes", "quit"), meanwhile) == "quit":
            raise KeyboardInterrupt

    def clear(self, fault: str) -> None:
        question = f"{fault}\nRemove the cause."
        if self.choose(question, ("reset", "quit")) == "quit":
            raise KeyboardInterrupt

    def prepare(self, seed: int, options: Options, hanger_lies: bool) -> Positions:
        return {}

    def begin(self) -> None:
        print("Running. Enter ends an episode of joint targets, and Ctrl-C stops the arms.")

    def calls_it_over(self) -> bool:
        return self._line(0.0) is not None

    def let_cool(self, seconds: float) -> None:
        time.sleep(seconds)

    def labels(self) -> Row:
        return {}

    def outcome(self, task: ControlTask) -> Row:
        if self._agrees("Did it succeed?"):
            return {"success": True, "failure": ""}
        return {"success": False, "failure": self.failed_phase(task)}

    def failed_phase(self, task: ControlTask) -> str:
        numbered = {str(number): phase for number, phase in enumerate(task.phases, 1)}
        menu = ", ".join(f"{number} {phase}" for number, phase in numbered.items())
        return numbered[self.choose(f"In which phase did it fail? {menu}.", list(numbered))]

    def hanger(self) -> Hanger | None:
        return None

    def inspect(self, tip: Hand) -> tuple[bool, float, str]:
        question = f"{_KEEP_CLEAR} Is the hanger's {tip.name.lower()} tip in the garment?"
        return self._agrees(question), np.nan, ""

    def is_hung(self) -> bool:
        return self._agrees("Keep clear. Does it hang on both tips, with the hook out at the neck?")

    def choose(
        self, question: str, choices: Sequence[str], meanwhile: Callable[[], object] | None = None
    ) -> str:
        """Ask until one of `choices`, or its first letter, is typed."""
        while sys.stdin.isatty() and self._line(0.0) is not None:
            pass  # What was typed before the question is no answer to it.
        while True:
            print(f"{question} [{'/'.join(choices)}]", flush=True)
            while (line := self._line(_REFRESH if meanwhile else None)) is None:
                assert meanwhile is not None
                meanwhile()
            for choice in choices:
                if line.strip().lower() in (choice, choice[0]):
                    return choice

    def _agrees(self, question: str) -> bool:
        return self.choose(question, ("yes", "no")) == "yes"

    def _line(self, timeout: float | None) -> str | None:
        """It reads past Python's buffer, which would hide lines from `select`."""
        if not select.select([sys.stdin], [], [], timeout)[0]:
            return None
        line = b""
        while not line.endswith(b"\n"):
            if not (byte := os.read(sys.stdin.fileno(), 1)):
                raise InputError("The cell moves only while someone answers. Run it in a terminal.")
            line += byte
        return line.decode(errors="replace")
