"""Solves a step's accelerations, with contacts, servos and springs taken implicitly.

A force of damping c and stiffness k, taken at the start of a step h, is stable for any h once
h c + h² k / 2 is added to the mass that it moves. That changes no steady state. So MuJoCo's stages
are called one by one, and these terms go into its mass matrix before that is factorised.
"""

from numba import types

from sim_nodes.core.jit import subkernel
from sim_nodes.core.stages import find_motion, stage, stop_profiler
from sim_nodes.core.vec import ZERO, Vec, add, cross, dot, put, sub, vec
from sim_nodes.rover.kernels.motors import finish_motor, saturate
from sim_nodes.rover.kernels.state import CHASSIS, DriveState, Multibody, StepSolver

_MOST_PASSES = 4

stop_profiler()
_mass = stage("makeM")
_constraints = stage("makeConstraint")
_references = stage("referenceConstraint")
_passive = stage("passive")
_bias = stage("rne", types.intc, types.intp)
_factorise = stage("factorM")
_project = stage("projectConstraint")
_accelerate = stage("fwdAcceleration")
_constrain = stage("fwdConstraint")


@subkernel
def place_bodies(model: int, data: int) -> None:
    """Find each body's pose and velocity, and the mass matrix."""
    find_motion(model, data)
    _mass(model, data)


@subkernel
def last_dof(body: int) -> int:
    """Return the velocity of a body's own joint. The base has six, and each other body one."""
    return body + 4


@subkernel
def _add_to_diagonal(solver: StepSolver, dof: int, mass: float) -> None:
    solver.mass[solver.row_start[dof] + solver.row_length[dof] - 1] += mass


@subkernel
def add_contact_mass(
    bodies: Multibody,
    solver: StepSolver,
    dof: int,
    point: Vec,
    up: Vec,
    pressing: float,
    sliding: float,
    twisting: float,
) -> None:
    """Add Jᵀ A J for a point of the body that `dof` moves.

    A is `pressing` along `up` and `sliding` across it, kg, and `twisting` about it, kg m².
    """
    first = solver.row_start[dof]
    arm = sub(point, vec(bodies.subtree_com[CHASSIS]))
    rows = solver.jacobian
    for a in range(solver.row_length[dof]):
        joint = solver.columns[first + a]
        spin = vec(solver.cdof[joint])
        x, y, z = velocity = add(vec(solver.cdof[joint, 3:]), cross(spin, arm))
        rising = dot(velocity, up)
        turning = dot(spin, up)
        put(rows[a], (x, y, z, rising, turning))
        x, y, z = x * sliding, y * sliding, z * sliding
        rising *= pressing - sliding
        turning *= twisting
        masses = solver.mass[solver.row_start[joint] :]
        for b in range(a + 1):
            masses[b] += (
                x * rows[b, 0]
                + y * rows[b, 1]
                + z * rows[b, 2]
                + rising * rows[b, 3]
                + turning * rows[b, 4]
            )


@subkernel
def _apply_wrenches(bodies: Multibody, solver: StepSolver) -> None:
    """Take Jᵀ f for each body off the bias forces."""
    for body in range(CHASSIS, len(bodies.wrenches)):
        force, torque = vec(bodies.wrenches[body]), vec(bodies.wrenches[body, 3:])
        if force == ZERO and torque == ZERO:
            continue
        arm = sub(vec(bodies.xipos[body]), vec(bodies.subtree_com[CHASSIS]))
        moment = add(torque, cross(arm, force))
        dof = last_dof(body)
        for joint in solver.columns[solver.row_start[dof] :][: solver.row_length[dof]]:
            motion = solver.cdof[joint]
            solver.qfrc_bias[joint] -= dot(vec(motion), moment) + dot(vec(motion[3:]), force)


@subkernel
def solve(
    model: int, data: int, bodies: Multibody, solver: StepSolver, drive: DriveState, dt: float
) -> None:
    """Find the accelerations. A servo that would pass its torque limit gives just that."""
    for index in range(len(drive.joints)):
        joint = drive.joints[index]
        _add_to_diagonal(solver, 6 + index, dt * (joint.damping + dt * joint.stiffness / 2))
    _constraints(model, data)
    _passive(model, data)
    _bias(model, data, 0, solver.qfrc_bias.ctypes.data)
    _apply_wrenches(bodies, solver)
    for index in range(len(drive.servos)):
        servo = drive.servos[index]
        if not servo.saturated:
            _add_to_diagonal(solver, servo.dof, servo.added_inertia)
    for _ in range(_MOST_PASSES):
        for index in range(len(drive.servos)):
            servo = drive.servos[index]
            torque = servo.saturated * servo.limit if servo.saturated else servo.demand
            bodies.qfrc_applied[servo.dof] = torque
        _factorise(model, data)
        _project(model, data)
        _references(model, data)
        _accelerate(model, data)
        _constrain(model, data)
        settled = True
        for index in range(len(drive.servos)):
            servo = drive.servos[index]
            change = saturate(servo, solver.qacc[servo.dof])
            if change:
                settled = False
                _add_to_diagonal(solver, servo.dof, -change * servo.added_inertia)
        if settled:
            break
    for index in range(len(drive.servos)):
        servo = drive.servos[index]
        finish_motor(servo, bodies.qvel[servo.dof], solver.qacc[servo.dof], dt)
        bodies.qfrc_applied[servo.dof] = servo.torque
