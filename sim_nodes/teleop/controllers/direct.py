"""Controllers that send positions: with no feedback, with the measured force, and with a spring."""

import math
from collections.abc import Sequence

import numpy as np

from sim_nodes.core.config import number
from sim_nodes.core.jit import Array
from sim_nodes.haptics.contact.state import TICK
from sim_nodes.teleop.controllers.base import Controller, Movement

_OWN_LAG = 4 * TICK  # of sampling, and of the filter on the master's velocity


class NoFeedback(Controller):
    """The arm follows the master, and the hand feels nothing."""

    AXES = 6

    class Parameters(Controller.Parameters):
        stiffness: float | None = number(None, 10, 4e5, "of the arm's servo, N/m; else its own")

    def reset(self, position: Array) -> None:
        self._target = position
        self._stiffness, self._damping = self.setting.servo_gains(self.setting.parameters.stiffness)

    def master(self, motion: Movement, received: Sequence[Array]) -> tuple[Array, object]:
        return np.zeros(6), motion.position

    def slave(
        self, motion: Movement, force: Array, received: Sequence[Array]
    ) -> tuple[Array, object]:
        self._target = received[-1] if received else self._target
        pull = self._stiffness * (self._target - motion.position)
        return pull - self._damping * motion.velocity, force


class ForceFeedback(NoFeedback):
    """The hand feels the arm's measured force, a round trip late. It is unstable with delay."""

    class Parameters(NoFeedback.Parameters):
        gain: float = number(1.0, 0, 10, "on the force that comes back")

    def reset(self, position: Array) -> None:
        super().reset(position)
        self._force = np.zeros(6)

    def master(self, motion: Movement, received: Sequence[Array]) -> tuple[Array, object]:
        self._force = received[-1] if received else self._force
        return self.setting.parameters.gain * self._force, motion.position


class Direct(Controller):
    """Each end is drawn to the other's last position, and damped (Nuño et al., 2008).

    It is stable while 4 Bm Bs > T² Km Ks, with T the round trip. The master has all the damping Bm
    that it can render. The stiffnesses Km and Ks are of one order, and both fall as 1 / T.
    """

    AXES = 6

    class Parameters(Controller.Parameters):
        ratio: float = number(3.0, 0.1, 10, "Ks / Km")
        slave_damping: float = number(126.0, 1, 1500, "Bs, N s/m")
        margin: float = number(0.9, 0.01, 2, "Km Ks, as a share of what is just stable")

    def reset(self, position: Array) -> None:
        setting = self.setting
        own = setting.parameters
        self._other = position
        product = 4 * own.margin * setting.damping * own.slave_damping
        master = math.sqrt(product / own.ratio) / (setting.round_trip + _OWN_LAG)
        self._master_stiffness = min(master, setting.stiffness) * setting.metric
        self._slave_stiffness = min(master * own.ratio, setting.slave_stiffness) * setting.metric

    def _pull(
        self, motion: Movement, received: Sequence[Array], stiffness: Array, damping: float
    ) -> tuple[Array, object]:
        self._other = received[-1] if received else self._other
        drag = damping * self.setting.metric * motion.velocity
        return stiffness * (self._other - motion.position) - drag, motion.position

    def master(self, motion: Movement, received: Sequence[Array]) -> tuple[Array, object]:
        return self._pull(motion, received, self._master_stiffness, self.setting.damping)

    def slave(
        self, motion: Movement, force: Array, received: Sequence[Array]
    ) -> tuple[Array, object]:
        damping = self.setting.parameters.slave_damping
        return self._pull(motion, received, self._slave_stiffness, damping)
