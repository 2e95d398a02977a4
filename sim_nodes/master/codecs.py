"""Each serial device's bytes, with no port and no clock. Forces are in N and positions in m."""

import cmath
import math
import struct
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

from sim_nodes.core.errors import LinkError
from sim_nodes.master import protocol
from sim_nodes.master.device import NO_FORCE, Reading
from sim_nodes.master.protocol import MICRO, Frame


class Codec(ABC):
    """A serial protocol, as bytes alone. A new one is made each time that the port is opened.

    Attributes:
        greeted: Set it in `feed` once the device has answered the greeting.
        unanswered: Requests that have been sent. Lower it in `feed` for each reply.
        errors: Raise it for each damaged reply.
    """

    window = 1
    """How many requests may be unanswered."""

    def __init__(self) -> None:
        self.greeted = False
        self.unanswered = 0
        self.errors = 0

    @abstractmethod
    def greeting(self) -> bytes:
        """Return what to send, again and again, until `greeted`."""

    @abstractmethod
    def request(self, force: Sequence[float]) -> bytes:
        """Return what sets a force, and any torque that follows it, and asks for the pose.

        Args:
            force: As `Device.write` gets it.
        """

    @abstractmethod
    def feed(self, data: bytes) -> Reading | None:
        """Take received bytes, and return the newest position in them, if there is one.

        Args:
            data: Whatever has come, which may be nothing, or part of a message.
        """

    def resynchronise(self) -> None:
        """Give up on the unanswered requests."""
        self.unanswered = 0


class SimNodesCodec(Codec):
    window = 20
    _LATE = 25  # requests by which a reply may lag

    def __init__(self) -> None:
        super().__init__()
        self._parser = protocol.Parser()
        self._sent = self._heard = 0
        self._turn: Frame | None = None
        self._six = False

    def greeting(self) -> bytes:
        return Frame(protocol.HELLO, self._sent).encode()

    def request(self, force: Sequence[float]) -> bytes:
        self._sent = (self._sent + 1) % 2**16
        values = tuple(round(part / MICRO) for part in force)
        wanted = values[3:] or (0, 0, 0)
        torque = Frame(protocol.TORQUE, self._sent, wanted).encode() if self._six else b""
        return torque + Frame(protocol.FORCE, self._sent, values[:3]).encode()

    def feed(self, data: bytes) -> Reading | None:
        reading = None
        for frame in self._parser.feed(data):
            if frame.version != protocol.VERSION:
                raise LinkError(
                    f"the device speaks protocol {frame.version}, not {protocol.VERSION}: "
                    "flash it with the firmware in hardware/"
                )
            lag = (self._sent - frame.sequence) % 2**16
            if frame.kind == protocol.INFO:
                self.greeted = True
                self._six = frame.values[0] == 6
            elif frame.kind == protocol.TURN:
                self._turn = frame
            elif self._six and not (self._turn and self._turn.sequence == frame.sequence):
                self.errors += 1  # half a pose is none
            elif (
                frame.kind == protocol.STATE and lag <= self._LATE and frame.sequence != self._heard
            ):
                self.errors += (frame.sequence - self._heard) % 2**16 > 1
                self._heard = frame.sequence
                self.unanswered = lag
                reading = Reading(
                    [v * MICRO for v in frame.values], bool(frame.flags & protocol.BUTTON)
                )
                if self._six and self._turn:
                    reading = reading._replace(turn=protocol.turn_from(self._turn.values))
        self.errors = self.errors + self._parser.errors
        self._parser.errors = 0
        return reading


class _Unframed(Codec):
    """With no checksum, a reply counts only if it has exactly its size and its first byte."""

    def __init__(self) -> None:
        super().__init__()
        self._buffer = b""

    def resynchronise(self) -> None:
        super().resynchronise()
        self._buffer = b""

    def _reply(self, data: bytes, first: int, size: int) -> bytes | None:
        self._buffer += data
        if len(self._buffer) < size:
            return None
        reply = self._buffer
        self._buffer = b""
        if len(reply) > size or reply[0] != first:
            self.errors += 1
            return None
        self.resynchronise()
        self.greeted = True
        return reply[1:]


class Inverse3Codec(_Unframed):
    def greeting(self) -> bytes:
        return b"\x0a"

    def request(self, force: Sequence[float]) -> bytes:
        return struct.pack("<B3f", 0x2A, *force)

    def feed(self, data: bytes) -> Reading | None:
        if not self.greeted:
            self._reply(data, 0x0B, 22)
            return None
        reply = self._reply(data, 0x2B, 25)
        return Reading(struct.unpack_from("<3f", reply)) if reply else None


class FiveBar(NamedTuple):
    """A planar five-bar linkage. Points are complex numbers, and joint 1 is at the origin."""

    gap: float  # from joint 1 to joint 2, m
    home_deg: tuple[float, float]
    anticlockwise: tuple[bool, bool]
    counts: float  # a turn
    upper: float = 0.07
    lower: float = 0.09

    def _points(self, angles: Sequence[float]) -> tuple[complex, complex, complex]:
        first = cmath.rect(self.upper, angles[0])
        second = self.gap + cmath.rect(self.upper, angles[1])
        span = second - first
        rise = self.lower**2 / max(abs(span) ** 2, 1e-12) - 0.25
        return first, second, first + span * complex(0.5, math.sqrt(rise) if rise > 0 else math.nan)

    def tip(self, angles: Sequence[float]) -> complex:
        return self._points(angles)[2]

    def torques(self, angles: Sequence[float], force: complex) -> tuple[float, float]:
        """Split the force along the lower links, and take each part's moment about its joint."""
        first, second, tip = self._points(angles)
        one = tip - first
        two = tip - second
        area = _cross(one, two)
        if not abs(area) > 1e-6:
            return 0.0, 0.0
        return (
            _cross(first, one) * _cross(force, two) / area,
            _cross(second - self.gap, two) * _cross(one, force) / area,
        )


def _cross(a: complex, b: complex) -> float:
    return (a.conjugate() * b).imag


HAPLY_V3 = FiveBar(0.038, (168, 12), (True, True), 4880)
HAPLY_V2 = FiveBar(0.0, (241, -61), (True, False), 10752)


class Haply2DiyCodec(_Unframed):
    """On the wire, joint 2 comes before joint 1."""

    _ID = 5
    _BOTH_PORTS = 0b11
    _MOST_TORQUE = 0.123  # N m, at which the firmware would clip one joint and bend the force

    def __init__(self, linkage: FiveBar) -> None:
        super().__init__()
        self._linkage = linkage
        self._angles = [math.radians(angle) for angle in linkage.home_deg]

    def greeting(self) -> bytes:
        arms = self._linkage
        ports = bytes([self._BOTH_PORTS, *arms.anticlockwise[::-1]])
        encoders = struct.pack("<4f", arms.home_deg[1], arms.counts, arms.home_deg[0], arms.counts)
        set_up = bytes([1, self._ID]) + 2 * ports + bytes(2) + encoders
        return bytes(2) + set_up + self.request(NO_FORCE)

    def request(self, force: Sequence[float]) -> bytes:
        torques = self._linkage.torques(self._angles, complex(*force[:2])) if any(force) else (0, 0)
        excess = max(1.0, *(abs(torque) / self._MOST_TORQUE for torque in torques))
        return struct.pack("<BB2f", 2, self._ID, torques[1] / excess, torques[0] / excess)

    def feed(self, data: bytes) -> Reading | None:
        if not (reply := self._reply(data, self._ID, 9)):
            return None
        degrees = struct.unpack("<2f", reply)[::-1]
        if not all(abs(angle) < 720 for angle in degrees):
            return Reading((math.nan,) * 3)
        self._angles = [math.radians(angle) for angle in degrees]
        tip = self._linkage.tip(self._angles)
        return Reading((tip.real, tip.imag, 0.0))


CODECS: dict[str, Callable[[], Codec]] = {
    "sim_nodes": SimNodesCodec,
    "inverse3": Inverse3Codec,
    "haply_2diy_v2": partial(Haply2DiyCodec, HAPLY_V2),
    "haply_2diy_v3": partial(Haply2DiyCodec, HAPLY_V3),
}
