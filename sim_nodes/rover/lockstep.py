"""Lock-step co-simulation through a shared block with a token. docs/lockstep.md has the layout.

Each side holds a lock on one byte of the block's file. The kernel drops the lock when its holder
dies, which is how the other side finds out.
"""

import fcntl
import math
import mmap
import os
import struct
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Self

import numpy as np

from sim_nodes.errors import InputError, LinkError, SimulationError
from sim_nodes.jit import Record
from sim_nodes.rover.description import CLUTCHES, JOINT_GROUPS, JOINTS
from sim_nodes.rover.rover import Rover

MAGIC, VERSION = 0x534C4E53, 1
CONTROLLER, DYNAMICS = 0, 1  # who holds the token, and which byte each locks
STEP, RESET, STOP = 1, 2, 3
OK, REJECTED, FAILED = 0, 1, 2
COMMAND = np.dtype(
    [("run", "<u4"), ("reserved", "<u4"), ("clutches", "<u4", (2,))]
    + [(group, "<f8", (len(joints),)) for group, joints in JOINT_GROUPS.items()]
)
STATE = np.dtype(
    [("time", "<f8"), ("energy", "<f8")]
    + [("pose", "<f8", (6,)), ("twist", "<f8", (6,)), ("odometry", "<f8", (3,))]
    + [(name, "<f8", (len(JOINTS),)) for name in ("joint_position", "joint_velocity")]
    + [(name, "<f8", (6,)) for name in ("slip", "sinkage", "load", "torque")]
)
BLOCK = np.dtype(
    [(name, "<u4") for name in ("magic", "version", "token", "status", "attached", "reserved")]
    + [("period", "<f8"), ("message", "S224"), ("command", COMMAND), ("state", STATE)]
)
_FLOCK = struct.Struct("hhqqi4x")
_QUICK_POLL, _SLOW_POLL, _QUICK_FOR = 2e-5, 1e-3, 0.02  # s


class _End:
    """One side's hold on the block."""

    def __init__(self, descriptor: int, side: int) -> None:
        self._file = os.fdopen(descriptor, "r+b")
        self._side = side
        try:
            self._lock(fcntl.F_OFD_SETLK, side)
        except OSError:
            self._file.close()
            raise LinkError("the block is in use by another process") from None

    def map(self) -> Record:
        self.block: Record = np.frombuffer(mmap.mmap(self._file.fileno(), BLOCK.itemsize), BLOCK)[0]
        return self.block

    def _lock(self, action: int, byte: int) -> int:
        request = _FLOCK.pack(fcntl.F_WRLCK, os.SEEK_SET, byte, 1, 0)
        return int(_FLOCK.unpack(fcntl.fcntl(self._file, action, request))[0])

    def peer_lives(self) -> bool:
        return self._lock(fcntl.F_OFD_GETLK, 1 - self._side) != fcntl.F_UNLCK

    def pass_token(self) -> None:
        self.peer_lives()  # a system call orders the writes before it on any processor
        self.block["token"] = 1 - self._side

    def await_token(self, timeout: float) -> None:
        peer = ("dynamics", "controller")[self._side]
        start = time.monotonic()
        while True:
            attached = self.block["attached"]
            lives = self.peer_lives()
            if self.block["token"] == self._side:
                return
            if attached and not lives:
                raise LinkError(f"the {peer} has gone")
            if (waited := time.monotonic() - start) > timeout:
                raise LinkError(f"the {peer} did not answer within {timeout:g} s")
            time.sleep(_QUICK_POLL if waited < _QUICK_FOR else _SLOW_POLL)

    def close(self) -> None:
        if not self._file.closed:
            fcntl.fcntl(self._file, fcntl.F_OFD_SETLK, _FLOCK.pack(fcntl.F_UNLCK, 0, 0, 0, 0))
            self._file.close()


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


def _create(path: Path) -> _End:
    """Make the block's file, or take over one that a killed dynamics left behind."""
    try:
        descriptor = os.open(path, os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, 0o600)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    end = _End(descriptor, DYNAMICS)
    if os.pread(descriptor, 4, 0) not in (b"", struct.pack("<I", MAGIC)):
        end.close()
        raise InputError(f"{path}: exists and is not a lock-step block")
    os.pwrite(descriptor, bytes(BLOCK.itemsize), 0)
    return end


def serve(rover: Rover, path: Path | str, period: float = 0.2, timeout: float = 60.0) -> None:
    """Advance `rover` one period for each command, until the controller says stop.

    Raises LinkError if the controller dies, or takes longer than `timeout` seconds over a turn.
    """
    if not rover.plant.step <= period < math.inf:
        raise InputError(f"period must be at least one step, {rover.plant.step:g} s")
    end = _create(Path(path))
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
        self._end = _End(os.open(path, os.O_RDWR), CONTROLLER)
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
