"""A rover's running totals: how far it has gone, and how well it has followed its commands."""

import math

from sim_nodes.core.jit import Array, subkernel
from sim_nodes.core.vec import clamp, dot, norm, put, quat, rotate, sub, vec
from sim_nodes.rover.kernels.motors import HEALTHY, VELOCITY
from sim_nodes.rover.kernels.state import NONE, Chassis, DriveState, Multibody

LEAST_BRAKING = 0.02  # of gravity: a skid that slows it less is a slide
_SKID = 0.05  # m/s below which nothing is a skid
_SKID_MARGIN = 1.1  # on its speed, for the jolt as the wheels lock
_SPEED_TIME = 0.25  # s over which the speed is smoothed
_TURNING = 0.01  # rad/s above which a wheel's slip counts towards the mean


@subkernel
def _extend_path(bodies: Multibody, chassis: Chassis, sliding: float, dt: float) -> None:
    """The path is a line through waypoints a stride apart, so that shaking adds nothing to it."""
    velocity = vec(bodies.qvel)
    chassis.moved += norm(velocity) * dt
    chassis.moved_sliding += sliding * dt
    chassis.ahead += dot(velocity, rotate(quat(bodies.qpos[3:]), (1.0, 0.0, 0.0))) * dt
    chord = norm(sub(vec(bodies.qpos), vec(chassis.waypoint)))
    if chord >= chassis.stride:
        chassis.distance += chord
        chassis.slid += chord * min(chassis.moved_sliding / chassis.moved, 1.0)
        chassis.moved = chassis.moved_sliding = 0.0
        put(chassis.waypoint, vec(bodies.qpos))


@subkernel
def _count_progress(bodies: Multibody, drive: DriveState, dt: float) -> None:
    commanded = rolled = advanced = 0.0
    driven = 0
    for i in range(len(drive.hubs)):
        hub = drive.hubs[i]
        if hub.drive == NONE:
            continue
        driven += 1
        servo = drive.servos[hub.drive]
        rate = servo.reference_speed
        if servo.fault != HEALTHY:
            rate = clamp(servo.target, -servo.max_speed, servo.max_speed)
        if servo.mode == VELOCITY and rate:
            sign = math.copysign(1.0, rate)
            commanded += abs(rate) * drive.sizes[i].radius
            rolled += sign * bodies.qvel[hub.dof] * drive.sizes[i].radius
            advanced += sign * hub.drive_sense * hub.speed
    chassis = drive.chassis[0]
    chassis.commanded += commanded / driven * dt
    chassis.rolled += rolled / driven * dt
    chassis.advanced += advanced / driven * dt


@subkernel
def _follow_skid(chassis: Chassis, speed: float, sliding: float, dt: float) -> None:
    """Wheels that stop rolling while the rover slows from its own speed are braking it."""
    if sliding > 0:
        chassis.skid_speed -= LEAST_BRAKING * chassis.gravity * dt
    else:
        chassis.skid_speed = speed
    chassis.skidding = sliding > 0 and _SKID < speed <= _SKID_MARGIN * chassis.skid_speed


@subkernel
def _fastest_limb(qvel: Array, drive: DriveState) -> float:
    """Bound the speed at which the joints move any collider, m/s."""
    fastest = 0.0
    for last in range(len(drive.joints)):
        speed, index = 0.0, last
        while index != NONE and drive.joints[last].is_last:
            speed += abs(qvel[6 + index]) * drive.joints[index].lever
            index = drive.joints[index].parent
        fastest = max(fastest, speed)
    return fastest


@subkernel
def update_totals(bodies: Multibody, drive: DriveState, dt: float) -> float:
    """Return the speed at which it slides, m/s."""
    chassis = drive.chassis[0]
    qvel = bodies.qvel
    speed = norm(vec(qvel)) + norm(vec(qvel[3:])) * chassis.reach + _fastest_limb(qvel, drive)
    chassis.sweep_rate = speed
    chassis.sweep += speed * dt
    level_speed = math.sqrt(qvel[0] ** 2 + qvel[1] ** 2)
    chassis.speed += (level_speed - chassis.speed) * dt / _SPEED_TIME
    chassis.top_speed = max(chassis.top_speed, chassis.speed)
    uprightness = 1 - 2 * (bodies.qpos[4] ** 2 + bodies.qpos[5] ** 2)
    chassis.least_uprightness = min(chassis.least_uprightness, uprightness)
    sliding = math.inf
    for i in range(len(drive.hubs)):
        hub = drive.hubs[i]
        sliding = min(sliding, hub.sliding)
        chassis.deepest_sinkage = max(chassis.deepest_sinkage, hub.sinkage)
        if abs(qvel[hub.dof]) > _TURNING:
            chassis.slip_sum += hub.slip * dt
            chassis.slip_count += dt
    _follow_skid(chassis, level_speed, sliding, dt)
    if chassis.skidding:
        sliding = 0.0
    else:
        _count_progress(bodies, drive, dt)
    _extend_path(bodies, chassis, sliding, dt)
    return sliding
