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
CONTROLLER, DYNAMICS = 0, 1  # who holds the token, and which byte each locks
STEP, RESET, STOP = 1, 2, 3
OK, REJECTED, FAILED = 0, 1, 2
NAME_BYTES = 64


def _layout(wheels: int, joints: int, named: bool) -> np.dtype[np.void]:
    sizes = {"wheels": wheels, "steering": wheels, "adjusters": 2, "mast": 2} | (
        {"joints": joints} if named else {}
    )
    command = [("run", "<u4"), ("reserved", "<u4"), ("clutches", "<u4", (2,))]
    state = {
        "pose": 6,
        "twist": 6,
        "odometry": 3,
        "joint_position": joints,
        "joint_velocity": joints,
    }
    state |= dict.fromkeys(("slip", "sinkage", "load", "torque"), wheels)
    names = [("wheel_count", "<u4"), ("joint_count", "<u4")]
    names += [
        (f"{what}_names", f"({count},)S{NAME_BYTES}")
        for what, count in (("wheel", wheels), ("joint", joints))
    ]
    return np.dtype(
        [
            *(
                (name, "<u4")
                for name in ("magic", "version", "token", "status", "attached", "reserved")
            ),
            ("period", "<f8"),
            ("message", "S224"),
            ("command", [*command, *((name, "<f8", (size,)) for name, size in sizes.items())]),
            (
                "state",
                [
                    ("time", "<f8"),
                    ("energy", "<f8"),
                    *((name, "<f8", (size,)) for name, size in state.items()),
                ],
            ),
            *(names if named else []),
        ]
    )


BLOCKS = {1: _layout(6, 22, False), 2: _layout(MAX_WHEELS, MAX_JOINTS, True)}
"""By version. The first is for a rover with the default one's joints, and the second for any."""
_FLOCK = struct.Struct("hhqqi4x")
_QUICK_POLL, _SLOW_POLL, _QUICK_FOR = 2e-5, 1e-3, 0.02  # s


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

    def map(self, version: int) -> np.void:
        layout = BLOCKS[version]
        self.block: np.void = np.frombuffer(
            mmap.mmap(self._file.fileno(), layout.itemsize), layout
        )[0]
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


def create_block(path: Path, version: int) -> End:
    """Make the block's file, or take over one that a killed dynamics left behind."""
    try:
        descriptor = os.open(path, os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, 0o600)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    end = End(descriptor, DYNAMICS)
    if os.pread(descriptor, 4, 0) not in (b"", struct.pack("<I", MAGIC)):
        end.close()
        raise InputError(f"{path}: exists and is not a lock-step block")
    os.pwrite(descriptor, bytes(BLOCKS[version].itemsize), 0)
    return end
