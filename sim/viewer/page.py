"""The viewer's web page, on loopback. It is the `Screen` of the episodes.

The thread that made it simulates. Another one draws, and viser's report what the user does.
"""

import html
import queue
import threading
import time
from collections.abc import Sequence
from contextlib import redirect_stdout

import numpy as np

from assets.extras import import_extra
from sim.viewer.moments import Moment
from sim.viewer.panels import Panels
from sim.viewer.stage import Stage

_SECONDS_BETWEEN_DRAWINGS = 0.05
_STYLE = "margin: 0 1em; font-size: 0.85em; min-height: 6.5em"


class Interrupted(Exception):
    """The user has asked for another episode."""


class Page:
    def __init__(self, port: int) -> None:
        viser = import_extra("viser", "viewer")
        with redirect_stdout(None):
            self._server = viser.ViserServer("127.0.0.1", port, "Clotheshorse", verbose=False)
        self.url = f"http://127.0.0.1:{self._server.get_port()}"
        gui = self._server.gui
        gui.configure_theme(
            control_layout="fixed", control_width="large", show_logo=False, show_share_button=False
        )
        self._status, self._title, self._note = gui.add_html(""), "", ""
        self._episode = gui.add_number("Episode", 0, min=0, step=1)
        buttons = gui.add_button_group("", ("Open", "Previous", "Next"))
        self._time = gui.add_slider("Time [s]", 0.0, 1.0, 0.05, 0.0)
        self._playing = gui.add_checkbox("Play", True)
        self._stage, self._panels = Stage(self._server), Panels(gui)

        self._moments: list[Moment] = []
        self._period, self._seconds, self._shown = 1.0, 0.0, (0, 0)
        self._requests: queue.Queue[str] = queue.Queue()
        self._rays: queue.Queue[np.ndarray | None] = queue.Queue()
        self._lock, self._closed = threading.Lock(), threading.Event()
        buttons.on_click(lambda event: self._ask(event.target.value))
        self._time.on_update(lambda event: self._seek(event.target.value) if event.client else None)
        self._playing.on_update(lambda event: self._rewind() if event.client else None)
        self._server.scene.on_click()(
            lambda event: self._rays.put(np.array([event.ray_origin, event.ray_direction]))
        )
        self._painter = threading.Thread(target=self._keep_drawing, daemon=True)
        self._painter.start()

    def next_episode(self, episodes: Sequence[int], present: int) -> int:
        """Wait for the user to choose one."""
        while True:
            request = self._requests.get()
            if request != "Open":
                place = episodes.index(present) + (1 if request == "Next" else -1)
                return episodes[place % len(episodes)]
            if (wanted := int(self._episode.value)) in episodes:
                return wanted
            self.say(f"No episode {wanted}. They go from {episodes[0]} to {episodes[-1]}.")

    def choose(self, episode: int) -> None:
        self._episode.value = episode
        self.say("Simulating.")

    def say(self, note: str) -> None:
        self._note = note

    def begin(self, title: str, period: float) -> None:
        with self._lock:
            self._title, self._period, self._time.step = title, period, period
            self._moments, self._seconds, self._shown = [], 0.0, (0, 0)
            self._playing.value = True

    def show(self, moment: Moment) -> None:
        if not self._requests.empty():
            raise Interrupted
        self._moments.append(moment)

    def click(self, height: float) -> np.ndarray:
        self._rays = queue.Queue()  # Without the clicks from before it was asked for.
        self.say("Your turn. A point outside its box is moved into it.")
        while self._requests.empty():
            ray = self._rays.get()
            # A click counts only on the moment that asks for it, and from above.
            if ray is not None and self._shown[0] == len(self._moments) - 1 and ray[1, 2] < 0:
                self.say("Simulating.")
                self._playing.value = True
                return (ray[0] + ray[1] * (height - ray[0, 2]) / ray[1, 2])[:2]
        raise Interrupted

    def close(self) -> None:
        self._closed.set()
        self._painter.join()
        with redirect_stdout(None):
            self._server.stop()

    def _ask(self, request: str) -> None:
        self._requests.put(request)
        self._rays.put(None)

    def _seek(self, seconds: float) -> None:
        with self._lock:
            self._playing.value, self._seconds = False, seconds

    def _rewind(self) -> None:
        if self._playing.value and self._shown[0] == len(self._moments) - 1:
            self._seconds = 0.0

    def _keep_drawing(self) -> None:
        last = time.monotonic()
        while not self._closed.wait(_SECONDS_BETWEEN_DRAWINGS):
            passed, last = time.monotonic() - last, time.monotonic()
            with self._lock, self._server.atomic():
                caption = self._draw(passed * bool(self._server.get_clients()))
                lines = (
                    f"<b>{html.escape(self._title)}</b>",
                    *map(html.escape, (caption, self._note)),
                )
                self._status.content = f'<p style="{_STYLE}">{"<br>".join(lines)}</p>'

    def _draw(self, passed: float) -> str:
        """Let `passed` [s] of the episode go by if it is playing, and return the caption."""
        if not (moments := self._moments[:]):
            return ""
        end = (len(moments) - 1) * self._period
        self._seconds = min(self._seconds + passed * self._playing.value, end)
        index = round(self._seconds / self._period)
        if self._shown != (index, len(moments)):
            self._shown, self._time.max = (index, len(moments)), round(max(end, self._period), 3)
            if self._playing.value:
                self._time.value = round(index * self._period, 3)
            self._stage.draw(moments[index].shapes, moments[index].marks)
            self._panels.draw(moments, index, self._period)
        return moments[index].caption
