"""The checks of `real.doctor`. Each device is connected by itself, and none is enabled."""

from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, field

import numpy as np

from assets.errors import InputError
from real.calibrating.table import fit_table
from real.calibration import Calibration
from real.cell_file import CellFile
from real.clock import Clock
from real.device import Actuator, Channels, Device
from real.drivers.camera import CameraDevice
from real.drivers.hanger import Hanger
from real.drivers.polled import PolledServos
from real.drivers.ur5e import Ur5e
from real.perception.table import TablePerception
from real.remote import Remote
from real.tasks import TABLE_ENVS, Layout
from real.teleoperation.leaders import choose_leaders
from sim.observation_picture import shade
from sim.runs.animation import encode_animation
from sim.runs.report import Picture
from sim.task.camera import Camera

_LOOK_EVERY = 0.004  # [s]
_WORST_LOSSES = 0.02
_WARM = 10.0
"""Within so many degrees of its limit, a servo will not last an episode."""
_DARK, _BRIGHT = 15, 245
_LEVEL = 0.003, np.radians(0.3)


@dataclass(eq=False)
class Checkup:
    facts: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)

    def expect(self, good: object, problem: str) -> None:
        if not good:
            self.problems.append(problem)

    @contextmanager
    def noting_errors(self) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            self.problems.append(str(error))


class Clinic:
    def __init__(
        self, cell: CellFile, clock: Clock, calibration: Calibration, emulated: bool
    ) -> None:
        self._cell, self._clock, self._calibration = cell, clock, calibration
        self._emulated = emulated
        self.pictures: list[Picture] = []

    def examine(self, names: Sequence[str], seconds: float) -> Iterator[tuple[str, Checkup]]:
        checkup = Checkup([f"for {self._cell.env}"])
        with checkup.noting_errors():
            Layout(self._cell)
            choose_leaders(self._cell, needed=False)
        yield "the cell file", checkup
        for name in names:
            checkup, section = Checkup([self._cell.devices[name].kind]), self._cell.devices[name]
            with (
                checkup.noting_errors(),
                section.open(name, self._clock, self._calibration.get(name, {})) as device,
            ):
                sample = self._listen(device, seconds, checkup)
                self._examine(device, sample, checkup)
            yield name, checkup

    def _listen(self, device: Device, seconds: float, checkup: Checkup) -> Channels:
        stamps, end = {device.stamp}, self._clock.now() + seconds
        while self._clock.now() < end:
            self._clock.sleep(_LOOK_EVERY)
            device.check()
            stamps.add(device.stamp)
        longest = np.diff(sorted(stamps)).max(initial=0.0)
        rate = (len(stamps) - 1) / seconds
        checkup.facts.append(f"{rate:.0f} samples a second, at most {1e3 * longest:.0f} ms apart")
        checkup.expect(
            longest < 0.8 * device.section.max_age,
            "Its samples nearly go stale, which stops a run. Mend its link, or raise `max_age`.",
        )
        return device.read()

    def _examine(self, device: Device, sample: Channels, checkup: Checkup) -> None:
        for channel, values in sample.items():
            if values.ndim == 1:
                checkup.facts.append(f"{channel} {' '.join(f'{each:.3g}' for each in values)}")
        for name, channel in map(self._cell.source, self._cell.observations):
            checkup.expect(
                name != device.name or channel in sample or channel == "masks",
                f"[observations] asks it for {channel}, and it has: {', '.join(sample)}.",
            )
        if isinstance(device, Actuator) and device.is_arm:
            beyond = (sample["position"] < device.lower) | (sample["position"] > device.upper)
            checkup.expect(
                not beyond.any(), f"Joint {beyond.argmax() + 1} is out of its range. Move it back."
            )
        if isinstance(device, PolledServos):
            _examine_servos(device, sample, checkup)
        elif isinstance(device, Ur5e):
            _examine_pendant(device, checkup)
        elif isinstance(device, Hanger):
            checkup.expect(
                self._calibration.get(device.name),
                "The order of its sensors is a guess. Run `python -m real.calibrate hanger`.",
            )
        elif isinstance(device, CameraDevice):
            self._examine_camera(device, sample, checkup)

    def _examine_camera(self, device: CameraDevice, frame: Channels, checkup: Checkup) -> None:
        colour = frame["colour"]
        checkup.facts.append("{1} x {0} pixels".format(*colour.shape))
        self.pictures.append(Picture(encode_animation([colour]), device.name))
        checkup.expect(
            _DARK < colour.mean() < _BRIGHT, "Its picture is blank. Check the cap and the light."
        )
        if "depth" not in frame or self._cell.env not in TABLE_ENVS:
            return
        camera = device.camera()
        if not self._emulated:  # An emulated camera needs no models.
            with checkup.noting_errors():
                self._perceive(frame, camera, checkup)
        plane = fit_table(frame["depth"], camera)
        offset, tilt = 1e3 * plane.centre[2], np.degrees(plane.tilt)
        checkup.facts.append(f"the table at {offset:.1f} mm, tilted by {tilt:.2f} deg")
        checkup.expect(
            abs(plane.centre[2]) < _LEVEL[0] and plane.tilt < _LEVEL[1],
            "It does not see the table at z = 0. If a garment fills the view, take it away. "
            "Otherwise run `python -m real.calibrate table`, or `camera` if it has been moved.",
        )

    def _perceive(self, frame: Channels, camera: Camera, checkup: Checkup) -> None:
        heights, masks = TablePerception(self._cell.perception, camera).look(frame)
        view = shade(heights, masks).repeat(3, axis=0).repeat(3, axis=1)
        self.pictures.append(Picture(encode_animation([view]), "What a policy sees"))
        counts = masks.sum(axis=(1, 2))
        checkup.facts.append("{} pixels of garment, {} of neckline, {} of hanger".format(*counts))


def _examine_servos(device: PolledServos, sample: Channels, checkup: Checkup) -> None:
    bus = device.bus
    checkup.facts.append(f"{bus.losses} of {bus.reads} reads were repeated")
    checkup.expect(
        bus.losses <= _WORST_LOSSES * bus.reads,
        "It loses replies. Reseat the servos' cables, and use no USB hub.",
    )
    if "temperature" in sample:
        hottest = int(sample["temperature"].argmax())
        checkup.expect(
            sample["temperature"][hottest] <= device.section.max_temperature - _WARM,
            f"{device.servos[hottest + 1]} is nearly too hot. Switch the power off for a while.",
        )


def _examine_pendant(arm: Ur5e, checkup: Checkup) -> None:
    with closing(Remote("dashboard_client:DashboardClient", arm.section.address)) as dashboard:
        try:
            dashboard.call("connect", timeout=arm.section.connect_timeout)
            remote = dashboard.call("isInRemoteControl", timeout=arm.section.connect_timeout)
        except OSError, RuntimeError:
            checkup.facts.append("no dashboard, as under PolyScope X, so its mode is unknown")
        else:
            checkup.expect(remote, "Switch the pendant to Remote Control.")
