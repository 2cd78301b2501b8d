"""A Robotiq 2F-85 behind the socket of its URCap."""

from real.drivers.robotiq import ACTIVE, FASTEST, SLOWEST, RobotiqSection
from real.emulators.fingers import GripperEmulator
from real.emulators.wire import Line, Wire
from real.emulators.world import StillWorld

_ACTIVATION_TIME = 0.5  # [s]
_MOVING, _HOLDING, _AT_TARGET = 0, 2, 3


class RobotiqEmulator(GripperEmulator[RobotiqSection]):
    def __init__(self, name: str, section: RobotiqSection, world: StillWorld, wire: Wire) -> None:
        super().__init__(name, section, world, wire)
        self.readable = True
        self._values = dict.fromkeys(("ACT", "GTO", "STA", "PRE", "OBJ", "FLT", "SPE", "FOR"), 0)
        self._active_at = 0.0
        self._address = wire.listen(self._receive)

    def rewired(self) -> RobotiqSection:
        address, port = self._address
        return self.section.model_copy(update={"address": address, "port": port})

    def step(self, seconds: float) -> None:
        if self._values["ACT"] and self.world.time >= self._active_at:
            self._values["STA"] = ACTIVE
        super().step(seconds)

    def break_down(self, code: int) -> None:
        self._values["FLT"], self.goal = code, None

    def _arrive(self, blocked: bool) -> None:
        self._values["OBJ"] = _HOLDING if blocked else _AT_TARGET

    def _receive(self, line: Line) -> None:
        *requests, line.received = line.received.split(b"\n")
        for request in requests:
            match request.decode().split():
                case ["GET", name]:
                    count = self.section.shut_count * (1 - self.opening / self.section.stroke)
                    value = (self._values | {"POS": round(count)}).get(name, "?")
                    line.send(f"{name} {value if self.readable else '?'}\n".encode())
                case ["SET", *words]:
                    self._set(dict(zip(words[::2], map(int, words[1::2]), strict=True)))
                    line.send(b"ack")

    def _set(self, changes: dict[str, int]) -> None:
        values = self._values
        values |= {"PRE" if name == "POS" else name: value for name, value in changes.items()}
        if "ACT" in changes:
            values |= {"STA": values["ACT"], "FLT": 0}
            self._active_at = self.world.time + _ACTIVATION_TIME
        self.goal = None
        if values["GTO"] and values["STA"] == ACTIVE and not values["FLT"]:
            self.goal = self.section.stroke * max(0.0, 1 - values["PRE"] / self.section.shut_count)
            self.speed = SLOWEST + (FASTEST - SLOWEST) * values["SPE"] / 255
            values["OBJ"] = _MOVING
