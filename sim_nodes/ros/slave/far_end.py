"""The bilateral loop in a node. Its master side hears of the hand from the bridge."""

import math
import time
from abc import ABC, abstractmethod

import numpy as np
from geometry_msgs.msg import WrenchStamped

from sim_nodes.core.jit import Array
from sim_nodes.haptics.contact.state import TICK
from sim_nodes.master.commands import FRESH
from sim_nodes.master.profile import Ratings
from sim_nodes.ros.common import messages
from sim_nodes.ros.common.node import SimNode
from sim_nodes.ros.common.parameters import SlaveParameters
from sim_nodes.teleop.controllers import Model, Movement
from sim_nodes.teleop.controllers.names import BY_FEEDBACK, with_margin
from sim_nodes.teleop.loop import BilateralLoop
from sim_nodes.teleop.remote import at_tool_scale
from sim_nodes.teleop.slaves.base import Slave

_LONGEST_CATCH_UP = 0.2  # s
_LONGEST_GUESS = 0.02  # s for which the hand is taken to go on as it was last heard
_OVER_TOPICS = Ratings(max_force=10, stiffness=150, damping=2)  # its force is some 30 ms late


class _BridgeModel(Model):
    """Stands for the octree that the hand touches in the bridge, at 1 kHz."""

    def __init__(self) -> None:
        super().__init__()
        self.felt = np.zeros(6)

    def _touch(self, pose: Array, rates: Array) -> Array:
        self.pose = pose
        self.rates = rates
        return self.felt


class FarEnd(ABC):
    """Steps the loop by the node's clock.

    Args:
        node: Whose parameters give the link and the controller.
        slave: The far end.
        force_limit: On it, N.
        margin: By which it may press harder than the hand presses a model, N.
        scales: Metres and newtons of the tool for each of the master.

    Attributes:
        leading: Whether the hand's motion is being sent.
    """

    def __init__(
        self,
        node: SimNode[SlaveParameters],
        slave: Slave,
        force_limit: float,
        margin: float,
        scales: tuple[float, float] = (1.0, 1.0),
    ) -> None:
        self._node = node
        params = node.params
        self._model = _BridgeModel()
        self._time = node.seconds()
        controller = with_margin(params.choice or BY_FEEDBACK[params.feedback], margin)
        ratings = at_tool_scale(_OVER_TOPICS, *scales)
        self.loop = BilateralLoop(
            params, controller, slave, lambda: self._model, ratings, force_limit, self._time
        )
        self._force_scale = scales[1]
        self.leading = False
        self.stopped = False
        self._hand = Movement(slave.pose.copy(), np.zeros(6))
        self._hand_time = self._time
        self._hand_real_time = -math.inf
        self._feedback = node.create_publisher(WrenchStamped, "haptic/external_force", 10)
        node.every(0.5, self._tell)

    @property
    def modelled(self) -> bool:
        """Whether the hand feels the bridge's octree, and not the controller's own force."""
        return bool(self.loop.master.models)

    @property
    def heard(self) -> bool:
        """Of the hand, by its own clock, which runs on when the simulation does not."""
        return time.monotonic() - self._hand_real_time < FRESH

    def _hear(self, hand: Movement) -> None:
        self._hand = hand
        self._hand_time = self._node.seconds()
        self._hand_real_time = time.monotonic()

    def _take_hold(self) -> None:
        self.loop.engage(self._hand.position)
        self.leading = True

    def halt(self) -> None:
        self.loop.halt()
        self.leading = False

    def _advance(self, yaw: float = 0.0) -> bool:
        """Catch up with the clock, and tell whether it has run. `yaw` is of the master's axes."""
        now = self._node.seconds()
        self._time = min(max(self._time, now - _LONGEST_CATCH_UP), now)
        ticks = int((now - self._time) / TICK + 1e-6)
        led = self.leading and self.heard
        pose, rates = self._hand
        for _ in range(ticks):
            self._time += TICK
            ahead = min(max(self._time - self._hand_time, -_LONGEST_GUESS), _LONGEST_GUESS)
            motion = Movement(pose + ahead * rates, rates) if led else None
            efforts = self.loop.tick(self._time, motion)
        if ticks and led and not self.modelled:
            level = complex(*efforts[:2]) * np.exp(-1j * yaw)
            force = np.array([level.real, level.imag, efforts[2]]) / self._force_scale
            self._feedback.publish(messages.wrench(self._node.stamp(), "slave", force))
        return bool(ticks)

    def _tell(self) -> None:
        level, text, values = self._condition()
        values |= {"back_delay": self._node.params.back_delay, **self.loop.link.figures()}
        self._node.diagnose(level, text, values)

    @abstractmethod
    def _condition(self) -> tuple[bytes, str, dict[str, object]]:
        """Return a level, a text and values, by what has arrived."""
