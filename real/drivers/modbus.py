"""The two Modbus RTU requests that the Schunk gripper needs."""

import struct
from typing import Any

READ, WRITE = 3, 16


def framed(message: bytes) -> bytes:
    """With its CRC-16."""
    crc = 0xFFFF
    for byte in message:
        crc ^= byte
        for _ in range(8):
            crc = crc >> 1 ^ 0xA001 * (crc & 1)
    return message + crc.to_bytes(2, "little")


def read_registers(port: Any, slave: int, first: int, count: int) -> bytes:
    """`port` is a `serial.Serial`. Any failure is an OSError."""
    return _ask(port, struct.pack(">BBHH", slave, READ, first, count), 5 + 2 * count)[3:-2]


def write_registers(port: Any, slave: int, first: int, data: bytes) -> None:
    _ask(port, struct.pack(">BBHHB", slave, WRITE, first, len(data) // 2, len(data)) + data, 8)


def _ask(port: Any, request: bytes, length: int) -> bytes:
    port.read(port.in_waiting)  # A late reply to an earlier request.
    port.write(framed(request))
    reply = port.read(length)
    if not reply:
        raise TimeoutError(f"slave {request[0]} does not answer")
    if framed(reply[:-2]) != reply or len(reply) != length or reply[:2] != request[:2]:
        raise OSError(f"slave {request[0]} gave the bad reply {reply.hex(' ')}")
    return reply
