"""A master with a hand on it, and the same behind a pseudo-terminal, speaking our protocol."""

import contextlib
import itertools
import math
import os
import tty
from collections.abc import Sequence
from typing import Self

import numpy as np
from pydantic import Field, model_validator

from sim_nodes.config import Config, Triple, number
from sim_nodes.errors import InputError
from sim_nodes.haptics.state import TICK
from sim_nodes.jit import Array
from sim_nodes.master import protocol
from sim_nodes.master.protocol import MICRO, Frame

WATCHDOG_TICKS = 15
_HAND_SPEED = 0.25  # m/s at which the hand's aim follows a new target
_DEVICE_MASS, _DEVICE_DRAG = 0.06, 0.4  # kg, N s/m


class Hand(Config):
    """A hand that draws the master towards where it wants to be, and the master's encoders."""

    mass: float = number(0.3, 0, 10, "kg")
    damping: float = number(10.0, 0, 1e3, "N s/m")
    stiffness: float = number(400.0, 1, 1e5, "N/m")
    encoder_step: float = number(5e-5, 1e-7, 1e-3, "m")


class Waypoint(Config):
    t: float = number(..., 0, 1e5, "s")
    position: Triple = Field(description="m")
    rpy_deg: Triple = Field((0.0, 0.0, 0.0), description="`touch` only: about fixed x, y and z")


class Script(Config):
    """Straight lines between waypoints."""

    path: tuple[Waypoint, ...] = Field(min_length=1, description="waypoints, in order of time")

    @model_validator(mode="after")
    def _runs_forward(self) -> Self:
        for index, (a, b) in enumerate(itertools.pairwise(self.path), 1):
            if b.t <= a.t:
                raise InputError(f"path[{index}].t: must be later than {a.t:g}")
        return self

    def positions(self, times: Array) -> Array:
        knots = [w.t for w in self.path]
        points = np.array([w.position for w in self.path])
        return np.stack([np.interp(times, knots, axis) for axis in points.T], axis=-1)


class SimulatedMaster:
    """A point mass with drag, encoder steps and a force limit."""

    def __init__(self, hand: Hand, max_force: float, start: Sequence[float] = (0, 0, 0)) -> None:
        self._hand, self.max_force = hand, max_force
        self.position = np.array(start, float)
        self.velocity = np.zeros(3)
        self.target = self.position.copy()
        self._aim = self.position.copy()
        self.force = np.zeros(3)

    def set_force(self, force: Array) -> None:
        self.force = force * (self.max_force / max(math.hypot(*force), self.max_force))

    def tick(self) -> None:
        """Advance one millisecond, implicitly, so that no grip is too firm for the step."""
        hand, stride = self._hand, self.target - self._aim
        stride *= _HAND_SPEED * TICK / max(math.hypot(*stride), _HAND_SPEED * TICK)
        self._aim += stride
        inertia = (hand.mass + _DEVICE_MASS) / TICK
        pull = hand.stiffness * (self._aim - self.position) + hand.damping / TICK * stride
        resistance = inertia + hand.damping + _DEVICE_DRAG + hand.stiffness * TICK
        self.velocity = (inertia * self.velocity + pull + self.force) / resistance
        self.position += self.velocity * TICK

    def encoders(self) -> Array:
        return np.rint(self.position / self._hand.encoder_step) * self._hand.encoder_step


class PtyMaster:
    """The firmware's part, for a simulated master. Open `path` as its serial port."""

    def __init__(self, master: SimulatedMaster) -> None:
        self.master = master
        self._wire, self._far_end = os.openpty()
        tty.setraw(self._far_end)
        os.set_blocking(self._wire, False)
        self.path = os.ttyname(self._far_end)
        self._parser = protocol.Parser()
        self._last = 0
        self._silence = WATCHDOG_TICKS

    def _answer(self, frame: Frame) -> Frame | None:
        tripped = self._silence >= WATCHDOG_TICKS
        if frame.kind == protocol.HELLO:
            self._last = frame.sequence
            self._silence = WATCHDOG_TICKS
            limits = (3, round(self.master.max_force / MICRO), WATCHDOG_TICKS)
            return Frame(protocol.INFO, frame.sequence, limits)
        in_order = tripped or protocol.is_newer(frame.sequence, self._last)
        if frame.kind != protocol.FORCE or frame.version != protocol.VERSION or not in_order:
            return None
        self._last, self._silence = frame.sequence, 0
        self.master.set_force(np.array(frame.values) * MICRO)
        position = tuple(round(value / MICRO) for value in self.master.encoders().tolist())
        return Frame(protocol.STATE, frame.sequence, position, protocol.WATCHDOG * tripped)

    def tick(self) -> None:
        """Advance one millisecond, and answer whatever has arrived."""
        self._silence += 1
        if self._silence >= WATCHDOG_TICKS:
            self.master.set_force(np.zeros(3))
        self.master.tick()
        with contextlib.suppress(BlockingIOError):
            for frame in self._parser.feed(os.read(self._wire, 4096)):
                if reply := self._answer(frame):
                    os.write(self._wire, reply.encode())

    def close(self) -> None:
        os.close(self._wire)
        os.close(self._far_end)
