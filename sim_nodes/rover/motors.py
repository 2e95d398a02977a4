"""Geared motors with limits of torque and speed, and a brake that sets when they stop.

A motor follows a reference angle through a stiff servo. A velocity servo alone would let the rover
creep down any slope; this one holds its angle until the load passes the limit, and then slips.
"""

import math
from typing import NamedTuple

import numpy as np

from sim_nodes.core.jit import Record, subkernel
from sim_nodes.core.vec import clamp

BRAKE, VELOCITY, POSITION, FREE = range(4)
HEALTHY = -1
_BANDWIDTH = 80.0  # rad/s
_DAMPING_RATIO = 0.7
_RAMP_TIME = 0.3  # s from rest to full speed
_BRAKE_MARGIN = 2.0  # times the motor's torque
_COASTING_TIME = 5.0  # s in which its bearing slows a free joint

MOTOR = np.dtype(
    [(name, "i8") for name in ("mode", "fault", "dof")]
    + [
        (name, "f8")
        for name in (
            "target",  # rad or rad/s, by mode
            "low",
            "high",
            "max_torque",
            "max_speed",
            "inertia",
            "reference",
            "reference_speed",
            "torque",
            "energy",  # mechanical work done, with none recovered, J
        )
    ]
)


class Rating(NamedTuple):
    torque: float  # N m
    speed: float  # rad/s
    inertia: float  # of motor and gear at the joint, kg m²


@subkernel
def _approach(distance: float, acceleration: float, dt: float) -> float:
    """Return the fastest speed from which the motor can still stop within `distance`."""
    if abs(distance) < 1e-9:
        return 0.0
    speed = min(math.sqrt(acceleration * abs(distance)), abs(distance) / (4 * dt))
    return math.copysign(speed, distance)


@subkernel
def drive_motor(motor: Record, angle: float, rate: float, dt: float) -> None:
    """Advance the servo by `dt`, and leave the joint's torque in `motor.torque`."""
    mode = motor.mode if motor.fault == HEALTHY else motor.fault
    if mode == FREE:
        motor.reference, motor.reference_speed = angle, rate
        motor.torque = -motor.inertia / _COASTING_TIME * rate
        return

    acceleration = motor.max_speed / _RAMP_TIME
    wanted = 0.0
    if mode == VELOCITY:
        slowest = min(_approach(motor.low - motor.reference, acceleration, dt), 0.0)
        fastest = max(_approach(motor.high - motor.reference, acceleration, dt), 0.0)
        wanted = clamp(motor.target, slowest, fastest)
    elif mode == POSITION:
        wanted = _approach(motor.target - motor.reference, acceleration, dt)
    wanted = clamp(wanted, -motor.max_speed, motor.max_speed)
    speed = motor.reference_speed
    speed = clamp(wanted, speed - acceleration * dt, speed + acceleration * dt)

    braked = speed == 0.0
    most = motor.max_torque * (_BRAKE_MARGIN if braked else 1.0)
    stiffness = motor.inertia * _BANDWIDTH**2
    reference = clamp(motor.reference, angle - most / stiffness, angle + most / stiffness)
    damping = 2 * _DAMPING_RATIO * _BANDWIDTH * motor.inertia
    motor.torque = clamp(stiffness * (reference - angle) + damping * (speed - rate), -most, most)
    motor.reference = reference + speed * dt
    motor.reference_speed = speed
    if not braked:
        motor.energy += max(motor.torque * rate, 0.0) * dt
