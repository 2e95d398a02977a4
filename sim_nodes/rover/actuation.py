"""Checks a rover's commands, and writes them to its motors' data."""

import math
from collections.abc import Mapping

import numpy as np
from numpy.typing import ArrayLike

from sim_nodes.core.config import canonical
from sim_nodes.core.errors import InputError, RefusedError, unknown_name
from sim_nodes.rover.data import RoverData
from sim_nodes.rover.kernels import motors
from sim_nodes.rover.kernels.motors import MotorState
from sim_nodes.rover.model import set_servo_gains
from sim_nodes.terrain.config import FARTHEST

_FAULTS = {"seized": motors.BRAKE, "free": motors.FREE, "none": motors.HEALTHY}


def require_finite(what: str, *values: float) -> None:
    if not all(map(math.isfinite, values)):
        raise InputError(f"{what} must be finite, not {', '.join(map(str, values))}")


def _servo(data: RoverData, joint: str) -> MotorState:
    return data.drive.servos[list(data.mechanism.motors).index(joint)]


def command(data: RoverData, modes: Mapping[int, Mapping[str, float]]) -> None:
    """Give motors their targets, by mode and then by joint. Nothing changes on error."""
    mechanism = data.mechanism
    targets = [
        (mechanism.find_joint(name, tuple(mechanism.motors)), mode, value)
        for mode, values in modes.items()
        for name, value in values.items()
    ]
    require_finite("a joint's target", *(value for _, _, value in targets))
    wheels = mechanism.groups["wheels"]
    if any(mode == motors.FREE and joint not in wheels for joint, mode, _ in targets):
        raise InputError("only a wheel can be released")
    joints = {joint for joint, _, _ in targets}
    if data.chassis.following_twist and joints & mechanism.drivetrain:
        data.chassis.following_twist = False
        data.drive.servos["mode"][: len(wheels)] = motors.BRAKE
    if data.arm and joints.intersection(mechanism.groups["arm"]):
        data.arm.release()
    for joint, mode, value in targets:
        servo = _servo(data, joint)
        servo.mode = mode
        servo.target = value
        if mode == motors.POSITION:
            servo.target = min(max(value, servo.low), servo.high)


def set_gains(data: RoverData, joint: str, stiffness: float | None, damping: float | None) -> None:
    servos = data.drive.servos
    changed = servos.copy()
    for name in data.mechanism.find_motors(joint):
        servo = changed[list(data.mechanism.motors).index(name)]
        set_servo_gains(servo, name, stiffness, damping)
    servos[:] = changed
    data.chassis.rested = 0.0


def set_clutch(data: RoverData, joint: str, closed: bool) -> None:
    mechanism = data.mechanism
    side = mechanism.clutches.index(mechanism.find_joint(joint, mechanism.clutches, "clutch"))
    if closed and not data.mj_data.eq_active[side]:
        angles = dict(
            zip(mechanism.joint_names, data.bodies.qpos[data.model.dofs + 1], strict=True)
        )
        data.mj_model.eq_data[side, 0] = angles[mechanism.clutches[side]]
        data.clutched_at[side] = angles[mechanism.groups["adjusters"][side]]
    elif not closed:
        data.clutched_at[side] = math.nan
    if closed != data.mj_data.eq_active[side]:
        data.chassis.signatures[:] = 0  # so that the step under way ends
    data.mj_data.eq_active[side] = closed
    data.chassis.rested = 0.0


def fail_wheel(data: RoverData, wheel: str, fault: str) -> None:
    driven = {each.name: each.joint for each in data.mechanism.wheels if each.driven}
    for what, name, valid in (("fault", fault, _FAULTS), ("wheel", wheel, driven)):
        if canonical(name) not in valid:
            raise unknown_name(what, name, valid)
    _servo(data, driven[canonical(wheel)]).fault = _FAULTS[canonical(fault)]


def reach(
    data: RoverData, position: ArrayLike, turn: ArrayLike, speed: float, force_limit: float
) -> None:
    if not (arm := data.arm):
        raise RefusedError("this rover has no `arm`")
    place = np.array(position, float)
    attitude = np.array(turn, float)
    sound = place.shape == (3,) and attitude.shape == (4,) and speed > 0 and force_limit > 0
    if not (sound and place @ place < FARTHEST**2 and abs(attitude @ attitude - 1) < 0.02):
        raise InputError(
            "a tool's target needs a finite position, a unit quaternion, "
            "and a speed and a force limit above 0"
        )
    arm.aim(place, attitude, speed, force_limit)
