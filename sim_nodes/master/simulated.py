"""A master with a hand on it."""

import itertools
import math
from collections.abc import Sequence

import numpy as np
from pydantic import Field, model_validator
from typing_extensions import Self

from sim_nodes.core.config import Config, Triple, number
from sim_nodes.core.errors import InputError
from sim_nodes.core.jit import Array, kernel, subkernel
from sim_nodes.core.records import Quartet, Record, Rows, Triplet
from sim_nodes.core.vec import (
    ZERO,
    Vec,
    add,
    add_scaled,
    limit,
    put,
    quat,
    scale,
    sub,
    turn_between,
    turned,
    vec,
)
from sim_nodes.haptics.contact.state import TICK

_HAND_SPEED = 0.25  # m/s at which the hand's aim follows a new target
_HAND_SPIN = 3.0  # the same for turning, rad/s
_GRIP = 0.04  # m: its square turns the hand's figures into those against turning
_DEVICE_MASS = 0.06  # kg
_DEVICE_DRAG = 0.4  # N s/m


class Hand(Config):
    """A hand that draws the master towards where it wants to be, and the master's encoders."""

    mass: float = number(0.3, 0, 10, "of the hand, added to the handle, kg")
    damping: float = number(10.0, 0, 1e3, "of the grip, N s/m")
    stiffness: float = number(400.0, 1, 1e5, "of the grip, N/m")
    encoder_step: float = number(5e-5, 1e-7, 1e-3, "the smallest motion that is seen, m")


class Waypoint(Config):
    t: float = number(..., 0, 1e5, "at which it is there, s")
    position: Triple = Field(description="where the hand aims, m")
    rpy_deg: Triple = Field(
        (0.0, 0.0, 0.0), description="of the hand or the tool, about fixed x, y and z"
    )


class Script(Config):
    """Straight lines between waypoints."""

    path: tuple[Waypoint, ...] = Field(min_length=1, description="waypoints, in order of time")

    @model_validator(mode="after")
    def _runs_forward(self) -> Self:
        for index, (a, b) in enumerate(itertools.pairwise(self.path), 1):
            if b.t <= a.t:
                raise InputError(f"path[{index}].t: must be later than {a.t:g}")
        return self

    def turns(self, times: Array) -> Array:
        """Return a quaternion (w, x, y, z) for each time."""
        from scipy.spatial.transform import Rotation, Slerp

        knots = [-1.0, *(waypoint.t for waypoint in self.path)]
        angles = [waypoint.rpy_deg for waypoint in (self.path[0], *self.path)]
        between = Slerp(knots, Rotation.from_euler("xyz", angles, degrees=True))
        return np.roll(between(np.minimum(times, knots[-1])).as_quat(), 1, axis=1)

    def positions(self, times: Array) -> Array:
        knots = [w.t for w in self.path]
        points = np.array([w.position for w in self.path])
        return np.stack([np.interp(times, knots, axis) for axis in points.T], axis=-1)


class _Handle(Record):
    inertia: float  # over a tick, kg/s
    damping: float
    stiffness: float
    position: Triplet
    velocity: Triplet
    target: Triplet
    aim: Triplet
    force: Triplet
    turn: Quartet
    spin: Triplet
    target_turn: Quartet
    aim_turn: Quartet
    torque: Triplet


@subkernel
def _rate(handle: _Handle, rate: Array, error: Vec, stride: Vec, load: Vec) -> Vec:
    """Take an implicit step, so that no grip is too firm for it."""
    pull = add_scaled(add_scaled(load, error, handle.stiffness), stride, handle.damping / TICK)
    resistance = handle.inertia + handle.damping + _DEVICE_DRAG + handle.stiffness * TICK
    put(rate, scale(add_scaled(pull, vec(rate), handle.inertia), 1 / resistance))
    return scale(vec(rate), TICK)


@kernel
def _tick(row: Rows[_Handle]) -> None:
    handle = row[0]
    stride = limit(sub(vec(handle.target), vec(handle.aim)), _HAND_SPEED * TICK)
    put(handle.aim, add(vec(handle.aim), stride))
    error = sub(vec(handle.aim), vec(handle.position))
    put(
        handle.position,
        add(vec(handle.position), _rate(handle, handle.velocity, error, stride, vec(handle.force))),
    )
    stride = limit(turn_between(quat(handle.aim_turn), quat(handle.target_turn)), _HAND_SPIN * TICK)
    put(handle.aim_turn, turned(quat(handle.aim_turn), stride))
    error = turn_between(quat(handle.turn), quat(handle.aim_turn))
    load = scale(vec(handle.torque), _GRIP**-2)
    put(handle.turn, turned(quat(handle.turn), _rate(handle, handle.spin, error, stride, load)))


class SimulatedMaster:
    """A handle with drag, encoder steps and a force limit. Its arrays are changed in place."""

    def __init__(self, hand: Hand, max_force: float, start: Sequence[float] = (0, 0, 0)) -> None:
        self._step = hand.encoder_step
        self.max_force = max_force
        self._row = _Handle.zeros(1)
        handle = self._row[0]
        handle.inertia = (hand.mass + _DEVICE_MASS) / TICK
        handle.damping = hand.damping
        handle.stiffness = hand.stiffness
        self.position = handle.position
        self.velocity = handle.velocity
        self.target = handle.target
        self.turn = handle.turn
        self.spin = handle.spin
        self.target_turn = handle.target_turn
        self.force = handle.force
        self.torque = handle.torque
        self.position[:] = self.target[:] = handle.aim[:] = start
        self.turn[0] = self.target_turn[0] = handle.aim_turn[0] = 1.0
        self.tick()  # at rest, so that the first real one need not load its kernel

    def set_force(self, force: Sequence[float] | Array, torque: Sequence[float] = ZERO) -> None:
        self.force[:] = force
        self.torque[:] = torque
        if (size := math.hypot(*force)) > self.max_force:
            self.force *= self.max_force / size

    def tick(self) -> None:
        """Advance one millisecond."""
        _tick(self._row)

    def encoders(self) -> Array:
        return np.rint(self.position / self._step) * self._step
