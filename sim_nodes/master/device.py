"""The one interface that the servo needs of a device, and its serial implementation."""

import contextlib
import errno
import math
import os
import termios
import time
from collections import deque
from collections.abc import Sequence
from typing import Protocol

import serial

from sim_nodes.core.errors import LinkError
from sim_nodes.master.codecs import CODECS, NO_FORCE, Reading
from sim_nodes.master.profile import Profile

BOOT_TIME = 3.0  # s for which a board that resets on open may be silent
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


class Device(Protocol):
    """No method may block for more than about a millisecond, except `close`."""

    problem: str  # why it is not connected, or empty

    @property
    def errors(self) -> int:
        """How many messages have been lost or damaged."""

    def read(self, now: float) -> Reading | None:
        """Return the newest position since the last call."""

    def write(self, now: float, force: Sequence[float]) -> None:
        """Set the force and, if there are six values, the torque, in the device's axes."""

    def close(self) -> None:
        """Leave the device with no force."""


def open_port(path: str, baud: int) -> serial.Serial:
    """Open a port exclusively and with low latency, or raise LinkError with the remedy."""
    try:
        port = serial.Serial(path, baud, timeout=0, exclusive=True)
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


class SerialDevice:
    """Opens the port, greets the device, and does both again whenever they are lost."""

    def __init__(self, path: str, profile: Profile) -> None:
        self._path, self._profile = path, profile
        self._port: serial.Serial | None = None
        self._codec = CODECS[profile.protocol]()
        self._earlier_errors = 0
        self._has_pushed = False
        self._doubted = True  # it gets no force until it has answered
        self._retry_at = self._sent_at = -1e9
        self._waiting_since = math.inf  # for an answer
        self._request_times: deque[float] = deque(maxlen=64)
        self.problem = f"{path} is not open yet"

    @property
    def errors(self) -> int:
        return self._earlier_errors + self._codec.errors

    @property
    def is_open(self) -> bool:
        return self._port is not None

    def _drop(self, now: float, problem: str) -> None:
        if self._port:
            with contextlib.suppress(*_PORT_FAULTS):
                self._port.close()
        self._port = None
        self.problem = problem
        self._retry_at = now + _REOPEN_PERIOD

    def _open(self, now: float) -> None:
        self._port = open_port(self._path, self._profile.baud)
        self._earlier_errors = self.errors
        self._codec = CODECS[self._profile.protocol]()
        self._waiting_since = now
        self.problem = f"{self._path} does not answer: check `master`, the baud and the firmware"

    def read(self, now: float) -> Reading | None:
        try:
            if not self._port and now >= self._retry_at:
                self._open(now)
            # Asking for more than has come would wait for a kernel thread of ordinary priority.
            data = self._port.read(self._port.in_waiting) if self._port else b""
            reading = self._codec.feed(data)
        except LinkError as error:
            self._drop(now, str(error))
            return None
        except _PORT_FAULTS:
            self._drop(now, f"{self._path} was unplugged")
            return None
        if reading:
            self._waiting_since = math.inf
            self.problem = ""
            self._doubted = False
            if (behind := self._codec.unanswered) < len(self._request_times):
                reading = reading._replace(round_trip=now - self._request_times[-1 - behind])
        elif self._port and now - self._waiting_since > BOOT_TIME:
            self._drop(now, self.problem or f"{self._path} has stopped answering")
        return reading

    def write(self, now: float, force: Sequence[float]) -> None:
        codec = self._codec
        if not self._port:
            return
        if not codec.greeted or codec.unanswered >= codec.window:
            patience = self._profile.stale_after if codec.greeted else _GREETING_PERIOD
            if now - self._sent_at < patience:
                return
            codec.errors += codec.greeted
            codec.resynchronise()
            self._doubted = True
        force = NO_FORCE if self._doubted else force
        self._has_pushed = self._has_pushed or any(force)
        self._sent_at, self._waiting_since = now, min(self._waiting_since, now)
        self._request_times.append(now)
        codec.unanswered += codec.greeted
        try:
            message = codec.request(force) if codec.greeted else codec.greeting()
            if not _write(self._port, message):
                codec.errors += 1
        except _PORT_FAULTS:
            self._drop(now, f"{self._path} was unplugged")

    def close(self) -> None:
        if self._port and self._codec.greeted:
            _write_zero(self._port, self._codec.request(NO_FORCE))
            self._has_pushed = False
        self._drop(0.0, f"{self._path} is closed")
        if self._has_pushed:  # it may have kept its force through a lost link
            send_zero(self._path, self._profile)
            self._has_pushed = False


def _write_zero(port: serial.Serial, message: bytes) -> None:
    """Write three in a row. A full buffer is emptied, of zeros too, so the count starts again."""
    written = 0
    with contextlib.suppress(*_PORT_FAULTS):
        for _ in range(_ZERO_TRIES):
            written = written + 1 if _write(port, message) else 0
            time.sleep(0.003)
            if written == 3:
                return


def send_zero(path: str, profile: Profile) -> None:
    """Zero a device that has lost its link, if it is there. Some would push for ever."""
    codec = CODECS[profile.protocol]()
    # Our protocol's greeting starts its count afresh. Another's might set up the encoders again.
    greeting = codec.greeting() if profile.protocol == "sim_nodes" else b""
    with contextlib.suppress(LinkError), open_port(path, profile.baud) as port:
        _write_zero(port, greeting + codec.request(NO_FORCE))


def await_answer(device: SerialDevice) -> None:
    """Wait for a first position, with no force, or raise LinkError."""
    while not device.read(now := time.monotonic()):
        if not device.is_open:
            raise LinkError(device.problem)
        device.write(now, NO_FORCE)
        time.sleep(0.002)
