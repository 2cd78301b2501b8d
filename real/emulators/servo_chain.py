"""What emulated Feetech and Dynamixel servos share: a table of bytes each, read and written."""

from abc import abstractmethod
from collections.abc import Iterable, Iterator

from real.drivers.servo_bus import BusSection
from real.emulators.emulator import Emulator
from real.emulators.wire import Line, Wire
from real.emulators.world import StillWorld

_PING, _READ, _WRITE, _SYNC_READ, _SYNC_WRITE = 1, 2, 3, 0x82, 0x83


class ServoChain[S: BusSection](Emulator[S]):
    WORD: int
    """Bytes of an address or a length in a packet."""

    def __init__(self, name: str, section: S, world: StillWorld, wire: Wire) -> None:
        super().__init__(name, section, world, wire)
        self.tables = {servo: bytearray(256) for servo in self.servos()}
        self.errors = dict.fromkeys(self.tables, 0)
        self._to_drop = dict.fromkeys(self.tables, 0)
        self._port = wire.terminal(self._handle)

    @abstractmethod
    def servos(self) -> Iterable[int]: ...

    @abstractmethod
    def packets(self, received: bytearray) -> Iterator[tuple[int, int, bytes]]:
        """Take each whole packet out, and yield its id, instruction and parameters."""

    @abstractmethod
    def reply(self, servo: int, data: bytes) -> bytes: ...

    @abstractmethod
    def refresh(self) -> None:
        """Bring the world's state into the tables."""

    def rewired(self) -> S:
        return self.section.model_copy(update={"port": self._port})

    def write(self, servo: int, address: int, data: bytes) -> None:
        self.tables[servo][address : address + len(data)] = data

    def register(self, servo: int, address: int, size: int = 1) -> int:
        return int.from_bytes(self.tables[servo][address : address + size], "little")

    def drop_replies(self, servo: int, replies: int) -> None:
        self._to_drop[servo] = replies

    def raise_alarm(self, servo: int, error: int) -> None:
        """Set the error byte of a servo's replies."""
        self.errors[servo] = error

    def _handle(self, line: Line) -> None:
        for target, instruction, body in self.packets(line.received):
            address = int.from_bytes(body[: self.WORD], "little")
            length = int.from_bytes(body[self.WORD : 2 * self.WORD], "little")
            rest = body[2 * self.WORD :]
            if instruction == _SYNC_WRITE:
                for at in range(0, len(rest), length + 1):
                    if rest[at] in self.tables:
                        self.write(rest[at], address, rest[at + 1 : at + 1 + length])
            elif instruction in (_READ, _SYNC_READ):
                self.refresh()
                self._answer(line, rest if instruction == _SYNC_READ else [target], address, length)
            elif instruction in (_PING, _WRITE) and target in self.tables:
                self.write(target, address, body[self.WORD :])
                self._answer(line, [target], 0, 0)

    def _answer(self, line: Line, servos: Iterable[int], address: int, length: int) -> None:
        replies = b""
        for servo in servos:  # Each waits for the reply of the one before.
            if servo not in self.tables:
                break
            if self._to_drop[servo]:
                self._to_drop[servo] -= 1
                break
            replies += self.reply(servo, bytes(self.tables[servo][address : address + length]))
        line.send(replies)
