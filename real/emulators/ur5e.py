"""A UR5e's controller: RTDE, the dashboard and the script port, as ur_rtde uses them."""

import math
from collections.abc import Sequence
from functools import partial

import numpy as np

from assets import ur5e
from real.clock import SAME_TIME
from real.drivers.ur5e import PROTECTIVE_STOP, Ur5eSection
from real.emulators.emulator import Emulator
from real.emulators.rtde import RtdeSession
from real.emulators.wire import Line, Wire
from real.emulators.world import StillWorld

_CLEAR, _SERVO_J, _SERVO_STOP, _SET_WATCHDOG, _STOP_SCRIPT = 0, 11, 16, 35, 255
_READY, _DONE = 1, 2
_STOPPED, _PLAYING = 1, 2
_NORMAL = 1
_UPRIGHT = np.radians([0.0, -90.0, 0.0, -90.0, 0.0, 0.0])


class Ur5eEmulator(Emulator[Ur5eSection]):
    """It runs no URScript. It does what ur_rtde's script does for the commands that we send."""

    def __init__(self, name: str, section: Ur5eSection, world: StillWorld, wire: Wire) -> None:
        super().__init__(name, section, world, wire)
        self.joints = np.array(world.sense(name, "position", section.home or _UPRIGHT), float)
        self.playing, self.safety_bits, self.scripts = False, _NORMAL, 0
        self.stopped_at = -math.inf
        """When it last ceased to follow targets [s]."""
        self.remote_control, self.lower_registers_taken, self.streaming = True, False, True
        self.answers_commands, self.speed_slider = True, 1.0
        self._target: np.ndarray | None = None
        self._watchdog, self._written, self._handshake = math.inf, 0.0, _READY
        self._sessions: dict[Line, RtdeSession] = {}
        self._R_base_world = section.arm().X_world_base[:3, :3].T
        world.drive(name, self.joints)
        self._sense()
        wire.listen(self._exchange, 30004)
        wire.listen(self._dashboard, 29999, b"Connected: Universal Robots Dashboard Server\n")
        wire.listen(self._script, 30003)

    def rewired(self) -> Ur5eSection:
        return self.section.model_copy(update={"address": self.wire.host})

    def step(self, seconds: float) -> None:
        if self._target is not None:
            travel = self.speed_slider * ur5e.SPEED_LIMIT * seconds
            self.joints = self.joints + (self._target - self.joints).clip(-travel, travel)
            self.world.drive(self.name, self.joints)
        elif not self.playing:  # A person may have moved it.
            self.joints = self.world.sense(self.name, "position")
        if self.world.time + seconds > self._written + self._watchdog + SAME_TIME:
            self._end_program(self.world.time + seconds)

    def publish(self) -> None:
        self._sense()
        self._report([each for each in self._sessions.values() if not each.inputs])

    def keep_alive(self) -> None:
        self._report(list(self._sessions.values()))

    def protective_stop(self, bits: int = PROTECTIVE_STOP) -> None:
        """The program goes on "playing", so servoJ still seems to succeed."""
        self.safety_bits, self._target, self.stopped_at = bits, None, self.world.time

    def unlock(self) -> None:
        self.safety_bits = _NORMAL
        self._sense()

    def press_stop(self) -> None:
        self._end_program(self.world.time)

    def clients(self) -> tuple[int, int]:
        """How many RTDE connections only listen, and how many write registers."""
        writing = [bool(each.inputs) for line, each in self._sessions.items() if line.is_open]
        return len(writing) - sum(writing), sum(writing)

    def _sense(self) -> None:
        force = self._R_base_world @ self.world.sense(self.name, "force", np.zeros(3))
        self._sensed = {
            "timestamp": [self.world.time],
            "actual_q": self.world.sense(self.name, "position").tolist(),
            "actual_TCP_force": [*force, 0.0, 0.0, 0.0],
        }

    def _report(self, sessions: Sequence[RtdeSession]) -> None:
        state = self._sensed | {
            "safety_status_bits": [self.safety_bits],
            "runtime_state": [_PLAYING if self.playing else _STOPPED],
            "output_int_register_0": [self._handshake],
            "output_int_register_24": [self._handshake],
        }
        for session in sessions if self.streaming else ():
            session.publish(state)

    def _end_program(self, time: float) -> None:
        if self.playing and self.stopped_at < self._written:
            self.stopped_at = time
        self.playing, self._target, self._watchdog = False, None, math.inf
        self.keep_alive()

    def _exchange(self, line: Line) -> None:
        if line not in self._sessions:
            self._sessions = {key: each for key, each in self._sessions.items() if key.is_open}
            self._sessions[line] = RtdeSession(line, partial(self._is_taken, line), self._obey)
        session = self._sessions[line]
        started = session.started
        session.receive()
        if not started:
            self.keep_alive()

    def _is_taken(self, asking: Line, register: str) -> bool:
        others = [each for line, each in self._sessions.items() if line.is_open and line != asking]
        by_fieldbus = self.lower_registers_taken and register == "input_int_register_0"
        return by_fieldbus or any(register in names for each in others for names in each.inputs)

    def _obey(self, package: tuple) -> None:
        command, *values = package
        self._written = self.world.time
        if command == _SERVO_J:
            if self.playing and self.safety_bits == _NORMAL:
                self._target = np.array(values[:6])
        elif self.answers_commands:
            self._handshake = _READY if command in (_CLEAR, _STOP_SCRIPT) else _DONE
            if command == _SERVO_STOP:
                self._target, self.stopped_at = None, self.world.time
            elif command == _SET_WATCHDOG:
                self._watchdog = 1 / values[0]
            elif command == _STOP_SCRIPT:
                self._end_program(self.world.time)
            self.keep_alive()

    def _dashboard(self, line: Line) -> None:
        *requests, line.received = line.received.split(b"\n")
        for request in map(bytearray.decode, requests):
            if request == "stop":
                self.press_stop()
            answers = {
                "PolyscopeVersion": "URSoftware 5.11.0.1",
                "get serial number": "20195500001",
                "is in remote control": str(self.remote_control).lower(),
                "stop": "Stopped",
            }
            line.send(f"{answers.get(request, 'could not understand')}\n".encode())

    def _script(self, line: Line) -> None:
        if b"def rtde_control():" in line.received and b"Script Terminated" in line.received:
            line.received.clear()
            self.playing, self._handshake, self.scripts = True, _READY, self.scripts + 1
            self.keep_alive()
