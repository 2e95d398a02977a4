"""The base class of every haptic device, ours and users'."""

import contextlib
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from sim_nodes.core.errors import LinkError
from sim_nodes.core.plugins import load_subclass
from sim_nodes.master.names import DRIVERS
from sim_nodes.master.profile import Profile

NO_FORCE = (0.0, 0.0, 0.0)
BOOT_TIME = 3.0  # s for which a board that resets on open may be silent


class Reading(NamedTuple):
    """Where a device's handle is, in the device's own axes.

    Attributes:
        position: (x, y, z), m.
        button: Whether it is held.
        round_trip: Seconds since the request that this answers, where that is known.
        turn: The handle's orientation, as a quaternion (w, x, y, z).
    """

    position: Sequence[float]
    button: bool = False
    round_trip: float = 0.0
    turn: Sequence[float] = (1.0, 0.0, 0.0, 0.0)


class Device(ABC):
    """A haptic device. Subclass it, and name it in a profile as `protocol: package.module:Class`.

    The servo calls `read` and then `write` each millisecond, so neither may block. Every force has
    passed the safety layer, and is zero while `read` gives nothing new. However the servo ends,
    an exception of yours included, a zero force is written before `close`.

    Args:
        port: What the user gave as `--port`, which may be empty.
        profile: Its axes and ratings. `profile.options` holds any settings of your own.

    Attributes:
        problem: Why it is not connected, or empty. It is shown on `/diagnostics`.
    """

    def __init__(self, port: str, profile: Profile) -> None:
        self.port = port
        self.profile = profile
        self.problem = ""

    @abstractmethod
    def read(self, now: float) -> Reading | None:
        """Return the newest `Reading` since the last call, or None if there is none.

        Args:
            now: The monotonic clock, s.
        """

    @abstractmethod
    def write(self, now: float, force: Sequence[float]) -> None:
        """Set the force on the handle.

        Args:
            now: The monotonic clock, s.
            force: (x, y, z) in the device's axes, N. If the profile has a `max_torque`, three
                torques follow, N m.
        """

    def close(self) -> None:  # noqa: B027
        """Release the device. This may block."""

    @property
    def errors(self) -> int:
        """How many messages have been lost or damaged."""
        return 0

    @property
    def unreachable(self) -> bool:
        """Whether it could not even be opened, so that waiting for an answer is no use."""
        return False

    @classmethod
    def prepare_zero(cls, port: str, profile: Profile) -> Callable[[], None]:
        """Return what zeroes the device from the node's process, should the servo be killed."""

        def zero() -> None:
            with zeroing(cls(port, profile)):
                pass

        return zero


def driver_of(profile: Profile) -> type[Device]:
    """Import the class that a profile's `protocol` names."""
    path = DRIVERS.get(profile.protocol, profile.protocol)
    return load_subclass(path, Device)  # type: ignore[type-abstract]


def write_zero(device: Device) -> None:
    device.write(time.monotonic(), NO_FORCE * (2 if device.profile.max_torque else 1))


@contextlib.contextmanager
def zeroing(device: Device) -> Iterator[Device]:
    """On the way out, write a zero force and close the device, even if either fails."""
    with contextlib.closing(device):
        try:
            yield device
        finally:
            write_zero(device)


def await_answer(device: Device) -> None:
    """Wait for a first position, with no force, or raise LinkError."""
    deadline = time.monotonic() + BOOT_TIME + 1
    while not device.read(now := time.monotonic()):
        if device.unreachable or now > deadline:
            raise LinkError(device.problem or f"{device.profile.protocol} gives no position")
        write_zero(device)
        time.sleep(0.002)
