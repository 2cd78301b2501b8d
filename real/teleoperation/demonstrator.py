"""The person who demonstrates, and ends each episode with one key."""

import os
import select
import sys
import termios
import tty
from collections.abc import Callable, Sequence
from typing import Any

from real.operator import Person
from sim.task.control import ControlTask
from sim.task.playing import Row

_KEYS = {b"k": "keep", b"f": "failed", b"r": "redo", b"s": "stop"}


class Demonstrator(Person):
    """While an episode runs, keys count without Enter, so that a pedal can press them."""

    def __init__(self, has_fault: Callable[[], object] = bool) -> None:
        self._has_fault = has_fault
        self.verdict: str | None = None
        self._terminal: list[Any] | None = None

    def begin(self) -> None:
        self.verdict = None
        print("Keys: k keeps it, f keeps it as failed, r redoes it, s drops it and stops.")
        if sys.stdin.isatty() and self._terminal is None:
            self._terminal = tty.setcbreak(sys.stdin)

    def forget_keys(self) -> None:
        """A pedal that was pressed before the recording began must not keep it after one step."""
        if self._terminal is not None:
            termios.tcflush(sys.stdin, termios.TCIFLUSH)

    def calls_it_over(self) -> bool:
        while self.verdict is None and select.select([sys.stdin], [], [], 0)[0]:
            key = os.read(sys.stdin.fileno(), 1)
            self.verdict = _KEYS.get(key.lower()) if key else "stop"  # Nobody is there any more.
        return self.verdict is not None

    def outcome(self, task: ControlTask) -> Row:
        if self.decide() != "failed":
            return {"success": True, "failure": ""}
        return {"success": False, "failure": self.failed_phase(task)}

    def decide(self) -> str:
        """The key that ended the episode, or else the answer to a question."""
        self.close()
        if self.verdict is None and self._has_fault():
            self.verdict = "redo"
        self.verdict = self.verdict or self.choose("The episode has ended.", list(_KEYS.values()))
        return self.verdict

    def choose(
        self, question: str, choices: Sequence[str], meanwhile: Callable[[], object] | None = None
    ) -> str:
        self.close()
        return super().choose(question, choices, meanwhile)

    def close(self) -> None:
        """Give the terminal its lines and its echo back, without the repeats of a held key."""
        if self._terminal is not None:
            termios.tcsetattr(sys.stdin, termios.TCSAFLUSH, self._terminal)
            self._terminal = None
