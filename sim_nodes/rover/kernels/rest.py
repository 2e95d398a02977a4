"""A rover that has come to rest, and is told nothing, stays as it is without being stepped."""

from sim_nodes.core.jit import subkernel
from sim_nodes.core.vec import norm, vec
from sim_nodes.rover.kernels.motors import BRAKE, HEALTHY, POSITION, VELOCITY
from sim_nodes.rover.kernels.state import DriveState, Multibody

_STILL = 1e-6  # m/s of the base
_JITTER = 3e-5  # m/s or rad/s of all else
_PATIENCE = 10.0  # s


@subkernel
def is_idle(drive: DriveState) -> bool:
    chassis = drive.chassis[0]
    driving = chassis.following_twist and norm(vec(chassis.twist)) > 0
    for index in range(len(drive.servos)):
        servo = drive.servos[index]
        mode = servo.mode if servo.fault == HEALTHY else servo.fault
        held = mode == BRAKE or (mode == VELOCITY and servo.target == 0)
        held = held or (mode == POSITION and abs(servo.target - servo.reference) < 1e-8)
        if (driving or not held) and not (servo.unpowered and servo.fault == HEALTHY):
            return False
    return norm(vec(chassis.tow)) == 0


@subkernel
def count_rest(bodies: Multibody, drive: DriveState, dt: float) -> None:
    chassis = drive.chassis[0]
    for dof in range(len(bodies.qvel)):
        if abs(bodies.qvel[dof]) > (_STILL if dof < 3 else _JITTER):
            chassis.rested = 0.0
            return
    chassis.rested = chassis.rested + dt if is_idle(drive) else 0.0


@subkernel
def is_asleep(drive: DriveState) -> bool:
    return drive.chassis[0].rested >= _PATIENCE and is_idle(drive)
