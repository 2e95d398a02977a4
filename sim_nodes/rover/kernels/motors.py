"""Geared motors with limits of torque and speed, and a brake that sets when they stop.

A motor follows a reference angle through a stiff servo. A velocity servo alone would let the rover
creep down any slope; this one holds its angle until the load passes the limit, and then slips.
"""

import math

from sim_nodes.core.jit import subkernel
from sim_nodes.core.records import Record
from sim_nodes.core.vec import clamp

BRAKE, VELOCITY, POSITION, FREE, TORQUE = range(5)
HEALTHY = -1
_BANDWIDTH = 80.0  # rad/s
_DAMPING_RATIO = 0.7
_BRAKE_MARGIN = 2.0  # times the motor's torque
_LANDING = 0.02  # s in which it closes the last of the way to a target
_COASTING_TIME = 5.0  # s in which its bearing slows a free joint


class MotorState(Record):
    """A motor, its limits, and the reference that it follows."""

    mode: int
    fault: int  # the mode that it is stuck in, or HEALTHY
    dof: int
    target: float  # rad, rad/s or N m, by mode
    low: float
    high: float
    max_torque: float
    max_speed: float
    acceleration: float
    inertia: float
    reference: float
    reference_speed: float
    torque: float
    energy: float  # mechanical work done, with none recovered, J
    heating: float  # ∫ τ² dt while it is not braked
    peak: float  # the greatest torque while it was not braked
    unpowered: bool
    tuned: bool  # whether the user has set its gains
    stiffness: float  # N m/rad
    damping: float  # N m s/rad
    # For the step that is under way:
    demand: float  # the torque if the joint did not accelerate
    added_inertia: float  # by which that falls for each unit of acceleration
    limit: float
    saturated: int  # 1 or -1 at that limit, else 0
    driving: bool  # and not braked or free
    power: float  # W


def default_gains(inertia: float) -> tuple[float, float]:
    """Return the stiffness I ω² and the damping 2 ζ I ω, which a brake always has."""
    return inertia * _BANDWIDTH**2, 2 * _DAMPING_RATIO * _BANDWIDTH * inertia


_default_gains = subkernel(default_gains)


@subkernel
def _apply_torque(motor: MotorState, angle: float, rate: float, dt: float) -> None:
    """Give the commanded torque, but none that passes the top speed or a joint's limit."""
    stiffness, damping = _default_gains(motor.inertia)
    forward = clamp(motor.inertia / dt * (motor.max_speed - rate), 0.0, motor.max_torque)
    backward = clamp(motor.inertia / dt * (motor.max_speed + rate), 0.0, motor.max_torque)
    torque = clamp(motor.target, -backward, forward)
    torque = min(torque, stiffness * (motor.high - angle) - damping * rate)
    torque = max(torque, stiffness * (motor.low - angle) - damping * rate)
    motor.limit = _BRAKE_MARGIN * motor.max_torque
    motor.demand = torque
    motor.driving = True
    motor.reference = angle
    motor.reference_speed = rate


@subkernel
def _approach(distance: float, acceleration: float, dt: float) -> float:
    """Return the fastest speed from which the motor can still stop within `distance`."""
    if abs(distance) < 1e-9:
        return 0.0
    speed = min(math.sqrt(acceleration * abs(distance)), abs(distance) / max(dt, _LANDING))
    return math.copysign(speed, distance)


@subkernel
def drive_motor(motor: MotorState, angle: float, rate: float, dt: float) -> None:
    """Set a servo's reference speed for a step `dt`, and the torque that it then asks for.

    τ = stiffness (θr − θ) + damping (θr′ − θ′), within the limit, for a reference angle θr.
    """
    mode = motor.mode if motor.fault == HEALTHY else motor.fault
    if motor.unpowered and mode != FREE:
        mode = BRAKE
    motor.added_inertia = 0.0
    if mode == FREE:
        motor.reference = angle
        motor.reference_speed = rate
        motor.demand = -motor.inertia / _COASTING_TIME * rate
        motor.limit = math.inf
        motor.saturated = 0
        motor.driving = False
        return
    if mode == TORQUE:
        _apply_torque(motor, angle, rate, dt)
        return

    acceleration = motor.acceleration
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
    stiffness, damping = _default_gains(motor.inertia)
    if motor.tuned and mode != BRAKE:
        stiffness = motor.stiffness
        damping = motor.damping
    motor.reference = clamp(motor.reference, angle - most / stiffness, angle + most / stiffness)
    motor.demand = stiffness * (motor.reference - angle) + damping * (speed - rate)
    motor.demand += dt * stiffness / 2 * (speed - motor.reference_speed)
    motor.added_inertia = dt * (damping + dt * stiffness / 2)
    motor.limit = most
    motor.driving = not braked
    motor.reference_speed = speed


@subkernel
def saturate(motor: MotorState, acceleration: float) -> int:
    """Find the torque at an acceleration. Return 1 if it has just met its limit, -1 if left it."""
    wanted = motor.demand - motor.added_inertia * acceleration
    motor.torque = clamp(wanted, -motor.limit, motor.limit)
    before = motor.saturated
    motor.saturated = int(wanted > motor.limit) - int(wanted < -motor.limit)
    if before * motor.saturated < 0:
        motor.saturated = 0
    return abs(motor.saturated) - abs(before)


@subkernel
def finish_motor(motor: MotorState, rate: float, acceleration: float, dt: float) -> None:
    """Note the power that it gives over the step."""
    motor.power = 0.0
    if motor.driving:
        motor.power = max(motor.torque * (rate + acceleration * dt / 2), 0.0)
        motor.peak = max(motor.peak, abs(motor.torque))


@subkernel
def turn_motor(motor: MotorState, dt: float) -> None:
    motor.reference += motor.reference_speed * dt
    if motor.driving:
        motor.energy += motor.power * dt
        motor.heating += motor.torque * motor.torque * dt
