"""Lock-step co-simulation: the dynamics' side of the shared block, and a controller's."""

import math
import os
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import cast

import numpy as np
from typing_extensions import Self

from sim_nodes.core.errors import InputError, LinkError, SimulationError, unknown_name
from sim_nodes.core.jit import Array
from sim_nodes.mechanism.naming import JOINTS, WHEELS
from sim_nodes.rover.lockstep.block import (
    BLOCKS,
    CONTROLLER,
    FAILED,
    MAGIC,
    NAME_BYTES,
    OK,
    REJECTED,
    RESET,
    STEP,
    STOP,
    End,
    create_block,
)
from sim_nodes.rover.rover import Rover

_GROUPS = ("clutches", "wheels", "steering", "adjusters", "mast")
_PER_WHEEL = ("slip", "sinkage", "load", "torque")
_PER_JOINT = ("joint_position", "joint_velocity")


def _write_state(rover: Rover, block: np.void) -> None:
    state, wheels = block["state"], rover.wheels._asdict()
    state["time"], state["energy"] = rover.time, rover.energy
    arrays: dict[str, Sequence[float] | Array]
    arrays = {"pose": rover.pose, "twist": rover.twist, "odometry": rover.odometry}
    arrays |= dict(zip(_PER_JOINT, rover.joints, strict=False))
    for name, values in (arrays | {name: wheels[name] for name in _PER_WHEEL}).items():
        state[name][: len(values)] = values


def _introduce(rover: Rover, block: np.void) -> None:
    for what, names in (("wheel", rover.wheel_names), ("joint", rover.joint_names)):
        block[f"{what}_count"] = len(names)
        block[f"{what}_names"][: len(names)] = [name.encode()[: NAME_BYTES - 1] for name in names]


def _targets(rover: Rover, command: np.void) -> tuple[dict[str, float], dict[str, float]]:
    """Return the velocities and the positions that a command asks for."""
    mechanism, groups = rover.mechanism, rover.mechanism.groups
    velocities, positions = {}, {}
    if "joints" in (command.dtype.names or ()):
        every = zip(rover.joint_names, command["joints"].tolist(), strict=False)
        positions = {
            name: value
            for name, value in every
            if name in mechanism.motors and name not in groups["wheels"]
        }
    slots = [
        (w, command["wheels"][i], command["steering"][i]) for i, w in enumerate(mechanism.wheels)
    ]
    for wheel, rate, angle in slots:
        if not wheel.caster:
            velocities[wheel.joint] = rate * mechanism.sense(wheel.joint)
        if wheel.steer:
            positions[wheel.steer] = angle * mechanism.sense(wheel.steer)
        elif angle:
            raise InputError(f"{wheel.name} does not steer, so its steering must be 0")
    pairs = {"adjusters": groups["adjusters"], "clutches": mechanism.clutches}
    pairs["mast"] = groups["mast"] if groups["mast"] == ("mast_pan", "mast_tilt") else ()
    for group, joints in pairs.items():
        if command[group].any() and not joints:
            raise InputError(
                f"this rover has no built-in {group}: command its joints under `joints`"
            )
        if group != "clutches":
            for joint, value in zip(joints, command[group].tolist(), strict=False):
                positions[joint] = positions.get(joint) or value
    return velocities, positions


def _obey(rover: Rover, command: np.void, period: float) -> None:
    if command["run"] == RESET:
        rover.reset()
        return
    if command["run"] != STEP:
        raise InputError(f"run must be {STEP}, {RESET} or {STOP}, not {command['run']}")
    velocities, positions = _targets(rover, command)
    rover.command(velocities=velocities, positions=positions)
    for joint, closed in zip(rover.mechanism.clutches, command["clutches"], strict=False):
        rover.set_clutch(joint, bool(closed))
    rover.advance(period)


def serve(rover: Rover, path: Path | str, period: float = 0.2, timeout: float = 60.0) -> None:
    """Advance `rover` one period for each command, until the controller says stop.

    Raises LinkError if the controller dies, or takes longer than `timeout` seconds over a turn.
    """
    if not rover.world.step <= period < math.inf:
        raise InputError(f"period must be at least one step, {rover.world.step:g} s")
    version = 1 if rover.joint_names == JOINTS else 2
    end = create_block(Path(path), version)
    try:
        block = end.map(version)
        block["version"], block["period"] = version, period
        if version > 1:
            _introduce(rover, block)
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
                block["message"] = str(error).encode()[: block.dtype["message"].itemsize - 1]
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
        if not path.is_file() or path.stat().st_size < BLOCKS[1].itemsize:
            return False
        self._end = End(os.open(path, os.O_RDWR), CONTROLLER)
        self._block = self._end.map(1)  # every version starts alike
        if self._block["magic"] != MAGIC or not self._end.peer_lives():
            self._end.close()
            return False
        if (version := int(self._block["version"])) not in BLOCKS:
            self._end.close()
            raise LinkError(f"{path}: has layout {version}, which is newer than this client")
        self._block = self._end.map(version)
        self.wheel_names = WHEELS if version == 1 else self._names("wheel")
        self.joint_names = JOINTS if version == 1 else self._names("joint")
        self._block["attached"] = 1
        return True

    def _names(self, what: str) -> tuple[str, ...]:
        names = self._block[f"{what}_names"][: self._block[f"{what}_count"]]
        return tuple(name.decode(errors="replace") for name in names)

    @property
    def state(self) -> np.void:
        """A copy of the state, indexed by the block's field names, such as `pose` or `slip`."""
        whole = self._block["state"]
        counts = dict.fromkeys(_PER_WHEEL, len(self.wheel_names)) | dict.fromkeys(
            _PER_JOINT, len(self.joint_names)
        )
        values = {
            name: whole[name][: counts[name]] if name in counts else whole[name]
            for name in whole.dtype.names
        }
        fields = [(name, "<f8", np.shape(value)) for name, value in values.items()]
        return cast(np.void, np.array([tuple(values.values())], fields)[0])

    def step(
        self, joints: Mapping[str, float] | None = None, **commands: Sequence[float] | Array
    ) -> np.void:
        """Advance one period, and return the state. Each command holds until it is given again.

        Args:
            joints: Positions by name, for the joints of a user's rover that no group has.
            commands: `wheels` in rad/s forward and `steering` in rad anticlockwise, each with a
                value for every wheel; `clutches`, `adjusters` and `mast`, each with two.
        """
        command = self._block["command"].copy()
        sizes = dict.fromkeys(_GROUPS, 2) | dict.fromkeys(
            ("wheels", "steering"), len(self.wheel_names)
        )
        for name, values in commands.items():
            if np.shape(values) != (sizes.get(name),):
                valid = ", ".join(f"{group} ({size})" for group, size in sizes.items())
                raise InputError(f"wrong command '{name}', or a wrong count; valid: {valid}")
            command[name][: len(values)] = values
        for name, position in (joints or {}).items():
            if name not in self.joint_names or self._block["version"] == 1:
                named = self._block["version"] > 1
                raise unknown_name(
                    "joint", name, self.joint_names if named else ["none: use the groups"]
                )
            command["joints"][self.joint_names.index(name)] = position
        self._block["command"] = command
        return self._exchange(STEP)

    def reset(self) -> np.void:
        """Put the rover back at its start, and clear the commands."""
        self._block["command"] = np.zeros((), self._block.dtype["command"])
        return self._exchange(RESET)

    def _exchange(self, run: int) -> np.void:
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
