"""A haptic device whose driver is another program on this machine, reached over UDP."""

import contextlib
import socket
import struct
from collections.abc import Sequence

from sim_nodes.master.device import Device, Reading
from sim_nodes.master.profile import Profile

_VECTOR = struct.Struct("<3d")


class UdpDevice(Device):
    """Sends each force as three doubles. The driver answers each with a position."""

    def __init__(self, port: str, profile: Profile) -> None:
        super().__init__(port, profile)
        self._socket = socket.socket(type=socket.SOCK_DGRAM)
        self._socket.connect(("127.0.0.1", int(profile.options["udp_port"])))
        self._socket.setblocking(False)

    def read(self, now: float) -> Reading | None:
        newest = None
        with contextlib.suppress(BlockingIOError, ConnectionRefusedError):
            while True:
                newest = Reading(_VECTOR.unpack(self._socket.recv(_VECTOR.size)))
        return newest

    def write(self, now: float, force: Sequence[float]) -> None:
        with contextlib.suppress(BlockingIOError, ConnectionRefusedError):
            self._socket.send(_VECTOR.pack(*force))

    def close(self) -> None:
        self._socket.close()
