"""A slow link, which keeps its messages in order and loses only what it is told to."""

import copy
import itertools
import math
from collections import deque
from collections.abc import Sequence
from typing import Any, Generic, TypeVar

import numpy as np
from pydantic import Field, field_validator

from sim_nodes.core.config import Config, number
from sim_nodes.core.errors import InputError

_Item = TypeVar("_Item")
_Command = TypeVar("_Command")
_Report = TypeVar("_Report")
_STEEPEST = 0.9  # s of delay gained or lost in a second. Below 1, no message overtakes another
_FORGOTTEN = 20  # times `jitter`, after which the delay no longer depends on what it was
_OVERDUE = 0.1  # s in the queue, after which a message that is still there counts as undelivered
USUAL_SIZE = 64  # bytes


class LinkConfig(Config):
    """Each direction has its own jitter, loss and bandwidth, of the same size."""

    delay: float = number(0.0, 0, 60, "one way, s")
    return_delay: float | None = number(None, 0, 60, "of the way back, s; else `delay`")
    jitter: float = number(0.0, 0, 10, "most extra delay, which wanders evenly from 0 to this, s")
    loss: float = number(0.0, 0, 1, "share of messages lost")
    outages: tuple[float, ...] | None = Field(
        None, description="pairs of start and end, between which all that is sent is lost, s"
    )
    bandwidth: float | None = number(None, 1, 1e12, "above which messages queue, bit/s")
    packet_rate: float | None = number(
        None, 0.1, 1000, "at which waiting messages leave, and are lost, together, Hz"
    )
    seed: int = number(0, 0, 2**31 - 1, "of jitter and loss")

    @field_validator("outages", mode="before")
    @classmethod
    def _flat(cls, given: object) -> object:
        """A ROS parameter cannot be a list of pairs, so one flat list is as good."""
        if isinstance(given, list | tuple) and all(
            isinstance(pair, list | tuple) and len(pair) == 2 for pair in given
        ):
            return [time for pair in given for time in pair] or None
        return given

    @field_validator("outages")
    @classmethod
    def _in_pairs(cls, times: Sequence[float] | None) -> Sequence[float] | None:
        if times and (len(times) % 2 or not (np.diff(times)[::2] > 0).all()):
            raise InputError("must be pairs such as [[10, 12.5]], each with its start first")
        return times

    @property
    def back_delay(self) -> float:
        return self.delay if self.return_delay is None else self.return_delay

    @property
    def packet_gap(self) -> float:
        """The longest that a message waits for its packet, s."""
        return 1 / self.packet_rate if self.packet_rate else 0.0

    @property
    def mean_delay(self) -> float:
        """Of the way out, with its jitter, s."""
        return self.delay + (self.jitter + self.packet_gap) / 2

    @property
    def round_trip(self) -> float:
        """The longest, but for any queue, s."""
        return self.delay + self.back_delay + 2 * (self.jitter + self.packet_gap)

    def is_out(self, time: float) -> bool:
        times = self.outages or ()
        return any(start <= time < end for start, end in zip(times[::2], times[1::2], strict=True))


def _copied(item: Any) -> Any:
    """Return a deep copy, and quickly for what most messages are made of."""
    if item is None or type(item) in (float, int, bool, str):
        return item
    if type(item) is np.ndarray and item.dtype != object:
        return item.copy()
    if isinstance(item, tuple):
        return tuple.__new__(type(item), map(_copied, item))
    return copy.deepcopy(item)


class _Jitter:
    """A share that wanders from 0 to 1, and is evenly distributed at every moment.

    It is a triangle wave, whose phase has a new random rate after each `jitter` seconds. So it is
    the same whatever the rate of messages.
    """

    def __init__(self, random: np.random.Generator) -> None:
        self._random = random
        self._since = -math.inf
        self._phase = 0.0
        self._rate = 0.0

    def share(self, now: float, jitter: float) -> float:
        if not 0 <= now - self._since < _FORGOTTEN * jitter:
            self._since = now
            self._phase = self._random.uniform(0, 2)
            self._rate = self._random.uniform(-_STEEPEST, _STEEPEST)
        while now - self._since >= jitter:
            self._since += jitter
            self._phase += self._rate
            self._rate = self._random.uniform(-_STEEPEST, _STEEPEST)
        return abs((self._phase + self._rate * (now - self._since) / jitter) % 2 - 1)


class DelayLine(Generic[_Item]):
    """One direction. `start` is the time from which outages count."""

    def __init__(self, config: LinkConfig, back: bool, start: float) -> None:
        self.config = config
        self.blocked = False
        """Whether all that is sent is lost, as in an outage."""
        self._back = back
        self.start = start
        self._now = start
        self._random = np.random.default_rng([config.seed, back])
        self._jitter = _Jitter(np.random.default_rng([config.seed, back, 1]))
        self._flying: deque[tuple[float, float, _Item]] = deque()  # due, sent and the item
        self._free_at = -math.inf  # when the last message will have been put on the line
        self._packet = (-math.inf, False)  # when the last one leaves, and whether it is lost
        self._sent = 0
        self._lost = 0
        self._arrived = 0
        self._total_delay = 0.0
        self._longest_delay = 0.0

    @property
    def _delay(self) -> float:
        return self.config.back_delay if self._back else self.config.delay

    @property
    def busy(self) -> bool:
        return bool(self._flying)

    def clear(self) -> None:
        self._flying.clear()
        self._free_at = -math.inf

    def send(self, now: float, item: _Item, size: int = USUAL_SIZE) -> None:
        """Send a copy of a message of `size` bytes."""
        config = self.config
        self._sent += 1
        rate = config.packet_rate
        leaves = math.ceil(now * rate - 1e-6) / rate if rate else now
        if not rate or leaves != self._packet[0]:
            out = self.blocked or (config.outages and config.is_out(leaves - self.start))
            self._packet = (
                leaves,
                bool(out or (config.loss and self._random.random() < config.loss)),
            )
        if self._packet[1]:
            self._lost += 1
            return
        if config.bandwidth:
            leaves = self._free_at = max(leaves, self._free_at) + 8 * size / config.bandwidth
        due = leaves + self._delay
        if config.jitter:
            due += config.jitter * self._jitter.share(leaves, config.jitter)
        self._flying.append((due, now, _copied(item)))

    def receive(self, now: float) -> list[_Item]:
        """Return what has arrived, oldest first."""
        self._now = now
        items = []
        while self._flying and self._flying[0][0] <= now + 1e-9:
            _, sent, item = self._flying.popleft()
            items.append(item)
            self._arrived += 1
            self._total_delay += now - sent
            self._longest_delay = max(self._longest_delay, now - sent)
        return items

    def figures(self) -> dict[str, float | None]:
        """Return the share that was neither lost nor is stuck in the queue, and the delays, s."""
        allowed = self._delay + self.config.jitter + self.config.packet_gap + _OVERDUE
        stuck = itertools.takewhile(lambda flying: flying[1] < self._now - allowed, self._flying)
        missing = self._lost + sum(1 for _ in stuck)
        return {
            "delivered": 1 - missing / self._sent if self._arrived or missing else None,
            "mean_delay": self._total_delay / self._arrived if self._arrived else None,
            "max_delay": self._longest_delay if self._arrived else None,
        }


class DelayedLink(Generic[_Command, _Report]):
    """Both directions: commands go `outward`, and reports come `back`."""

    def __init__(self, config: LinkConfig, start: float = 0.0) -> None:
        self.outward: DelayLine[_Command] = DelayLine(config, False, start)
        self.back: DelayLine[_Report] = DelayLine(config, True, start)

    def configure(self, config: LinkConfig) -> None:
        self.outward.config = self.back.config = config

    def clear(self) -> None:
        self.outward.clear()
        self.back.clear()

    def figures(self) -> dict[str, float | None]:
        """Return what was really delivered, and how late."""
        back = {f"return_{name}": value for name, value in self.back.figures().items()}
        return self.outward.figures() | back
