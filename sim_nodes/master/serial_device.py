"""A device on a serial port, which speaks through a `Codec`."""

import contextlib
import errno
import math
import os
import termios
import time
from collections import deque
from collections.abc import Callable, Sequence
from functools import partial

import serial

from sim_nodes.core.errors import LinkError
from sim_nodes.master.codecs import CODECS, Codec
from sim_nodes.master.device import BOOT_TIME, NO_FORCE, Device, Reading
from sim_nodes.master.profile import Profile

_GREETING_PERIOD = 0.2
_REOPEN_PERIOD = 0.25
_ZERO_TRIES = 30
_REMEDIES = {
    errno.ENOENT: "does not exist: plug the device in, and see `sim-nodes device-check` for ports",
    errno.EACCES: "is forbidden: run `sudo usermod -aG dialout $USER`, then log in again",
    errno.EAGAIN: "is busy: close the other program, such as a serial monitor or another bridge",
    errno.EBUSY: "is busy: close the other program, or stop ModemManager",
}
_PORT_FAULTS = (OSError, termios.error)


def open_port(path: str, baud: int, exclusive: bool = True) -> serial.Serial:
    """Open a port with low latency, or raise LinkError with the remedy."""
    try:
        port = serial.Serial(path, baud, timeout=0, exclusive=exclusive or None)
    except (serial.SerialException, ValueError) as error:
        remedy = _REMEDIES.get(getattr(error, "errno", None) or 0, f"is not a serial port: {error}")
        raise LinkError(f"{path} {remedy}") from None
    with contextlib.suppress(ValueError, OSError):  # only some adapters have the flag
        port.set_low_latency_mode(True)
    return port


def _write(port: serial.Serial, message: bytes) -> bool:
    """Write without waiting. If the buffer is full, empty it of what is out of date, and say so.

    pyserial's own write either spins on a full buffer or, given a time-out, fails after writing
    whenever the process was held up.
    """
    with contextlib.suppress(BlockingIOError):
        if os.write(port.fileno(), message) == len(message):
            return True
    port.reset_output_buffer()
    return False


class SerialDevice(Device):
    """Opens the port, greets the device, and does both again whenever they are lost.

    For a serial protocol of your own, subclass this and define `make_codec`.

    Args:
        port: The serial port's path.
        profile: The device's baud, axes and ratings.
    """

    def __init__(self, port: str, profile: Profile) -> None:
        super().__init__(port, profile)
        if not port:
            raise LinkError("no port was given; `sim-nodes device-check` lists them")
        self._serial: serial.Serial | None = None
        self._codec = self.make_codec()
        self._earlier_errors = 0
        self._has_pushed = False
        self._doubted = True  # it gets no force until it has answered
        self._retry_at = self._sent_at = -1e9
        self._waiting_since = math.inf  # for an answer
        self._request_times: deque[float] = deque(maxlen=64)
        self.problem = f"{port} is not open yet"

    def make_codec(self) -> Codec:
        """Return a new `Codec`. It is called each time that the port is opened."""
        return CODECS[self.profile.protocol]()

    @property
    def errors(self) -> int:
        return self._earlier_errors + self._codec.errors

    @property
    def unreachable(self) -> bool:
        return self._serial is None

    def _drop(self, now: float, problem: str) -> None:
        if self._serial:
            with contextlib.suppress(*_PORT_FAULTS):
                self._serial.close()
        self._serial = None
        self.problem = problem
        self._retry_at = now + _REOPEN_PERIOD

    def _open(self, now: float) -> None:
        self._serial = open_port(self.port, self.profile.baud)
        self._earlier_errors = self.errors
        self._codec = self.make_codec()
        self._waiting_since = now
        self.problem = f"{self.port} does not answer: check `master`, the baud and the firmware"

    def read(self, now: float) -> Reading | None:
        try:
            if not self._serial and now >= self._retry_at:
                self._open(now)
            # Asking for more than has come would wait for a kernel thread of ordinary priority.
            data = self._serial.read(self._serial.in_waiting) if self._serial else b""
            reading = self._codec.feed(data)
        except LinkError as error:
            self._drop(now, str(error))
            return None
        except _PORT_FAULTS:
            self._drop(now, f"{self.port} was unplugged")
            return None
        if reading:
            self._waiting_since = math.inf
            self.problem = ""
            self._doubted = False
            if (behind := self._codec.unanswered) < len(self._request_times):
                reading = reading._replace(round_trip=now - self._request_times[-1 - behind])
        elif self._serial and now - self._waiting_since > BOOT_TIME:
            self._drop(now, self.problem or f"{self.port} has stopped answering")
        return reading

    def write(self, now: float, force: Sequence[float]) -> None:
        codec = self._codec
        if not self._serial:
            return
        if not codec.greeted or codec.unanswered >= codec.window:
            patience = self.profile.stale_after if codec.greeted else _GREETING_PERIOD
            if now - self._sent_at < patience:
                return
            codec.errors += codec.greeted
            codec.resynchronise()
            self._doubted = True
        force = NO_FORCE if self._doubted else force
        self._has_pushed = self._has_pushed or any(force)
        self._sent_at = now
        self._waiting_since = min(self._waiting_since, now)
        self._request_times.append(now)
        codec.unanswered += codec.greeted
        try:
            message = codec.request(force) if codec.greeted else codec.greeting()
            if not _write(self._serial, message):
                codec.errors += 1
        except _PORT_FAULTS:
            self._drop(now, f"{self.port} was unplugged")

    def close(self) -> None:
        if self._serial and self._codec.greeted:
            _write_zero(self._serial, self._codec.request(NO_FORCE))
            self._has_pushed = False
        self._drop(0.0, f"{self.port} is closed")
        if self._has_pushed:  # it may have kept its force through a lost link
            self._send_zero()
            self._has_pushed = False

    @classmethod
    def prepare_zero(cls, port: str, profile: Profile) -> Callable[[], None]:
        """A servo whose controller has hung still holds the port's lock."""
        return partial(cls(port, profile)._send_zero, exclusive=False)

    def _send_zero(self, exclusive: bool = True) -> None:
        """Zero a device that has lost its link, if it is there. Some would push for ever."""
        codec = self.make_codec()
        # Our protocol's greeting starts its count afresh. Another's might reset the encoders.
        greeting = codec.greeting() if self.profile.protocol == "sim_nodes" else b""
        with (
            contextlib.suppress(LinkError),
            open_port(self.port, self.profile.baud, exclusive) as port,
        ):
            _write_zero(port, greeting + codec.request(NO_FORCE))


def _write_zero(port: serial.Serial, message: bytes) -> None:
    """Write three in a row. A full buffer is emptied, of zeros too, so the count starts again."""
    written = 0
    with contextlib.suppress(*_PORT_FAULTS):
        for _ in range(_ZERO_TRIES):
            written = written + 1 if _write(port, message) else 0
            time.sleep(0.003)
            if written == 3:
                return
