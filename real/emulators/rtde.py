"""The server's side of one connection of Universal Robots' Real-Time Data Exchange."""

import struct
from collections.abc import Callable, Mapping, Sequence

from real.emulators.wire import Line

_VERSION = (5, 11, 0, 1)
_CODES = {"DOUBLE": "d", "VECTOR6D": "6d", "UINT32": "I", "INT32": "i"}
_VECTORS = ("actual_q", "actual_TCP_force", "external_force_torque")


def _type_of(name: str) -> str:
    if "_int_register_" in name:
        return "INT32"
    if name.endswith(("_bits", "runtime_state")):
        return "UINT32"
    return "VECTOR6D" if name in _VECTORS else "DOUBLE"


def _layout(names: Sequence[str]) -> struct.Struct:
    return struct.Struct(">" + "".join(_CODES[_type_of(name)] for name in names))


class RtdeSession:
    def __init__(
        self, line: Line, is_taken: Callable[[str], bool], write: Callable[[tuple], None]
    ) -> None:
        """`is_taken` says who else has an input register, and `write` gets each input package."""
        self.line, self._is_taken, self._write = line, is_taken, write
        self.outputs: list[str] = []
        self.inputs: list[list[str]] = []
        self.started = False

    def receive(self) -> None:
        received = self.line.received
        while len(received) >= 3 and len(received) >= (size := int.from_bytes(received[:2])):
            kind, payload = chr(received[2]), bytes(received[3:size])
            del received[: max(size, 3)]
            if kind == "U":
                self._write(_layout(self.inputs[payload[0] - 1]).unpack_from(payload, 1))
            else:
                self._send(kind, self._answer(kind, payload))

    def publish(self, state: Mapping[str, Sequence[float]]) -> None:
        """Any output that `state` lacks is 0."""
        if self.started:
            values = [value for name in self.outputs for value in state.get(name, (0,))]
            self._send("U", b"\x01" + self._output_layout.pack(*values))

    def _answer(self, kind: str, payload: bytes) -> bytes:
        match kind:
            case "v":
                return struct.pack(">4I", *_VERSION)
            case "O":
                self.outputs = payload[8:].decode().rstrip(",").split(",")
                self._output_layout = _layout(self.outputs)
                return b"\x01" + ",".join(map(_type_of, self.outputs)).encode()
            case "I":
                self.inputs.append(names := payload.decode().rstrip(",").split(","))
                types = ["IN_USE" if self._is_taken(name) else _type_of(name) for name in names]
                return bytes([len(self.inputs)]) + ",".join(types).encode()
            case "S" | "P":
                self.started = kind == "S"
        return b"\x01"

    def _send(self, kind: str, payload: bytes) -> None:
        self.line.send(struct.pack(">HB", 3 + len(payload), ord(kind)) + payload)
