"""The `JointWorkcell` on hardware, for each of the control tasks."""

from collections.abc import Collection, Sequence
from functools import cached_property

import numpy as np
from PIL import Image

from assets.errors import InputError
from real.attended_cell import AttendedCell
from real.device import Channels
from real.operator import Operator
from real.remote import Remote
from real.safety import require_finite
from real.start_pictures import StartPictures
from real.station import Station
from real.tasks import Shapes, control_task
from sim.task.control import Options, Readings
from sim.task.table_control import HEIGHT, WIDTH, pictures


class RealJointWorkcell(AttendedCell):
    """After a fault it reads zeros, and the next command ends the episode as a fault."""

    def __init__(
        self,
        station: Station,
        operator: Operator,
        pictures: StartPictures | None = None,
        shapes: Shapes | None = None,
    ) -> None:
        super().__init__(station, operator, pictures)
        self.task = control_task(station.cell, shapes or {})
        self._seen: Readings = {}
        """Of this step, so that the policy acts on just what is recorded."""
        self._frames: dict[str, Channels] = {}
        for key in self.task.observation_space:
            self._observe(key)  # Any mistake in the cell file shows before anything moves.

    def reset(self, envs: np.ndarray, seeds: np.ndarray, options: Sequence[Options]) -> None:
        self.begin(int(seeds[0]), options[0])
        if self.station.hanger is not None and (hanger := self.operator.hanger()) is not None:
            self.station.hanger.exchange(hanger)
        self.forget()

    def forget(self) -> None:
        """Time has passed, so the next `read` is of new samples."""
        self._seen, self._frames = {}, {}

    def command(self, envs: np.ndarray, actions: np.ndarray) -> np.ndarray:
        with self.noting_faults():
            require_finite("The policy", actions)
            self.station.step(self.layout.split(actions[0]), 1 / self.task.rate)
        self.forget()
        return np.array([self.station.fault is not None or self.operator.calls_it_over()])

    def read(self, envs: np.ndarray, keys: Collection[str]) -> Readings:
        for key in set(keys) - set(self._seen):
            space = self.task.observation_space[key]
            self._seen[key] = np.zeros(space.shape or (), space.dtype)
            with self.noting_faults():
                self._seen[key][:] = self._observe(key)
        return {key: self._seen[key][None][envs] for key in keys}

    def labels(self, envs: np.ndarray) -> Readings:
        return {key: np.array([value]) for key, value in self.operator.labels().items()}

    def judge(self, envs: np.ndarray) -> Readings:
        self.station.disable()
        outcome = {"fault_cause": ""} | self.operator.outcome(self.task)
        if self.station.fault is not None:
            outcome |= dict.fromkeys({"success", "hung"} & set(outcome), False)
            outcome["fault_cause"] = self.station.fault
            outcome["failure"] = outcome["failure"] or "fault"
        return {
            key: np.array([value], object if isinstance(value, str) else None)
            for key, value in outcome.items()
        }

    def temperatures(self) -> dict[str, float]:
        """Of each servo that reports one [deg C]."""
        self.clear_any_fault()
        sample = self.station.read(self.station.cell.state[0])
        return dict(zip(self.task.names, sample.get("temperature", ()), strict=False))

    def _observe(self, key: str) -> np.ndarray:
        cell = self.station.cell
        if key == "state":
            return self.layout.join({name: self.station.position(name) for name in cell.state})
        device, channel = cell.source(key)
        if device not in self._frames:
            self._frames[device] = self.station.read(device)
        frame, shape = self._frames[device], self.task.observation_space[key].shape or ()
        if channel in ("depth", "masks") and "depth" in frame and key == channel:
            labels = np.zeros(frame["depth"].shape, np.uint8)
            if key == "masks":
                labels = self._segmenter.call("segment", frame)
            small = (
                self._resized(each, (HEIGHT, WIDTH), device) for each in (frame["depth"], labels)
            )
            return pictures(*(each[None] for each in small))[key][0]
        if channel not in frame or frame[channel].ndim != len(shape):
            raise InputError(
                f"{cell.path}: observations.{key} needs a channel of shape {shape}, and {device} "
                f"has: {', '.join(f'{name} {each.shape}' for name, each in frame.items())}."
            )
        return frame[channel] if len(shape) == 1 else self._resized(frame[channel], shape, device)

    def _resized(self, image: np.ndarray, shape: tuple[int, ...], device: str) -> np.ndarray:
        (height, width), (has_height, has_width) = shape[:2], image.shape[:2]
        if abs(has_width * height / (has_height * width) - 1) > 0.02:
            raise InputError(
                f"{device} gives {has_width} x {has_height} pixels, which would be squashed to the "
                f"policy's {width} x {height}. Give it a crop of that shape."
            )
        # Depths and labels must not be blended across an edge.
        method = Image.Resampling.BOX if image.ndim == 3 else Image.Resampling.NEAREST
        return np.asarray(Image.fromarray(image).resize((width, height), method))

    @cached_property
    def _segmenter(self) -> Remote:
        """In a process of its own, where its models cannot hold up the servo loop."""
        settings = self.station.cell.perception, self.station.camera_of("masks").camera()
        remote = Remote("real.perception.table:TablePerception", *settings)
        self.station.on_leaving(remote.close)
        return remote
