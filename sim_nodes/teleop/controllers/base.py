"""The base class of every bilateral controller, ours and users'."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from sim_nodes.core.jit import Array
from sim_nodes.teleop.workcell.workpiece import Workpiece

SLAVE_MASS = 2.0  # kg
SLAVE_STIFFNESS = 2000.0  # N/m
SLAVE_DAMPING = 2 * (SLAVE_MASS * SLAVE_STIFFNESS) ** 0.5  # N s/m, which is critical


class Movement(NamedTuple):
    """Of the master or of the arm, in the task's frame, which has z up.

    Attributes:
        position: m.
        velocity: m/s.
    """

    position: Array
    velocity: Array


class Setting(NamedTuple):
    """What a controller may know beforehand. Forces are at the tool's scale.

    Attributes:
        round_trip: The link's longest, s.
        stiffness: The most that the master renders stably, N/m.
        damping: The same, N s/m.
        force_limit: To which the force on the arm is cut, whatever the controller, N.
        model: Makes a simulation of the tool and the solids, as they are believed to be.
    """

    round_trip: float
    stiffness: float
    damping: float
    force_limit: float
    model: Callable[[], Workpiece]


class Controller(ABC):
    """Joins a master to an arm. Subclass it, and name it as `controller: package.module:Class`.

    Both sides are called each millisecond, and must learn of each other only through their
    messages. The arm behaves as a free mass m of 2 kg: m a = f + fe, with f the slave side's force
    and fe the contact's, N. The master side's force is divided by `force_scale`, and passes the
    safety layer. If either side raises, or returns what is not finite, the run ends with no force.

    Args:
        setting: What the link and the master can do. It is kept as `self.setting`.
    """

    def __init__(self, setting: Setting) -> None:
        self.setting = setting

    @abstractmethod
    def reset(self, position: Array) -> None:
        """Begin with both ends at rest, and the link empty. A stop calls it again.

        Args:
            position: Of both ends, m.
        """

    @abstractmethod
    def master(self, motion: Movement, received: Sequence[Any]) -> tuple[Array, object]:
        """Return the force on the hand, N, and a message for the slave side, or None.

        Args:
            motion: Of the master.
            received: The slave side's messages that have arrived since the last call, in order.
        """

    @abstractmethod
    def slave(
        self, motion: Movement, force: Array, received: Sequence[Any]
    ) -> tuple[Array, object]:
        """Return the force on the arm, N, and a message for the master side, or None.

        Args:
            motion: Of the arm's wrist.
            force: Of the contact on the tool, as the wrist's sensor reads it, N.
            received: The master side's messages that have arrived since the last call, in order.
        """
