"""What the node and its servo process share. Nothing has a name, so nothing can be left behind."""

import ctypes
import mmap
import os
import pickle
import socket
from typing import Any, NamedTuple

import numpy as np

from sim_nodes.core.config import Triple
from sim_nodes.core.jit import Record
from sim_nodes.haptics.contact.state import World
from sim_nodes.haptics.geometry.tool import Polyhedra
from sim_nodes.master.profile import Profile
from sim_nodes.master.simulated import Hand, Script

SHOWN_CONTACTS = 8
LATENESS_BINS = 20_000  # of a microsecond each
_CLOSE_ON_EXEC = 1  # MFD_CLOEXEC
_VECTOR = ("f8", (3,))
_ALIGNMENT = 64

ORDERS = np.dtype(
    [
        ("heartbeat", "f8"),  # times are of the monotonic clock
        ("stopped", "f8"),
        ("stopped_until", "f8"),
        ("driving", "f8"),
        ("button_until", "f8"),
        ("hand_given", "f8"),
        ("hand", *_VECTOR),
        ("hand_turn", "f8", (4,)),
        ("outside_force", *_VECTOR),
        ("outside_until", "f8"),
        ("drag", "f8"),  # 0 to 1
        ("drag_until", "f8"),
        ("wall", "f8", (4,)),  # rise, mass, damping, stiffness; all zero until estimated
    ]
)
REPORT = np.dtype(
    [
        ("time", "f8"),
        ("ticks", "i8"),
        ("missed", "i8"),
        ("readings", "i8"),  # ticks that brought a new position
        ("link_errors", "i8"),
        ("latency", "f8"),  # s, for which the coupling is softened
        ("state", "i8"),
        ("button", "i8"),
        ("scenes", "i8"),
        ("contacts", "i8"),
        ("handle", *_VECTOR),  # in the master's workspace
        ("position", *_VECTOR),  # of the master, in the scene
        ("turn", "f8", (4,)),
        ("tool", *_VECTOR),
        ("tool_turn", "f8", (4,)),
        ("tool_velocity", *_VECTOR),
        ("force", *_VECTOR),  # as sent
        ("sent_torque", *_VECTOR),
        ("contact_force", *_VECTOR),
        ("torque", *_VECTOR),
        ("contact_points", "f8", (SHOWN_CONTACTS, 3)),
        ("shifts", "f8", (64, 3)),  # of the first objects
        ("problem", "S256"),
    ]
)
BOARD = np.dtype(
    [
        ("orders", ORDERS),
        ("edition", "i8"),
        ("report", REPORT),
        ("lateness", "i8", (LATENESS_BINS,)),
    ]
)
"""`edition` is odd while the report is being written."""


class Stage(NamedTuple):
    """A scene, and how the master's workspace lies in it."""

    world: World
    origin: Triple = (0.0, 0.0, 0.0)
    scale: float = 1.0
    yaw: float = 0.0  # of the master's axes in the scene, rad


class Setup(NamedTuple):
    profile: Profile
    port: str  # empty for the simulated master
    tool: Polyhedra
    hand: Hand
    script: Script | None = None
    namespace: str = "/"
    tick_log: str = ""


def memory_file() -> int:
    """Open a file that is only in memory. Conda's Pythons are built without `os.memfd_create`."""
    descriptor: int = ctypes.CDLL(None, use_errno=True).memfd_create(b"sim_nodes", _CLOSE_ON_EXEC)
    if descriptor < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return descriptor


def map_board(descriptor: int) -> Record:
    return np.frombuffer(mmap.mmap(descriptor, BOARD.itemsize), BOARD)[0]


def send(channel: socket.socket, item: object) -> int:
    """Pass an object whose arrays the other side maps and never copies. Return their file."""
    buffers: list[pickle.PickleBuffer] = []
    outline = pickle.dumps(item, 5, buffer_callback=buffers.append)
    descriptor = memory_file()
    spans = []
    end = 0
    for view in (memoryview(outline), *(buffer.raw() for buffer in buffers)):
        os.pwrite(descriptor, view, end)
        spans.append((end, end + len(view)))
        end += -(-len(view) // _ALIGNMENT) * _ALIGNMENT
    socket.send_fds(channel, [pickle.dumps(spans)], [descriptor])
    return descriptor


def receive(channel: socket.socket) -> Any:
    """Return what `send` passed. Raises EOFError once the other side has gone."""
    try:
        message, descriptors, _, _ = socket.recv_fds(channel, 65536, 1)
    except ConnectionError:
        raise EOFError from None
    if not message:
        raise EOFError
    memory = memoryview(mmap.mmap(descriptors[0], 0))
    os.close(descriptors[0])
    outline, *buffers = (memory[start:end] for start, end in pickle.loads(message))
    return pickle.loads(outline, buffers=buffers)
