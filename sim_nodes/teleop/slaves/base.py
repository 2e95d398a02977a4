"""What every slave is to a controller: a free mass with a force sensor."""

from abc import ABC, abstractmethod
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from sim_nodes.core.jit import Array
from sim_nodes.haptics.contact.state import TICK
from sim_nodes.teleop.poses import METRIC, six

SLAVE_MASS = 2.0  # kg
SLAVE_STIFFNESS = 2000.0  # N/m


class Progress(IntEnum):
    """Of a task, by the far end's true state."""

    WORKING = 0
    DONE = 1
    BROKEN = 2  # it has been pressed too hard


class Telemetry(NamedTuple):
    """What the far end tells the operator's screen and model. Poses have six coordinates."""

    tool: Array
    force: Array  # on the tool, N
    arm: Array | None = None  # the places of its base and joints, m
    bodies: Array | None = None  # each loose body's position and quaternion, as if tracked by sight
    opening: float = 0.0  # of a gripper, m
    held: int = -1  # the index of the body in it
    at_limit: int = -1  # the index of a joint whose limit stops the arm
    wall: tuple[float, ...] | None = None  # as the slave estimates it
    cloud: Array | None = None  # a depth camera's points, m
    base: tuple[float, ...] | None = None  # a rover's x, y, yaw and speed
    progress: int = Progress.WORKING


class Slave(ABC):
    """It moves as m a = f + fe, under a controller's efforts f and the contacts' fe.

    An arm does so by admittance control. Its arrays are changed in place.

    Attributes:
        pose: Of the wrist, in six coordinates. `rates` and `sensed` go with it.
        tool: The true pose of the tool, which may yield against the wrist.
        force: The true force on the tool, N.
        servo_stiffness: That suits it for following a target, N/m.
        joints: The names of its arm's joints.
        at_limit: The index of one whose limit is stopping it, or −1.
    """

    servo_stiffness = SLAVE_STIFFNESS
    joints: tuple[str, ...] = ()
    at_limit = -1

    def __init__(self, start: Array, mass: float = SLAVE_MASS) -> None:
        self.mass = mass
        self.pose = six(np.array(start, float))
        self.rates = np.zeros(6)
        self.sensed = np.zeros(6)
        self.tool = self.pose.copy()
        self.force = np.zeros(3)
        self._gives = TICK / (mass * METRIC)

    def _admit(self, efforts: Array | None) -> None:
        """Move the wrist as the free mass would or, without efforts, hold it."""
        self.rates[:] = (
            0.0 if efforts is None else self.rates + (efforts + self.sensed) * self._gives
        )
        self.pose += self.rates * TICK

    @abstractmethod
    def step(self, efforts: Array | None, grip: bool) -> None:
        """Take one tick. Without efforts, it holds still. `grip` closes any gripper."""

    @abstractmethod
    def telemetry(self) -> Telemetry:
        """Return its state, which the link copies."""
