"""The dynamics' side of the lock-step block."""

import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from sim_nodes.core.errors import InputError
from sim_nodes.core.jit import Array
from sim_nodes.rover.control.commands import Hold, Reset
from sim_nodes.rover.control.executor import CommandExecutor
from sim_nodes.rover.lockstep.block import (
    BLOCK,
    FAILED,
    MAGIC,
    NAME_BYTES,
    OK,
    PER_JOINT,
    PER_WHEEL,
    REJECTED,
    RESET,
    STEP,
    STOP,
    VERSION,
    create_block,
)
from sim_nodes.rover.rover import Rover


def _write_state(rover: Rover, block: np.void) -> None:
    state = block["state"]
    wheels = rover.wheels._asdict()
    state["time"] = rover.time
    state["energy"] = rover.energy
    arrays: dict[str, Sequence[float] | Array]
    arrays = {"pose": rover.pose, "twist": rover.twist, "odometry": rover.odometry}
    arrays |= dict(zip(PER_JOINT, rover.joints, strict=False))
    for name, values in (arrays | {name: wheels[name] for name in PER_WHEEL}).items():
        state[name][: len(values)] = values


def _write_names(rover: Rover, block: np.void) -> None:
    for what, names in (("wheel", rover.wheel_names), ("joint", rover.joint_names)):
        block[f"{what}_count"] = len(names)
        block[f"{what}_names"][: len(names)] = [name.encode()[: NAME_BYTES - 1] for name in names]


def _targets(rover: Rover, block: np.void) -> Hold:
    """Return what the block's command asks for. A torque overrides a joint's other target."""
    mechanism = rover.mechanism
    groups = mechanism.groups
    command = block["command"]
    velocities = {}
    positions = {
        name: value
        for name, value in zip(rover.joint_names, command["joints"].tolist(), strict=False)
        if name in mechanism.motors and name not in groups["wheels"]
    }
    for index, wheel in enumerate(mechanism.wheels):
        angle = command["steering"][index]
        if wheel.driven:
            velocities[wheel.joint] = command["wheels"][index] * mechanism.sense(wheel.joint)
        if wheel.steer:
            positions[wheel.steer] = angle * mechanism.sense(wheel.steer)
        elif angle:
            raise InputError(f"{wheel.name} does not steer, so its steering must be 0")
    mast = groups["mast"] if groups["mast"] == ("mast_pan", "mast_tilt") else ()
    pairs = {"adjusters": groups["adjusters"], "mast": mast}
    for group, joints in (pairs | {"clutches": mechanism.clutches}).items():
        if command[group].any() and not joints:
            raise InputError(
                f"this rover has no built-in {group}: command its joints under `joints`"
            )
    for group, joints in pairs.items():
        for joint, value in zip(joints, command[group].tolist(), strict=False):
            positions[joint] = positions[joint] or value
    by_joint = zip(rover.joint_names, block["by_torque"], block["torques"], strict=False)
    torques = {name: torque for name, chosen, torque in by_joint if chosen}
    clutches = dict(zip(mechanism.clutches, map(bool, command["clutches"]), strict=False))
    return Hold.parse(
        {
            "positions": {name: v for name, v in positions.items() if name not in torques},
            "velocities": {name: v for name, v in velocities.items() if name not in torques},
            "torques": torques,
            "clutches": clutches,
        }
    )


def _take_turn(executor: CommandExecutor, block: np.void, period: float) -> tuple[int, str]:
    """Carry out the block's command. Return the status, and its reason."""
    run = block["command"]["run"]
    try:
        if run == RESET:
            executor.apply(Reset())
        elif run == STEP:
            executor.apply(_targets(executor.arbiter().rover, block))
            executor.advance(period)
        else:
            raise InputError(f"run must be {STEP}, {RESET} or {STOP}, not {run}")
    except InputError as error:
        return REJECTED, str(error)
    return (FAILED, str(executor.fault)) if executor.fault else (OK, "")


def serve(
    executor: CommandExecutor, path: Path | str, period: float = 0.2, timeout: float = 60.0
) -> None:
    """Advance a lone rover by one period for each command, until the controller says stop.

    Raises LinkError if the controller dies, or takes longer than `timeout` seconds over a turn.
    """
    if len(executor.arbiters) > 1:
        raise InputError("this world has several `rovers`, and only one can be used here")
    rover = executor.arbiter().rover
    if not rover.world.step <= period < math.inf:
        raise InputError(f"period must be at least one step, {rover.world.step:g} s")
    end = create_block(Path(path))
    try:
        block = end.map()
        block["version"] = VERSION
        block["period"] = period
        _write_names(rover, block)
        _write_state(rover, block)
        end.pass_token()
        block["magic"] = MAGIC
        while True:
            end.await_token(timeout)
            if block["command"]["run"] == STOP:
                return
            block["status"], reason = _take_turn(executor, block, period)
            block["message"] = reason.encode()[: BLOCK["message"].itemsize - 1]
            _write_state(rover, block)
            end.pass_token()
    finally:
        Path(path).unlink(missing_ok=True)
        end.close()
