"""The stepping loop: forces, then accelerations, then positions."""

import math

from sim_nodes.core.convex import Scratch
from sim_nodes.core.jit import Array, kernel, subkernel
from sim_nodes.core.vec import ZERO, compose, dot, norm, put, quat, scale, sub, vec
from sim_nodes.rover.kernels.collisions import FAR, age_contacts, meet_rover, meet_solids
from sim_nodes.rover.kernels.digging import dig
from sim_nodes.rover.kernels.implicit import place_bodies, solve
from sim_nodes.rover.kernels.incidents import watch
from sim_nodes.rover.kernels.links import meet_ground
from sim_nodes.rover.kernels.motors import drive_motor, turn_motor
from sim_nodes.rover.kernels.pacing import choose_step, judge_smoothness, signatures, was_commanded
from sim_nodes.rover.kernels.rest import count_rest, is_asleep
from sim_nodes.rover.kernels.state import CHASSIS, apply_force, point_of
from sim_nodes.rover.kernels.steering import follow_twist, read_odometry
from sim_nodes.rover.kernels.totals import update_totals
from sim_nodes.rover.kernels.vehicle import vehicle_at
from sim_nodes.rover.kernels.wheels import load_wheel
from sim_nodes.terrain.memory import TILE

DONE, LEFT_WINDOW, NO_GROUND, DIVERGED = range(4)
_WILDEST_RATE = 1000.0  # m/s or rad/s


@subkernel
def _check(row: Array) -> int:
    rover = vehicle_at(row)
    qpos = rover.bodies.qpos
    centre = rover.drive.chassis[0].centre
    for rate in rover.bodies.qvel:
        if not abs(rate) < _WILDEST_RATE:
            return DIVERGED
    return LEFT_WINDOW if max(abs(qpos[0] - centre[0]), abs(qpos[1] - centre[1])) > TILE else DONE


@subkernel
def _meet_terrain(row: Array, scratch: Scratch, dt: float, tick: float) -> None:
    """Place the bodies, and start their forces afresh with those on all but the wheels' arcs."""
    model, data, bodies, solver, drive, collision, solids, ground, ruts = vehicle_at(row)
    place_bodies(model, data)
    for body in range(len(bodies.xfrc_applied)):
        for axis in range(6):
            bodies.xfrc_applied[body, axis] = 0.0
    chassis = drive.chassis[0]
    apply_force(
        bodies, CHASSIS, point_of(bodies, CHASSIS, vec(chassis.hitch)), vec(chassis.tow), ZERO
    )
    chassis.belly_force = chassis.tallest_rock = chassis.speed_on_solid = 0.0
    chassis.slides_on_solid = False
    chassis.scraping = max(chassis.scraping - dt, 0.0)
    ahead = min(3 * dt, 2 * chassis.longest_step)  # this step, and a next one that may be longer
    chassis.horizon = chassis.sweep + ahead * (chassis.sweep_rate + 0.03)
    if min(chassis.look_at, chassis.meet_at) <= chassis.horizon:
        chassis.look_at = math.inf
        age_contacts(collision.contacts)
        meet_solids(bodies, solver, chassis, collision, len(drive.hubs), solids, scratch, dt, tick)
        meet_ground(bodies, drive, collision, ground, ruts, dt)


@subkernel
def _meet_pair(row: Array, other_row: Array, number: int, scratch: Scratch, dt: float) -> None:
    a = vehicle_at(row)
    b = vehicle_at(other_row)
    first = a.drive.chassis[0]
    second = b.drive.chassis[0]
    room = norm(sub(vec(a.bodies.qpos), vec(b.bodies.qpos))) - first.reach - second.reach
    if room < FAR / 4:
        room = meet_rover(a.bodies, a.collision, b.bodies, b.collision, number, scratch, dt)
    first.meet_at = min(first.meet_at, first.sweep + room / 2)
    second.meet_at = min(second.meet_at, second.sweep + room / 2)


@subkernel
def _meet_each_other(rows: Array, scratch: Scratch, dt: float) -> None:
    """Measure every pair once any rover has used up its half of the room between them."""
    due = False
    for row in rows:
        chassis = vehicle_at(row).drive.chassis[0]
        due = due or chassis.meet_at <= chassis.horizon
    if due:
        for i in range(len(rows)):
            vehicle_at(rows[i]).drive.chassis[0].meet_at = math.inf
            for j in range(i):
                _meet_pair(rows[i], rows[j], j, scratch, dt)


@subkernel
def _accelerate(row: Array, dt: float, tick: float) -> bool:
    """Add the soil's and the motors' forces, and find the step's velocities.

    Return False off the known ground.
    """
    model, data, bodies, solver, drive, _, _, ground, ruts = vehicle_at(row)
    for i in range(len(drive.hubs)):
        if not load_wheel(bodies, solver, drive, ground, ruts, i, dt, tick):
            return False
    if len(drive.tool):
        dig(bodies, drive, ground, ruts, dt)
    for index in range(len(drive.servos)):
        servo = drive.servos[index]
        drive_motor(servo, bodies.qpos[servo.dof + 1], bodies.qvel[servo.dof], dt)
    solve(model, data, bodies, solver, drive, dt)
    judge_smoothness(solver, drive, dt)
    for dof in range(len(bodies.qvel)):
        bodies.qvel[dof] += dt * solver.qacc[dof]
        solver.qacc_warmstart[dof] = solver.qacc[dof]
    read_odometry(bodies, drive, dt)
    return True


@subkernel
def _move(row: Array, dt: float, count: int) -> None:
    """Advance the positions by `dt`, `count` times, at the step's velocities."""
    rover = vehicle_at(row)
    qpos, qvel = rover.bodies.qpos, rover.bodies.qvel
    chassis = rover.drive.chassis[0]
    half = scale(vec(qvel[3:]), dt / 2)
    x, y, z = scale(half, 1 + dot(half, half) / 3)  # the tangent of half the turn
    for _ in range(count):
        put(qpos[3:], compose(quat(qpos[3:]), (1.0, x, y, z)))
        for axis in range(3):
            qpos[axis] += dt * qvel[axis]
            chassis.odometry[axis] += dt * chassis.odometry_rate[axis]
        for dof in range(6, len(qvel)):
            qpos[dof + 1] += dt * qvel[dof]
        for index in range(len(rover.drive.servos)):
            turn_motor(rover.drive.servos[index], dt)


@subkernel
def _end_step(row: Array, now: float, dt: float) -> None:
    rover = vehicle_at(row)
    chassis = rover.drive.chassis[0]
    chassis.ticks_taken = chassis.ticks_left = 0
    chassis.last_step = dt
    sliding = update_totals(rover.bodies, rover.drive, dt)
    watch(rover.bodies, rover.drive, rover.ground, sliding, now, dt)
    count_rest(rover.bodies, rover.drive, dt)


@kernel
def all_asleep(rows: Array) -> bool:
    for i in range(len(rows)):  # noqa: SIM110
        if not is_asleep(vehicle_at(rows[i]).drive):
            return False
    return True


@subkernel
def _ticks_left(rows: Array) -> int:
    """Return what is left of the step under way. A command to any rover ends it for all."""
    left = vehicle_at(rows[0]).drive.chassis[0].ticks_left
    for i in range(len(rows)):
        rover = vehicle_at(rows[i])
        if was_commanded(rover.bodies, rover.drive) or rover.drive.chassis[0].ticks_left != left:
            left = 0
    return left


@subkernel
def _leave(rows: Array, outcome: int, index: int, done: int) -> tuple[int, int, int]:
    for i in range(len(rows)):
        rover = vehicle_at(rows[i])
        saved = rover.drive.chassis[0].signatures
        saved[0], saved[1] = signatures(rover.bodies, rover.drive)
    return outcome, index, done


@kernel
def run_steps(
    rows: Array, scratch: Scratch, tick: float, first: int, count: int, probing: bool
) -> tuple[int, int, int]:
    """Advance some rovers by `count` ticks, or until something needs Python's attention.

    Args:
        rows: Each rover's `Vehicle`, as addresses.
        scratch: For the contacts.
        tick: The world's time step, s.
        first: The ticks that the world has counted so far.
        count: How many more to take.
        probing: Only find the contacts as things stand, and move nothing.

    Returns:
        The outcome, the rover that it concerns, and the number of ticks taken.
    """
    left = 0 if probing else _ticks_left(rows)
    outcome = DONE
    done = index = part = 0
    parts = 1
    while True:
        if not left:
            dt = tick / parts
            for i in range(len(rows)):
                taken = vehicle_at(rows[i]).drive.chassis[0].ticks_taken
                if taken:
                    _end_step(rows[i], (first + done) * tick + part * dt, taken * dt)
                if outcome == DONE and not part:
                    outcome, index = _check(rows[i]), i
            if not part:
                if outcome == DONE and not probing and all_asleep(rows):
                    done = count
                if outcome != DONE or done == count:
                    break
                ticks, parts = 1_000_000, 1
                for i in range(len(rows)):
                    rover = vehicle_at(rows[i])
                    if rover.drive.chassis[0].following_twist and not probing:
                        follow_twist(rover.bodies, rover.drive)
                    own_ticks, own_parts = choose_step(
                        rover.bodies, rover.solver, rover.drive, rover.collision, tick
                    )
                    ticks, parts = min(ticks, own_ticks), max(parts, own_parts)
                left = ticks
            left = max(left, 1)
            dt = left * tick / parts
            for i in range(len(rows)):
                _meet_terrain(rows[i], scratch, dt, tick)
            _meet_each_other(rows, scratch, dt)
            if probing:
                done = count
                break
            for i in range(len(rows)):
                if outcome == DONE and not _accelerate(rows[i], dt, tick):
                    outcome, index = NO_GROUND, i
        taken = min(left, count - done)
        if outcome != DONE or not taken:
            break
        left -= taken
        part = (part + 1) % parts
        done += 0 if part else taken
        for i in range(len(rows)):
            _move(rows[i], tick / parts, taken)
            chassis = vehicle_at(rows[i]).drive.chassis[0]
            chassis.ticks_taken += taken
            chassis.ticks_left = left
            chassis.since_command += 0 if part else taken
    return _leave(rows, outcome, index, done)
