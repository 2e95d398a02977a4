"""Chooses the length of each step from the motion.

The clock counts ticks of the world's `step`. A rover that rolls smoothly takes several ticks in one
step, and one that strikes the ground cuts a tick into parts. A step's velocities are solved at its
start, and its positions then advance tick by tick. So the caller may stop at any tick, to read a
sensor or write a log, and the run is the same to the last bit. Only a command, or a rover nearby,
ends a step early.
"""

import math

import numpy as np

from sim_nodes.core.jit import subkernel
from sim_nodes.core.vec import clamp, norm, sub, vec
from sim_nodes.rover.kernels.motors import POSITION, TORQUE, VELOCITY
from sim_nodes.rover.kernels.state import (
    NONE,
    Chassis,
    CollisionState,
    DriveState,
    Multibody,
    StepSolver,
)

LONGEST_STEP = 0.05  # s
_SHORTEST_STEP = 0.001  # s
_SPEED_CHANGE = 0.03  # m/s in a step, at a steady acceleration
_SPEED_ERROR = 0.01  # m/s in a step, from a change of acceleration
_USUAL_PACE = 0.1  # m/s below which those two shrink with the speed
_SLIP_CHANGE = 0.03  # of gravity: the acceleration of a rim over its hub that counts as quick
_STRIKE = 0.35  # wheel loads, by which the force of a solid may change in a step
_TRAVEL = 0.15  # wheel radii in a step
_MOST_TRAVEL = 0.025  # m, which is half a cell of the soil's memory
_PLUNGE = 0.2  # of its sinkage, that a wheel may sink or rise in a step
_OVERLAP = 0.002  # m with which a contact may begin, unless that would pass a wheel's load
_SOFT_OVERLAP = 0.012  # the same with soil
_ON_A_SOLID = 0.005  # m in a step
_AT_A_STOP = 0.01  # s: the longest step at a joint's stop, under a set torque, or on a ramp
_SPINNING_UP = 0.02  # s: the same while a wheel's speed or its slip changes quickly
_SMALL_WHEEL = 0.15  # m of radius, below which slip changes sooner
_SKIDDING = 0.015  # s: the same while it slides on a solid, whose friction a long step would lag
_SPRINGING = 1e-3  # m/s from which a spring is followed tick by tick
_TOOL_ROOM = 0.3  # m over the ground, below which a tool may meet a heap


@subkernel
def _mixed(signature: int, value: float) -> int:
    return signature * 1_000_003 + int(np.float64(value).view(np.int64))


@subkernel
def signatures(bodies: Multibody, drive: DriveState) -> tuple[int, int]:
    """Return a hash of the targets that motors ramp to, and one of all that may change at once."""
    chassis = drive.chassis[0]
    targets = int(chassis.following_twist)
    rest = 0
    for axis in range(3):
        targets = _mixed(targets, chassis.twist[axis])
        rest = _mixed(rest, chassis.tow[axis])
    for index in range(len(drive.servos)):
        servo = drive.servos[index]
        targets = _mixed(targets + servo.mode, servo.target)
        rest = _mixed(
            _mixed(rest + servo.fault + 8 * servo.unpowered, servo.damping), servo.stiffness
        )
    for index in range(7):
        rest = _mixed(rest, bodies.qpos[index])
    return targets, rest


@subkernel
def was_commanded(bodies: Multibody, drive: DriveState) -> bool:
    """Tell whether anything has changed a rover since the loop last returned."""
    chassis = drive.chassis[0]
    targets, rest = signatures(bodies, drive)
    if rest != chassis.signatures[1]:
        chassis.smooth_step = 0.0
    elif targets == chassis.signatures[0]:
        return False
    chassis.command_gap = chassis.since_command
    chassis.since_command = 0
    return True


@subkernel
def _slipping_step(bodies: Multibody, drive: DriveState, dt: float) -> float:
    """Return the longest step whose implicit grip does not hold back a change of slip."""
    longest = math.inf
    quick = _SLIP_CHANGE * drive.chassis[0].gravity * dt
    for i in range(len(drive.hubs)):
        hub, radius = drive.hubs[i], drive.sizes[i].radius
        speed = hub.drive_sense * bodies.qvel[hub.dof] * radius - hub.speed
        size = min(radius / _SMALL_WHEEL, 1.0)
        calm = quick / (abs(speed - hub.slip_speed) + 1e-12)
        longest = min(longest, _SPINNING_UP * size * math.sqrt(size * max(calm, 1.0)))
        hub.slip_speed = speed
    return longest


@subkernel
def judge_smoothness(bodies: Multibody, solver: StepSolver, drive: DriveState, dt: float) -> None:
    """Set the next step's limit from this one's accelerations, and from how they have changed."""
    chassis = drive.chassis[0]
    now, before = solver.qacc, solver.qacc_warmstart
    arm = chassis.reach / 2
    size = norm(vec(now)) + arm * norm(vec(now[3:]))
    change = norm(sub(vec(now), vec(before))) + arm * norm(sub(vec(now[3:]), vec(before[3:])))
    for index in range(len(drive.joints)):
        lever = drive.joints[index].lever / 2
        size = max(size, lever * abs(now[6 + index]))
        change = max(change, lever * abs(now[6 + index] - before[6 + index]))
    pace = 0.0
    for i in range(len(drive.hubs)):
        dof = drive.hubs[i].dof
        if drive.hubs[i].drive != NONE:
            target = drive.servos[drive.hubs[i].drive].target
            pace = max(pace, abs(target) * drive.sizes[i].radius, abs(drive.hubs[i].speed))
        change = max(change, drive.sizes[i].radius / 2 * abs(now[dof] - before[dof]))
    share = clamp(pace / _USUAL_PACE, 0.1, 1.0)
    accurate = share / (max(size / _SPEED_CHANGE, change / _SPEED_ERROR) + 1e-9)
    accurate = min(accurate, _slipping_step(bodies, drive, dt))
    chassis.smooth_step = min(accurate, 2 * max(chassis.smooth_step, dt), LONGEST_STEP)


@subkernel
def _joint_step(bodies: Multibody, solver: StepSolver, drive: DriveState) -> float:
    longest = math.inf
    for index in range(len(drive.joints)):
        joint = drive.joints[index]
        angle = bodies.qpos[7 + index]
        rate = abs(bodies.qvel[6 + index]) + LONGEST_STEP * abs(solver.qacc[6 + index])
        if min(angle - joint.low, joint.high - angle) < 2 * LONGEST_STEP * rate + 1e-3:
            longest = min(longest, _AT_A_STOP)
        if joint.stiffness and rate * joint.lever > _SPRINGING:
            return 0.0
    drivetrain = 0  # the last of its servos
    for i in range(len(drive.hubs)):
        hub = drive.hubs[i]
        drivetrain = max(drivetrain, hub.drive, hub.steer)
        if hub.drive != NONE:
            servo = drive.servos[hub.drive]
            wanted = clamp(servo.target, -servo.max_speed, servo.max_speed) * (
                servo.mode == VELOCITY
            )
            if abs(wanted - servo.reference_speed) * drive.sizes[i].radius > _SPEED_CHANGE:
                longest = min(longest, _SPINNING_UP)
    for index in range(len(drive.servos)):
        servo = drive.servos[index]
        way = abs(servo.target - servo.reference) if servo.mode == POSITION else 0.0
        speed = abs(servo.reference_speed)
        landing = way < speed * (speed / servo.acceleration + 2 * LONGEST_STEP)
        ramping = way > 1e-9 and (landing or speed < servo.max_speed)
        if servo.mode == TORQUE or (ramping and index > drivetrain):
            longest = min(longest, _AT_A_STOP)
    return longest


@subkernel
def sweep_within(chassis: Chassis, seconds: float) -> float:
    """Return the sweep that it might have reached in this time, m."""
    return chassis.sweep + seconds * (chassis.sweep_rate + _SPEED_CHANGE)


@subkernel
def _room(chassis: Chassis, collision: CollisionState) -> tuple[float, float]:
    """Return how far it may move before it could meet a new solid, and within one step, m."""
    solid = math.inf
    limit = chassis.meet_at
    for index in range(len(collision.colliders)):
        collider = collision.colliders[index]
        solid = min(solid, collider.clear_at)
        overlap = min(_OVERLAP, chassis.wheel_load / collider.stiffness)
        limit = min(limit, collider.clear_at + overlap)
        limit = min(limit, collider.soil_at + (0.0 if collider.depth > 0 else _SOFT_OVERLAP))
    return solid - chassis.sweep, limit - chassis.sweep


@subkernel
def choose_step(
    bodies: Multibody, solver: StepSolver, drive: DriveState, collision: CollisionState, tick: float
) -> tuple[int, int]:
    """Return how many ticks the next step may take and, if one, into how many parts it is cut."""
    chassis = drive.chassis[0]
    if not chassis.longest_step:
        return 1, 1
    striking = chassis.striking
    plunging = math.inf
    to_solid, room = _room(chassis, collision)
    longest = min(chassis.smooth_step, _joint_step(bodies, solver, drive))
    if chassis.scraping:  # friction may make it hop, and a long step would damp that out
        longest = 0.0
    longest = min(longest, _ON_A_SOLID / (chassis.speed_on_solid + _SPEED_CHANGE))
    if chassis.slides_on_solid:
        longest = min(longest, _SKIDDING)
    for i in range(len(drive.hubs)):
        hub = drive.hubs[i]
        depth = max(hub.usual_sinkage, hub.sinkage) + drive.contact_states[i].deflection
        plunging = min(
            plunging, (_PLUNGE * depth + hub.lifted / 2 + 1e-7) / (abs(hub.rising) + 1e-12)
        )
        if to_solid < tick * chassis.sweep_rate:
            striking = max(striking, collision.colliders[i].stiffness * abs(hub.rising))
        travel = min(_TRAVEL * drive.sizes[i].radius, _MOST_TRAVEL)
        rim_speed = abs(bodies.qvel[hub.dof]) * drive.sizes[i].radius
        longest = min(longest, travel / (max(abs(hub.speed), rim_speed) + hub.sliding + 1e-12))
    plunging = min(plunging, (_STRIKE * chassis.wheel_load + 1e-9) / (striking + 1e-12))
    if plunging < tick:
        return 1, math.ceil(tick / max(plunging, _SHORTEST_STEP) - 1e-9)
    longest = min(longest, plunging, room / (chassis.sweep_rate + _SPEED_CHANGE))
    if len(drive.tool):
        tool = drive.tool[0]
        if tool.height_above < _TOOL_ROOM or norm(vec(tool.force)) > 0 or tool.volume > 0:
            longest = 0.0
    ticks = max(int(longest / tick + 1e-6), 1)
    due = chassis.command_gap - chassis.since_command  # a controller's next, if it is periodic
    return (math.ceil(due / math.ceil(due / ticks)) if due > 0 else ticks), 1
