"""One kinematic law for every kind of steering, and its inverse for odometry.

Under a twist (vx, vy, wz), the wheel at (x, y) has the velocity (vx − wz y, vy + wz x). Wheels
that cannot steer allow no sideways motion at their mean x = x0, which makes vy = −wz x0.
"""

import math

from sim_nodes.core.jit import subkernel
from sim_nodes.core.vec import (
    ZERO,
    Vec,
    add_scaled,
    clamp,
    cross,
    dot,
    inverse,
    put,
    quat,
    rotate,
    sub,
    vec,
)
from sim_nodes.rover.kernels.motors import HEALTHY, POSITION, VELOCITY, MotorState
from sim_nodes.rover.kernels.state import CHASSIS, NONE, DriveState, Hub, Multibody

_HYSTERESIS = 0.01  # rad


@subkernel
def _heading(bodies: Multibody, drive: DriveState, hub: Hub) -> float:
    if hub.steer == NONE:
        return hub.toe
    return hub.toe + hub.steer_sense * bodies.qpos[drive.servos[hub.steer].dof + 1]


@subkernel
def _fixed_axle(drive: DriveState) -> float:
    """Return x0, or NaN if every wheel steers or swivels."""
    total = 0.0
    count = 0
    for i in range(len(drive.hubs)):
        hub = drive.hubs[i]
        if hub.steer == NONE and not hub.caster:
            total = total + hub.place[0]
            count = count + 1
    return total / count if count else math.nan


@subkernel
def _aim(steer: MotorState, hub: Hub, vx: float, vy: float) -> None:
    """Point a wheel along (vx, vy) or against it: as the limits allow, and then the nearer way."""
    if vx * vx + vy * vy < 1e-18:
        return
    forward = hub.steer_sense * (math.atan2(vy, vx) - hub.toe)
    backward = forward - math.copysign(math.pi, forward)
    ahead = clamp(forward, steer.low, steer.high)
    back = clamp(backward, steer.low, steer.high)
    gain = abs(forward - ahead) - abs(backward - back)  # in how nearly the limits let it point
    nearer = abs(back - steer.reference) < abs(ahead - steer.reference) - 1e-3
    steer.mode = POSITION
    steer.target = back if gain > _HYSTERESIS or (nearer and gain > -_HYSTERESIS) else ahead


@subkernel
def _bend(steer: MotorState, hub: Hub, vx: float, vy: float, wz: float) -> None:
    """Turn a waist until the axle beyond it has no sideways motion."""
    ahead = vx - wz * hub.waist[1]
    left = vy + wz * hub.waist[0]
    speed = math.copysign(math.hypot(ahead, left), ahead)
    if abs(speed) > 1e-9:
        course = math.asin(left / speed)
        angle = course + math.asin(clamp(wz * hub.lead / speed, -1.0, 1.0))
        steer.mode = POSITION
        steer.target = clamp(hub.steer_sense * angle, steer.low, steer.high)


@subkernel
def follow_twist(bodies: Multibody, drive: DriveState) -> None:
    """Steer each wheel, and roll it at the part of its velocity that lies along it as it stands.

    Too fast a twist is scaled down whole.
    """
    chassis = drive.chassis[0]
    vx, vy, wz = vec(chassis.twist)
    fixed = _fixed_axle(drive)
    if not math.isnan(fixed):
        vy = -wz * fixed
    excess = 1.0
    for i in range(len(drive.hubs)):
        hub = drive.hubs[i]
        ahead = vx - wz * hub.place[1]
        left = vy + wz * hub.place[0]
        if hub.articulated:
            _bend(drive.servos[hub.steer], hub, vx, vy, wz)
        elif hub.steer != NONE:
            _aim(drive.servos[hub.steer], hub, ahead, left)
        if hub.drive == NONE:
            continue
        heading = _heading(bodies, drive, hub)
        servo = drive.servos[hub.drive]
        rim_speed = ahead * math.cos(heading) + left * math.sin(heading)
        servo.mode = VELOCITY
        servo.target = hub.drive_sense * rim_speed / drive.sizes[i].radius
        excess = max(excess, abs(servo.target) / servo.max_speed)
    chassis.twist_scale = 1 / excess
    for i in range(len(drive.hubs)):
        if drive.hubs[i].drive != NONE:
            drive.servos[drive.hubs[i].drive].target /= excess


_Normal = tuple[Vec, Vec, Vec, Vec]
"""The three rows of AᵀA, and Aᵀb, of a least-squares problem A t = b."""


@subkernel
def _with_equation(sums: _Normal, row: Vec, value: float) -> _Normal:
    return (
        add_scaled(sums[0], row, row[0]),
        add_scaled(sums[1], row, row[1]),
        add_scaled(sums[2], row, row[2]),
        add_scaled(sums[3], row, value),
    )


@subkernel
def read_odometry(bodies: Multibody, drive: DriveState, dt: float) -> None:
    """Find the planar twist that best fits the sound wheels' encoders, for a step `dt`."""
    chassis = drive.chassis[0]
    to_chassis = inverse(quat(bodies.xquat[CHASSIS]))
    sums = ((1e-12, 0.0, 0.0), (0.0, 1e-12, 0.0), (0.0, 0.0, 1e-12), ZERO)
    for i in range(len(drive.hubs)):
        hub = drive.hubs[i]
        x, y, _ = rotate(to_chassis, sub(vec(bodies.xpos[hub.body]), vec(bodies.xpos[CHASSIS])))
        # An active suspension changes the wheelbase.
        stretch = (x - hub.place[0]) / (chassis.last_step or dt)
        hub.place[0] = x
        hub.place[1] = y
        if hub.drive != NONE and drive.servos[hub.drive].fault == HEALTHY:
            rim_speed = hub.drive_sense * bodies.qvel[hub.dof] * drive.sizes[i].radius
            heading = _heading(bodies, drive, hub)
            sums = _with_equation(sums, (1.0, 0.0, -y), rim_speed * math.cos(heading) - stretch)
            if hub.steer != NONE:
                sums = _with_equation(sums, (0.0, 1.0, x), rim_speed * math.sin(heading))
        elif hub.drive == NONE and hub.steer != NONE:  # it does not move along its axle
            sin = math.sin(_heading(bodies, drive, hub))
            cos = math.cos(_heading(bodies, drive, hub))
            sums = _with_equation(sums, (-sin, cos, x * cos + y * sin), 0.0)
    fixed = _fixed_axle(drive)
    if not math.isnan(fixed):
        sums = _with_equation(sums, (0.0, 1.0, fixed), 0.0)
    a, b, c, known = sums  # Cramer's rule
    volume = max(dot(a, cross(b, c)), 1e-30)
    vx = dot(known, cross(b, c)) / volume
    vy = dot(known, cross(c, a)) / volume
    wz = dot(known, cross(a, b)) / volume
    put(chassis.odometry_twist, (vx, vy, wz))
    sin = math.sin(chassis.odometry[2] + wz * dt / 2)
    cos = math.cos(chassis.odometry[2] + wz * dt / 2)
    put(chassis.odometry_rate, (vx * cos - vy * sin, vx * sin + vy * cos, wz))
