"""The parts of one rover's step: forces, then accelerations, then positions."""

import math

from sim_nodes.core.convex import Scratch
from sim_nodes.core.jit import Array, subkernel
from sim_nodes.core.vec import ZERO, compose, dot, put, quat, scale, vec
from sim_nodes.rover.kernels.collisions import age_contacts, meet_solids
from sim_nodes.rover.kernels.digging import dig
from sim_nodes.rover.kernels.implicit import place_bodies, solve
from sim_nodes.rover.kernels.incidents import watch
from sim_nodes.rover.kernels.links import meet_ground
from sim_nodes.rover.kernels.motors import drive_motor, turn_motor
from sim_nodes.rover.kernels.pacing import (
    judge_smoothness,
    sweep_within,
)
from sim_nodes.rover.kernels.rest import count_rest
from sim_nodes.rover.kernels.state import CHASSIS, apply_force, point_of
from sim_nodes.rover.kernels.steering import read_odometry
from sim_nodes.rover.kernels.totals import update_totals
from sim_nodes.rover.kernels.vehicle import vehicle_at
from sim_nodes.rover.kernels.wheels import load_wheel


@subkernel
def meet_terrain(row: Array, scratch: Scratch, dt: float, tick: float) -> None:
    """Place the bodies, and start their forces afresh with those on all but the wheels' arcs."""
    model, data, bodies, solver, drive, collision, solids, ground, ruts = vehicle_at(row)
    place_bodies(model, data)
    for body in range(len(bodies.wrenches)):
        for axis in range(6):
            bodies.wrenches[body, axis] = 0.0
    chassis = drive.chassis[0]
    apply_force(
        bodies, CHASSIS, point_of(bodies, CHASSIS, vec(chassis.hitch)), vec(chassis.tow), ZERO
    )
    chassis.belly_force = chassis.tallest_rock = chassis.speed_on_solid = chassis.striking = 0.0
    chassis.slides_on_solid = False
    chassis.scraping = max(chassis.scraping - dt, 0.0)
    chassis.horizon = sweep_within(chassis, min(3 * dt, 2 * chassis.longest_step))
    if min(chassis.look_at, chassis.meet_at) <= chassis.horizon:
        chassis.look_at = math.inf
        age_contacts(collision.contacts)
        meet_solids(bodies, solver, chassis, collision, len(drive.hubs), solids, scratch, dt, tick)
        meet_ground(bodies, drive, collision, ground, ruts, dt)


@subkernel
def accelerate(row: Array, dt: float, tick: float) -> bool:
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
    judge_smoothness(bodies, solver, drive, dt)
    for dof in range(len(bodies.qvel)):
        bodies.qvel[dof] += dt * solver.qacc[dof]
        solver.qacc_warmstart[dof] = solver.qacc[dof]
    read_odometry(bodies, drive, dt)
    return True


@subkernel
def move(row: Array, dt: float, count: int) -> None:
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
def end_step(row: Array, now: float, dt: float) -> None:
    rover = vehicle_at(row)
    chassis = rover.drive.chassis[0]
    chassis.ticks_taken = chassis.ticks_left = 0
    chassis.last_step = dt
    sliding = update_totals(rover.bodies, rover.drive, dt)
    watch(rover.bodies, rover.drive, rover.ground, sliding, now, dt)
    count_rest(rover.bodies, rover.drive, dt)
