"""The lock-step link's shared block, and its token. docs/lockstep.md has the layout.

Each side holds a lock on one byte of the block's file. The kernel drops the lock when its holder
dies, which is how the other side finds out.
"""

import fcntl
import mmap
import os
import struct
import time
from pathlib import Path

import numpy as np

from sim_nodes.core.errors import InputError, LinkError
from sim_nodes.mechanism.importer import MAX_JOINTS
from sim_nodes.mechanism.wheels import MAX_WHEELS

MAGIC = 0x534C4E53
CONTROLLER = 0  # each side's value of the token, and the byte that it locks
DYNAMICS = 1
STEP = 1
RESET = 2
STOP = 3
OK = 0
REJECTED = 1
FAILED = 2
NAME_BYTES = 64
VERSION = 2
PER_WHEEL = ("slip", "sinkage", "load", "torque")
PER_JOINT = ("joint_position", "joint_velocity")


def _doubles(**counts: int) -> list[tuple[str, str, tuple[int]]]:
    return [(name, "<f8", (count,)) for name, count in counts.items()]


_COMMAND = [
    ("run", "<u4"),
    ("reserved", "<u4"),
    ("clutches", "<u4", (2,)),
    *_doubles(wheels=MAX_WHEELS, steering=MAX_WHEELS, adjusters=2, mast=2, joints=MAX_JOINTS),
]
_STATE = [
    ("time", "<f8"),
    ("energy", "<f8"),
    *_doubles(pose=6, twist=6, odometry=3, joint_position=MAX_JOINTS, joint_velocity=MAX_JOINTS),
    *_doubles(slip=MAX_WHEELS, sinkage=MAX_WHEELS, load=MAX_WHEELS, torque=MAX_WHEELS),
]
BLOCK = np.dtype(
    [
        ("magic", "<u4"),
        ("version", "<u4"),
        ("token", "<u4"),
        ("status", "<u4"),
        ("attached", "<u4"),
        ("reserved", "<u4"),
        ("period", "<f8"),
        ("message", "S224"),
        ("command", _COMMAND),
        ("state", _STATE),
        ("wheel_count", "<u4"),
        ("joint_count", "<u4"),
        ("wheel_names", f"S{NAME_BYTES}", (MAX_WHEELS,)),
        ("joint_names", f"S{NAME_BYTES}", (MAX_JOINTS,)),
        ("by_torque", "u1", (MAX_JOINTS,)),
        ("torques", "<f8", (MAX_JOINTS,)),
    ]
)
_FLOCK = struct.Struct("hhqqi4x")
_QUICK_POLL = 2e-5  # s
_SLOW_POLL = 1e-3  # s
_QUICK_FOR = 0.02  # s


class End:
    """One side's hold on the block."""

    def __init__(self, descriptor: int, side: int) -> None:
        self._file = os.fdopen(descriptor, "r+b")
        self._side = side
        try:
            self._lock(fcntl.F_OFD_SETLK, side)
        except OSError:
            self._file.close()
            raise LinkError("the block is in use by another process") from None

    def map(self) -> np.void:
        memory = mmap.mmap(self._file.fileno(), BLOCK.itemsize)
        self.block: np.void = np.frombuffer(memory, BLOCK)[0]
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


def create_block(path: Path) -> End:
    """Make the block's file, or take over one that a killed dynamics left behind."""
    try:
        descriptor = os.open(path, os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, 0o600)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    end = End(descriptor, DYNAMICS)
    if os.pread(descriptor, 4, 0) not in (b"", struct.pack("<I", MAGIC)):
        end.close()
        raise InputError(f"{path}: exists and is not a lock-step block")
    os.pwrite(descriptor, bytes(BLOCK.itemsize), 0)
    return end
