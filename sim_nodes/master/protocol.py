"""Our wire protocol. hardware/protocol.md is its specification."""

import math
import struct
import zlib
from collections.abc import Sequence
from typing import NamedTuple

SYNC = b"\xa5\x5a"
VERSION = 1
HELLO = 0x01
FORCE = 0x02
INFO = 0x81
STATE = 0x82
TORQUE = 0x03  # from a host to a device of six axes, just before a FORCE
TURN = 0x83  # from such a device, just before a STATE
BUTTON = 1
WATCHDOG = 2
SATURATED = 4
MICRO = 1e-6  # a value's unit, in newtons, metres or N m
_BODY = struct.Struct("<2sBBHiiiI")
FRAME_SIZE = _BODY.size + 4


class Frame(NamedTuple):
    kind: int
    sequence: int
    values: tuple[int, ...] = (0, 0, 0)
    flags: int = 0
    version: int = VERSION

    def encode(self) -> bytes:
        body = _BODY.pack(SYNC, self.version, self.kind, self.sequence, *self.values, self.flags)
        return body + zlib.crc32(body).to_bytes(4, "little")


def is_newer(sequence: int, last: int) -> bool:
    return 0 < (sequence - last) % 2**16 < 2**15


class Parser:
    """Finds frames in a stream. After a bad one it moves on by a byte, so it skips no good one."""

    def __init__(self) -> None:
        self._buffer = b""
        self.errors = 0

    def feed(self, data: bytes) -> list[Frame]:
        buffer = self._buffer + data
        frames = []
        at = 0
        while (start := buffer.find(SYNC, at)) >= 0 and start + FRAME_SIZE <= len(buffer):
            end = start + _BODY.size
            if zlib.crc32(buffer[start:end]) == int.from_bytes(buffer[end : end + 4], "little"):
                _, version, kind, sequence, x, y, z, flags = _BODY.unpack_from(buffer, start)
                frames.append(Frame(kind, sequence, (x, y, z), flags, version))
                at = start + FRAME_SIZE
            else:
                self.errors += 1
                at = start + 1
        self._buffer = buffer[start if start >= 0 else max(at, len(buffer) - 1) :]
        return frames


def turn_values(turn: Sequence[float]) -> tuple[int, ...]:
    """Return a quaternion's x, y and z in millionths, for the sign that makes w positive."""
    return tuple(round(math.copysign(1 / MICRO, turn[0]) * part) for part in turn[1:])


def turn_from(values: Sequence[int]) -> tuple[float, ...]:
    x, y, z = (value * MICRO for value in values)
    return math.sqrt(max(1 - x * x - y * y - z * z, 0.0)), x, y, z
