"""What the node and its servo process share. Nothing has a name, so nothing can be left behind."""

import ctypes
import mmap
import os
import pickle
import socket
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Annotated, Any, NamedTuple

import numpy as np

from sim_nodes.core.config import Triple
from sim_nodes.core.jit import Array
from sim_nodes.core.records import Quartet, Record, Triplet
from sim_nodes.core.vec import IDENTITY
from sim_nodes.haptics.contact.state import PackedScene
from sim_nodes.haptics.geometry.tool import Polyhedra
from sim_nodes.master.profile import Profile, Ratings
from sim_nodes.master.simulated import Hand, Script

SHOWN_CONTACTS = 8
LATENESS_BINS = 20_000  # of a microsecond each
_CLOSE_ON_EXEC = 1  # MFD_CLOEXEC
_ALIGNMENT = 64


class ServoCommands(Record):
    """What the node asks of the servo. Times are of the monotonic clock."""

    heartbeat: float
    stopped: bool
    stopped_until: float
    driving: bool
    button_until: float
    hand_given: bool
    hand: Triplet
    hand_turn: Quartet
    outside_force: Triplet
    outside_until: float
    drag: float  # 0 to 1
    drag_until: float
    wall: Quartet  # rise, mass, damping, stiffness; all zero until estimated
    # For a `Remote`:
    grip: bool
    paused: bool
    resets: int
    delay_given: bool
    delay: float  # s


class FarView(Record):
    """What has arrived of a `Remote`. Poses are a position and a quaternion."""

    led_tool: Annotated[Array, 7]  # as the operator leads it, with no delay
    arm: Annotated[Array, 16, 3]  # its base and joints
    arm_count: int
    bodies: Annotated[Array, 8, 7]
    opening: float  # of its gripper, m
    at_limit: int  # a joint's index, or −1
    progress: int
    engaged: bool
    seconds: float  # since the master's first move
    delay: float  # one way, as the link has it now, s


class ServoReport(Record):
    time: float
    ticks: int
    missed: int
    readings: int  # ticks that brought a new position
    link_errors: int
    log_errno: int  # why the tick log has ended, or 0
    latency: float  # s, for which the coupling is softened
    state: int
    button: bool
    scenes: int
    contacts: int
    handle: Triplet  # in the master's workspace
    position: Triplet  # of the master, in the scene
    turn: Quartet
    tool: Triplet
    tool_turn: Quartet
    tool_velocity: Triplet
    force: Triplet  # as sent
    sent_torque: Triplet
    contact_force: Triplet
    torque: Triplet
    contact_points: Annotated[Array, SHOWN_CONTACTS, 3]
    shifts: Annotated[Array, 64, 3]  # of the first objects
    far: FarView
    problem: Annotated[bytes, "S256"]


class Board(Record):
    """The shared memory."""

    commands: ServoCommands
    edition: int  # odd while the report is being written
    report: ServoReport
    busy_since: float  # when a `Remote`'s present tick began, or 0 between them
    lateness: Annotated[Array, "i8", LATENESS_BINS]


class Stage(NamedTuple):
    """A scene, and how the master's workspace lies in it."""

    world: PackedScene
    origin: Triple = (0.0, 0.0, 0.0)
    scale: float = 1.0
    yaw: float = 0.0  # of the master's axes in the scene, rad


class Handle(NamedTuple):
    """The master's motion, in the scene's axes."""

    position: Array
    velocity: Array
    turn: Array  # as a quaternion
    spin: Array


class RemoteState(NamedTuple):
    """Both ends at one tick, for a log. No screen may show the far end's part."""

    cursor: Array  # where the master is, in the task's frame
    tool: Array  # the true position of the tool's origin, m
    tool_turn: Array
    force: Array  # on it, N
    progress: int = 0  # of its task
    seen_progress: int = 0  # the same, as far as it has arrived


class Remote(ABC):
    """A far end that the servo steps in place of its scene, at the servo's own rate."""

    @property
    @abstractmethod
    def engaged(self) -> bool:
        """Whether the master has hold of it."""

    @abstractmethod
    def tick(self, hand: Handle, led: bool, latency: float) -> Array:
        """Take the master's motion, and return the wrench for it. Unless `led`, stand still."""

    def obey(self, commands: ServoCommands) -> None:  # noqa: B027
        """Take the operator's grip, and any pause, reset or new delay."""

    def state(self) -> RemoteState:
        """Return both ends' true state, for the tick log."""
        return RemoteState(np.zeros(3), np.zeros(3), np.array(IDENTITY), np.zeros(3))

    def report(self, out: ServoReport) -> None:  # noqa: B027
        """Write what the operator may see."""


class Setup(NamedTuple):
    profile: Profile
    port: str | None  # None for the simulated master; a ROS device's namespace
    tool: Polyhedra
    hand: Hand
    script: Script | None = None
    tick_log: str = ""
    remote: Callable[[Ratings], Remote] | None = None


def memory_file() -> int:
    """Open a file that is only in memory. Conda's Pythons are built without `os.memfd_create`."""
    descriptor: int = ctypes.CDLL(None, use_errno=True).memfd_create(b"sim_nodes", _CLOSE_ON_EXEC)
    if descriptor < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return descriptor


def map_board(descriptor: int) -> Board:
    return np.frombuffer(mmap.mmap(descriptor, Board.layout.itemsize), Board.layout)[0]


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
