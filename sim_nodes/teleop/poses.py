"""Six coordinates for a pose: a position, m, and then a rotation vector, rad.

Their rates and the efforts that go with them are so defined that effort · rate is the true power,
however far the tool has turned. A controller can then treat all six axes alike. For small angles,
or about one fixed axis, the rates are the angular velocity and the efforts are the torque.
"""

import math

import numpy as np

from sim_nodes.core.jit import Array, allocating_kernel, subkernel
from sim_nodes.core.vec import (
    IDENTITY,
    Vec,
    add_scaled,
    cross,
    dot,
    norm,
    put,
    quat,
    scale,
    turn_between,
    turned,
    unit,
    vec,
)

LEVER = 0.05  # m of position that a radian is worth, in gains and limits
METRIC = np.repeat([1.0, LEVER**2], 3)
"""Times a gain in N/m or N s/m, it gives the gain on each of the six axes."""


@allocating_kernel
def quaternion(pose: Array) -> Array:
    """Return a pose's orientation as (w, x, y, z)."""
    out = np.empty(4)
    put(out, turned(IDENTITY, vec(pose[3:])))
    return out


@allocating_kernel
def pose_of(position: Array, orientation: Array, near: Array) -> Array:
    """Return the coordinates that go on from those of `near`, also beyond half a turn."""
    rotation = turn_between(IDENTITY, quat(orientation))
    if dot(rotation, vec(near[3:])) < -(math.pi**2) / 4:
        rotation = add_scaled(rotation, unit(rotation), -math.tau)
    out = np.empty(6)
    put(out, (*vec(position), *rotation))
    return out


@subkernel
def _jacobian(rotation: Vec, value: Vec, inverted: bool) -> Vec:
    """Apply the left Jacobian of SO(3), or its inverse. Their transposes are at −rotation."""
    angle = max(norm(rotation), 1e-4)
    first = -0.5 if inverted else (1 - math.cos(angle)) / angle**2
    second = (angle - math.sin(angle)) / angle**3
    if inverted:
        second = (1 - angle / 2 / math.tan(angle / 2)) / angle**2
    once = cross(rotation, value)
    return add_scaled(add_scaled(value, once, first), cross(rotation, once), second)


@allocating_kernel
def _mapped(pose: Array, values: Array, sign: float, inverted: bool) -> Array:
    out = values.copy()
    put(out[3:], _jacobian(scale(vec(pose[3:]), sign), vec(values[3:]), inverted))
    return out


def rates_of(pose: Array, twist: Array) -> Array:
    """Return the coordinates' rates, for a linear and an angular velocity in the fixed axes."""
    return _mapped(pose, twist, 1.0, True)


def twist_of(pose: Array, rates: Array) -> Array:
    return _mapped(pose, rates, 1.0, False)


def efforts_of(pose: Array, wrench: Array) -> Array:
    """Return the efforts, for a force and a torque about the tool's origin in the fixed axes."""
    return _mapped(pose, wrench, -1.0, False)


def wrench_of(pose: Array, efforts: Array) -> Array:
    return _mapped(pose, efforts, -1.0, True)


@allocating_kernel
def at_most(values: Array, linear: float, angular: float) -> Array:
    """Return six values, with the first three and the last three each cut to a length."""
    out = np.empty(6)
    put(out, scale(vec(values), min(linear / (norm(vec(values)) + 1e-12), 1.0)))
    put(out[3:], scale(vec(values[3:]), min(angular / (norm(vec(values[3:])) + 1e-12), 1.0)))
    return out


def six(values: Array) -> Array:
    """Return three values with three zeros after them, or six as they are."""
    return values if len(values) == 6 else np.concatenate([values, (0.0, 0.0, 0.0)])
