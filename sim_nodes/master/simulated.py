"""A master with a hand on it."""

import itertools
import math
from collections.abc import Sequence
from typing import Self

import numpy as np
from pydantic import Field, model_validator

from sim_nodes.core.config import Config, Triple, number
from sim_nodes.core.errors import InputError
from sim_nodes.core.jit import Array
from sim_nodes.haptics.contact.state import TICK

_HAND_SPEED = 0.25  # m/s at which the hand's aim follows a new target
_DEVICE_MASS, _DEVICE_DRAG = 0.06, 0.4  # kg, N s/m


class Hand(Config):
    """A hand that draws the master towards where it wants to be, and the master's encoders."""

    mass: float = number(0.3, 0, 10, "of the hand, added to the handle, kg")
    damping: float = number(10.0, 0, 1e3, "of the grip, N s/m")
    stiffness: float = number(400.0, 1, 1e5, "of the grip, N/m")
    encoder_step: float = number(5e-5, 1e-7, 1e-3, "the smallest motion that is seen, m")


class Waypoint(Config):
    t: float = number(..., 0, 1e5, "at which it is there, s")
    position: Triple = Field(description="where the hand aims, m")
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
