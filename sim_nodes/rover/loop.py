"""The stepping loop: MuJoCo's two half-steps, with motors, soil and rocks between them."""

from pathlib import Path
from typing import Any

import mujoco
from llvmlite.binding import load_library_permanently
from numba import types

from sim_nodes.core.jit import kernel, subkernel
from sim_nodes.rover.motors import drive_motor
from sim_nodes.rover.obstacles import meet_rocks, rest_body
from sim_nodes.rover.state import WHEEL_COUNT, Bodies, Machine
from sim_nodes.rover.steering import count_odometry, follow_twist
from sim_nodes.rover.tyres import meet_soil
from sim_nodes.terrain.window import TILE, Ground

DONE, LEFT_WINDOW, NO_GROUND, DIVERGED = range(4)
_WILDEST_RATE = 200.0  # m/s or rad/s

# Linked by name and not by address, so that the compiled loop can be cached.
load_library_permanently(str(next(Path(mujoco.__file__).parent.glob("libmujoco.so*"))))
_kinematics: Any = types.ExternalFunction("mj_step1", types.void(types.intp, types.intp))
_dynamics: Any = types.ExternalFunction("mj_step2", types.void(types.intp, types.intp))


@subkernel
def _apply_forces(bodies: Bodies, machine: Machine, ground: Ground) -> bool:
    rig = machine.rig[0]
    for body in range(len(bodies.xfrc_applied)):
        for axis in range(6):
            bodies.xfrc_applied[body, axis] = 0.0
    for i in range(WHEEL_COUNT):
        if not meet_soil(bodies, machine, ground, i, rig.step):
            return False
    rig.belly_force = rig.tallest_rock = 0.0
    meet_rocks(bodies, machine)
    rest_body(bodies, rig, ground)

    count_odometry(bodies, machine, rig.step)
    if rig.twist_active:
        follow_twist(bodies, machine)
    for index in range(len(machine.motors)):
        motor = machine.motors[index]
        drive_motor(motor, bodies.qpos[motor.dof + 1], bodies.qvel[motor.dof], rig.step)
        bodies.qfrc_applied[motor.dof] = motor.torque
    return True


@subkernel
def _is_sound(bodies: Bodies) -> bool:
    sound = True
    for rate in bodies.qvel:
        sound = sound and abs(rate) < _WILDEST_RATE
    return sound


@kernel
def run_until(bodies: Bodies, machine: Machine, ground: Ground, last: int) -> int:
    """Step until the count of steps is `last`, or until something needs Python's attention."""
    rig = machine.rig[0]
    while _is_sound(bodies):
        if rig.steps >= last:
            return DONE
        for axis in range(2):
            if abs(bodies.qpos[axis] - ground.centre[axis]) > TILE:
                return LEFT_WINDOW
        _kinematics(bodies.model, bodies.data)
        if not _apply_forces(bodies, machine, ground):
            return NO_GROUND
        _dynamics(bodies.model, bodies.data)
        rig.steps += 1
    return DIVERGED
