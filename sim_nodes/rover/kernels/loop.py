"""The stepping loop: MuJoCo's two half-steps, with motors, soil and contacts between them."""

import ctypes
import math
from collections.abc import Callable
from pathlib import Path

import mujoco
from llvmlite.binding import load_library_permanently
from numba import types

from sim_nodes.core.convex import Scratch
from sim_nodes.core.jit import Array, kernel, subkernel
from sim_nodes.core.vec import ZERO, norm, sub, vec
from sim_nodes.rover.kernels.collisions import FAR, age_contacts, meet_rover, meet_solids
from sim_nodes.rover.kernels.digging import dig
from sim_nodes.rover.kernels.incidents import watch
from sim_nodes.rover.kernels.links import meet_ground
from sim_nodes.rover.kernels.motors import drive_motor
from sim_nodes.rover.kernels.rest import count_rest, is_asleep
from sim_nodes.rover.kernels.state import CHASSIS, apply_force, point_of
from sim_nodes.rover.kernels.steering import count_odometry, follow_twist
from sim_nodes.rover.kernels.totals import update_totals
from sim_nodes.rover.kernels.vehicle import vehicle_at
from sim_nodes.rover.kernels.wheels import meet_soil
from sim_nodes.terrain.memory import TILE

DONE, LEFT_WINDOW, NO_GROUND, DIVERGED = range(4)
_WILDEST_RATE = 1000.0  # m/s or rad/s

_LIBRARY = str(next(Path(mujoco.__file__).parent.glob("libmujoco.so*")))

# The bindings give MuJoCo's profiler a clock, which would cost a tenth of each step.
ctypes.c_void_p.in_dll(ctypes.CDLL(_LIBRARY), "mjcb_time").value = None
# Linked by name and not by address, so that the compiled loop can be cached.
load_library_permanently(_LIBRARY)
_STAGE = types.void(types.intp, types.intp)
_kinematics: Callable[[int, int], None] = types.ExternalFunction("mj_step1", _STAGE)  # type: ignore[assignment]
_dynamics: Callable[[int, int], None] = types.ExternalFunction("mj_step2", _STAGE)  # type: ignore[assignment]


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
def _meet_terrain(row: Array, scratch: Scratch, dt: float) -> None:
    """Place the bodies, and start their forces afresh with those on all but the wheels' arcs."""
    model, data, bodies, drive, collision, solids, ground, ruts = vehicle_at(row)
    _kinematics(model, data)
    for body in range(len(bodies.xfrc_applied)):
        for axis in range(6):
            bodies.xfrc_applied[body, axis] = 0.0
    chassis = drive.chassis[0]
    apply_force(
        bodies, CHASSIS, point_of(bodies, CHASSIS, vec(chassis.hitch)), vec(chassis.tow), ZERO
    )
    chassis.belly_force = chassis.tallest_rock = 0.0
    if min(chassis.look_at, chassis.meet_at) <= chassis.sweep:
        chassis.look_at = math.inf
        age_contacts(collision.contacts)
        meet_solids(bodies, chassis, collision, len(drive.hubs), solids, scratch, dt)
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
        due = due or chassis.meet_at <= chassis.sweep
    if due:
        for i in range(len(rows)):
            vehicle_at(rows[i]).drive.chassis[0].meet_at = math.inf
            for j in range(i):
                _meet_pair(rows[i], rows[j], j, scratch, dt)


@subkernel
def _drive(row: Array, dt: float) -> bool:
    """Add the soil's forces on the wheels, and the motors'. Return False off the known ground."""
    _, _, bodies, drive, _, _, ground, ruts = vehicle_at(row)
    for i in range(len(drive.hubs)):
        if not meet_soil(bodies, drive, ground, ruts, i, dt):
            return False
    if len(drive.tool):
        dig(bodies, drive, ground, ruts, dt)
    count_odometry(bodies, drive, dt)
    if drive.chassis[0].following_twist:
        follow_twist(bodies, drive)
    for index in range(len(drive.servos)):
        servo = drive.servos[index]
        drive_motor(servo, bodies.qpos[servo.dof + 1], bodies.qvel[servo.dof], dt)
        bodies.qfrc_applied[servo.dof] = servo.torque
    return True


@kernel
def all_asleep(rows: Array) -> bool:
    for i in range(len(rows)):  # noqa: SIM110
        if not is_asleep(vehicle_at(rows[i]).drive):
            return False
    return True


@kernel
def run_steps(
    rows: Array, scratch: Scratch, dt: float, first: int, count: int, probing: bool
) -> tuple[int, int, int]:
    """Step some rovers `count` times, or until something needs Python's attention.

    Args:
        rows: Each rover's `Vehicle`, as addresses.
        scratch: For the contacts.
        dt: The time step, s.
        first: The steps that the world has taken so far.
        count: How many steps to take.
        probing: Only find the contacts as things stand, and move nothing.

    Returns:
        The outcome, the rover that it concerns, and the number of steps taken.
    """
    for done in range(count + 1):
        for i in range(len(rows)):
            outcome = _check(rows[i])
            if outcome != DONE:
                return outcome, i, done
        if done == count or (not probing and all_asleep(rows)):
            break
        for i in range(len(rows)):
            _meet_terrain(rows[i], scratch, dt)
        _meet_each_other(rows, scratch, dt)
        if probing:
            break
        for i in range(len(rows)):
            if not _drive(rows[i], dt):
                return NO_GROUND, i, done
        for i in range(len(rows)):
            rover = vehicle_at(rows[i])
            _dynamics(rover.model, rover.data)
            sliding = update_totals(rover.bodies, rover.drive, dt)
            watch(rover.bodies, rover.drive, rover.ground, sliding, (first + done + 1) * dt, dt)
            count_rest(rover.bodies, rover.drive, dt)
    return DONE, 0, count
