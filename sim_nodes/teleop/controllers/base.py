"""The base class of every bilateral controller, ours and users'."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, ClassVar, NamedTuple

from sim_nodes.core.config import Config
from sim_nodes.core.jit import Array
from sim_nodes.teleop.models.octree import Model
from sim_nodes.teleop.poses import METRIC
from sim_nodes.teleop.slaves.base import SLAVE_MASS, SLAVE_STIFFNESS


class Movement(NamedTuple):
    """Of the master or of the arm, in the task's frame, which has z up.

    Attributes:
        position: m. With six axes, a rotation vector follows, rad.
        velocity: The rates of those, m/s and rad/s.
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
        model: Makes a `Model` of the tool and the solids, as they are believed to be.
        parameters: The controller's own, as its `Parameters` class holds them.
        max_force: The most that the master gives, N.
        slave_mass: As which the arm moves, kg.
        slave_stiffness: That suits the arm for following a target, N/m.
        metric: Six factors, by which a gain in N/m or N s/m becomes one for each axis.
    """

    round_trip: float
    stiffness: float
    damping: float
    force_limit: float
    model: Callable[[], Model]
    parameters: Any = None
    max_force: float = math.inf
    slave_mass: float = SLAVE_MASS
    slave_stiffness: float = SLAVE_STIFFNESS
    metric: Array = METRIC

    def servo_gains(self, stiffness: float | None = None) -> tuple[Array, Array]:
        """Return a stiffness for each axis of the arm, and the damping that is critical for it.

        Args:
            stiffness: N/m; else `slave_stiffness`.
        """
        stiffness = stiffness or self.slave_stiffness
        return stiffness * self.metric, 2 * math.sqrt(self.slave_mass * stiffness) * self.metric


class Controller(ABC):
    """Joins a master to an arm. Subclass it, and name it as `controller: package.module:Class`.

    Each end has an instance of its own. Each millisecond, `master` is called on one and `slave` on
    the other, and they learn of each other only through copies of their messages. The arm behaves
    as a free mass m: m a = f + fe, with f the slave side's force and fe the contact's, N. The
    master side's force is divided by `force_scale`, and passes the safety layer. If either side
    raises, or returns what is not finite, the run ends with no force.

    With `AXES = 3`, it works on positions and forces, and the master's orientation is passed on to
    the arm for it. With `AXES = 6`, each of those has a rotation vector or a torque after it. A
    nested class `Parameters(Controller.Parameters)` declares its own keys, as annotated fields.

    Args:
        setting: What the link and the master can do. It is kept as `self.setting`.
    """

    AXES: ClassVar[int] = 3

    class Parameters(Config):
        """It has none."""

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
