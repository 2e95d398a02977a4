"""Lock-step co-simulation: the dynamics' side of the shared block, and a controller's."""

import math
import os
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Self

import numpy as np

from sim_nodes.core.errors import InputError, LinkError, SimulationError
from sim_nodes.core.jit import Record
from sim_nodes.mechanism.description import CLUTCHES, JOINT_GROUPS
from sim_nodes.rover.lockstep.block import (
    BLOCK,
    COMMAND,
    CONTROLLER,
    FAILED,
    MAGIC,
    OK,
    REJECTED,
    RESET,
    STEP,
    STOP,
    VERSION,
    End,
    create_block,
)
from sim_nodes.rover.rover import Rover


def _write_state(rover: Rover, block: Record) -> None:
    joints, wheels = rover.joints, rover.wheels
    motion = (rover.pose, rover.twist, rover.odometry, joints.position, joints.velocity)
    block["state"] = (
        rover.time,
        rover.energy,
        *motion,
        wheels.slip,
        wheels.sinkage,
        wheels.load,
        wheels.torque,
    )


def _obey(rover: Rover, command: Record, period: float) -> None:
    if command["run"] == RESET:
        rover.reset()
        return
    if command["run"] != STEP:
        raise InputError(f"run must be {STEP}, {RESET} or {STOP}, not {command['run']}")
    positions = {
        joint: value
        for group, joints in JOINT_GROUPS.items()
        for joint, value in zip(joints, command[group].tolist(), strict=True)
    }
    velocities = {joint: positions.pop(joint) for joint in JOINT_GROUPS["wheels"]}
    rover.command(velocities=velocities, positions=positions)
    for joint, closed in zip(CLUTCHES, command["clutches"], strict=True):
        rover.set_clutch(joint, bool(closed))
    rover.advance(period)


def serve(rover: Rover, path: Path | str, period: float = 0.2, timeout: float = 60.0) -> None:
    """Advance `rover` one period for each command, until the controller says stop.

    Raises LinkError if the controller dies, or takes longer than `timeout` seconds over a turn.
    """
    if not rover.plant.step <= period < math.inf:
        raise InputError(f"period must be at least one step, {rover.plant.step:g} s")
    end = create_block(Path(path))
    try:
        block = end.map()
        block["version"], block["period"] = VERSION, period
        _write_state(rover, block)
        end.pass_token()
        block["magic"] = MAGIC
        while True:
            end.await_token(timeout)
            if block["command"]["run"] == STOP:
                return
            block["status"], block["message"] = OK, b""
            try:
                _obey(rover, block["command"], period)
            except (InputError, SimulationError) as error:
                block["status"] = REJECTED if isinstance(error, InputError) else FAILED
                block["message"] = str(error).encode()[: BLOCK["message"].itemsize - 1]
            _write_state(rover, block)
            end.pass_token()
    finally:
        Path(path).unlink(missing_ok=True)
        end.close()


class Client:
    """The controller's side. Use it in a `with` block, whose end stops the dynamics."""

    def __init__(self, path: Path | str, timeout: float = 60.0) -> None:
        self._timeout = timeout
        deadline = time.monotonic() + timeout
        while not self._attach(Path(path)):
            if time.monotonic() > deadline:
                raise LinkError(f"{path}: no dynamics there; start `sim-nodes lockstep` first")
            time.sleep(0.05)
        self.period = float(self._block["period"])

    def _attach(self, path: Path) -> bool:
        if not path.is_file() or path.stat().st_size < BLOCK.itemsize:
            return False
        self._end = End(os.open(path, os.O_RDWR), CONTROLLER)
        self._block = self._end.map()
        if self._block["magic"] != MAGIC or not self._end.peer_lives():
            self._end.close()
            return False
        if self._block["version"] != VERSION:
            self._end.close()
            raise LinkError(f"{path}: has layout {self._block['version']}, not {VERSION}")
        self._block["attached"] = 1
        return True

    @property
    def state(self) -> Record:
        """A copy of the state, indexed by the names in STATE."""
        return self._block["state"].copy()

    def step(self, **commands: Sequence[float]) -> Record:
        """Advance one period. Each of `wheels`, `steering`, `clutches`, `adjusters` and `mast`
        holds until it is given again."""
        command = self._block["command"].copy()
        for name, values in commands.items():
            if name not in ("clutches", *JOINT_GROUPS) or np.shape(values) != COMMAND[name].shape:
                sizes = ", ".join(
                    f"{n} ({COMMAND[n].shape[0]})" for n in ("clutches", *JOINT_GROUPS)
                )
                raise InputError(f"wrong command '{name}', or a wrong count; valid: {sizes}")
            command[name] = values
        self._block["command"] = command
        return self._exchange(STEP)

    def reset(self) -> Record:
        """Put the rover back at its start, and clear the commands."""
        self._block["command"] = np.zeros((), COMMAND)
        return self._exchange(RESET)

    def _exchange(self, run: int) -> Record:
        self._block["command"]["run"] = run
        self._end.pass_token()
        self._end.await_token(self._timeout)
        if self._block["status"] != OK:
            error = InputError if self._block["status"] == REJECTED else SimulationError
            raise error(self._block["message"].decode(errors="replace"))
        return self.state

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._block["command"]["run"] = STOP
        self._end.pass_token()
        self._end.close()
