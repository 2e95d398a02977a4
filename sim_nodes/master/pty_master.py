"""The simulated master behind a pseudo-terminal, speaking our protocol."""

import contextlib
import fcntl
import os
import struct
import termios
import tty

from sim_nodes.master import protocol
from sim_nodes.master.protocol import MICRO, Frame
from sim_nodes.master.simulated import SimulatedMaster

WATCHDOG_TICKS = 15


class PtyMaster:
    """The firmware's part, for a simulated master. Open `path` as its serial port."""

    def __init__(self, master: SimulatedMaster, axes: int = 3) -> None:
        self.master = master
        self._axes = axes
        self._torque = Frame(protocol.TORQUE, -1)
        self._wire, self._far_end = os.openpty()
        tty.setraw(self._far_end)
        os.set_blocking(self._wire, False)
        self.path = os.ttyname(self._far_end)
        self._parser = protocol.Parser()
        self._last = 0
        self._silence = WATCHDOG_TICKS

    def _answer(self, frame: Frame) -> list[Frame]:
        tripped = self._silence >= WATCHDOG_TICKS
        if frame.kind == protocol.HELLO:
            self._last = frame.sequence
            self._silence = WATCHDOG_TICKS
            limits = (self._axes, round(self.master.max_force / MICRO), WATCHDOG_TICKS)
            return [Frame(protocol.INFO, frame.sequence, limits)]
        if frame.kind == protocol.TORQUE and self._axes == 6:
            self._torque = frame
        in_order = tripped or protocol.is_newer(frame.sequence, self._last)
        if frame.kind != protocol.FORCE or frame.version != protocol.VERSION or not in_order:
            return []
        self._last = frame.sequence
        self._silence = 0
        fresh = self._torque.sequence == frame.sequence
        torque = self._torque.values if fresh else (0, 0, 0)
        self._torque = Frame(protocol.TORQUE, -1)
        self.master.set_force([v * MICRO for v in frame.values], [v * MICRO for v in torque])
        position = tuple(round(value / MICRO) for value in self.master.encoders().tolist())
        state = Frame(protocol.STATE, frame.sequence, position, protocol.WATCHDOG * tripped)
        turn = Frame(protocol.TURN, frame.sequence, protocol.turn_values(self.master.turn.tolist()))
        return [turn, state] if self._axes == 6 else [state]

    def _arrived(self) -> bytes:
        """Read only what has come. Even a non-blocking read waits for what is on its way."""
        (count,) = struct.unpack("i", fcntl.ioctl(self._wire, termios.FIONREAD, bytes(4)))
        return os.read(self._wire, count) if count else b""

    def tick(self) -> None:
        """Advance one millisecond, and answer whatever has arrived."""
        self._silence += 1
        if self._silence >= WATCHDOG_TICKS:
            self.master.set_force((0.0, 0.0, 0.0))
        self.master.tick()
        for frame in self._parser.feed(self._arrived()):
            if replies := self._answer(frame):
                with contextlib.suppress(BlockingIOError):  # nobody is reading
                    os.write(self._wire, b"".join(map(Frame.encode, replies)))

    def close(self) -> None:
        os.close(self._wire)
        os.close(self._far_end)
