"""What the real workcells share: a station, whoever attends it, and the way to each start."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from assets.errors import InputError
from real.device import Fault
from real.drivers.camera import CameraDevice
from real.operator import Operator
from real.start_pictures import StartPictures
from real.station import Station
from real.tasks import Layout, Positions
from sim.task.control import Options


class AttendedCell:
    """A batch of one. The arms are stopped whenever a person is asked to reach in."""

    num_envs = 1

    def __init__(
        self, station: Station, operator: Operator, pictures: StartPictures | None = None
    ) -> None:
        self.station, self.operator, self._pictures = station, operator, pictures
        self.layout = Layout(station.cell)
        self._loaded: set[str] = set()
        """The grippers that no policy opens, once they have what they hold."""
        cameras = [each for each in station.devices.values() if isinstance(each, CameraDevice)]
        if not cameras:
            raise InputError(f"{station.cell.path} names no camera under [observations].")
        self.overview = min(cameras, key=lambda each: each.section.mounted_on is not None)
        """The camera that shows people the most."""

    def picture(self, envs: np.ndarray) -> np.ndarray:
        return self.station.read(self.overview.name)["colour"][None][envs]

    def lay_out(self, seed: int, options: Options, hanger_lies: bool = False) -> None:
        """Have a start laid out round the arms as they stand. Nothing moves."""
        self.operator.prepare(seed, options, hanger_lies)
        self._ask_for_the_start(seed, "")

    def begin(self, seed: int, options: Options, hanger_lies: bool = False) -> None:
        """Bring everything to its start, and leave the station enabled."""
        station = self.station
        while True:
            station.disable()
            self.clear_any_fault()
            with self.noting_faults():
                starts = self.layout.starts(hanger_lies)
                starts |= self.operator.prepare(seed, options, hanger_lies)
                self._approach(starts)
                self._ask_for_the_start(seed, " Then stand clear: the episode begins.")
                station.enable()
                self.operator.begin()
                return

    def clear_any_fault(self) -> None:
        while (fault := self.station.fault) is not None:
            self.operator.clear(fault)
            try:
                self.station.reset()
            except Fault as remaining:
                self.station.fault = str(remaining)

    @contextmanager
    def noting_faults(self) -> Iterator[None]:
        """A fault within it stops the cell and fails the episode, but the run goes on."""
        try:
            yield
        except Fault as fault:
            self.station.trip(str(fault))

    def _approach(self, starts: Positions) -> None:
        station, openings = self.station, self.layout.openings
        loading = [name for name in openings if name not in self._loaded]
        closed = [name for name in loading if station.position(name)[0] < 0.9 * openings[name]]
        if closed:
            self.operator.confirm(f"Hold whatever is in {' and '.join(closed)}, to be let go.")
            station.set_grippers({name: openings[name] for name in closed})
        self.operator.confirm("Stand clear: the arms will move to their start.")
        station.enable()
        station.move_to({name: start for name, start in starts.items() if name not in openings})
        station.disable()
        for name in loading:
            if name in starts and not starts[name][0]:
                self.operator.confirm(f"Put into {name} what it is to hold. Mind your fingers.")
                station.set_grippers({name: 0.0})
        self._loaded = set(openings) - set(station.cell.state)

    def _ask_for_the_start(self, seed: int, then: str) -> None:
        request, pictures, one = f"Lay out the start.{then}", self._pictures, np.arange(1)
        if pictures is None:
            self.operator.confirm(request)
            return
        if pictures.earlier(seed) is not None:
            request = f"Match the earlier start, which is laid over {pictures.page}.{then}"
        self.operator.confirm(request, lambda: pictures.show(seed, self.picture(one)[0]))
        pictures.keep(seed, self.picture(one)[0])
