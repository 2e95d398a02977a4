"""Controllers that send positions: with no feedback, and with a damped spring."""

from collections.abc import Sequence

import numpy as np

from sim_nodes.core.jit import Array
from sim_nodes.haptics.contact.state import TICK
from sim_nodes.teleop.controllers.base import SLAVE_DAMPING, SLAVE_STIFFNESS, Controller, Movement

_MARGIN = 0.9  # of the stiffness that is just stable
_OWN_LAG = 4 * TICK  # of sampling, and of the filter on the master's velocity


class NoFeedback(Controller):
    """The arm follows the master, and the hand feels nothing."""

    def reset(self, position: Array) -> None:
        self._target = position

    def master(self, motion: Movement, received: Sequence[Array]) -> tuple[Array, object]:
        return np.zeros(3), motion.position

    def slave(
        self, motion: Movement, force: Array, received: Sequence[Array]
    ) -> tuple[Array, object]:
        self._target = received[-1] if received else self._target
        pull = SLAVE_STIFFNESS * (self._target - motion.position)
        return pull - SLAVE_DAMPING * motion.velocity, motion.position


class Direct(NoFeedback):
    """Each end is drawn to the other's last position, and damped (Nuño et al., 2008).

    It is stable while 4 Bm Bs > T² Km Ks, with T the round trip. The master has all the damping
    that it can render, so its stiffness Km falls as 1 / T².
    """

    def reset(self, position: Array) -> None:
        super().reset(position)
        self._arm = position
        setting = self.setting
        lag = setting.round_trip + _OWN_LAG
        stable = 4 * setting.damping * SLAVE_DAMPING / (lag**2 * SLAVE_STIFFNESS)
        self._stiffness = min(_MARGIN * stable, setting.stiffness, SLAVE_STIFFNESS)

    def master(self, motion: Movement, received: Sequence[Array]) -> tuple[Array, object]:
        self._arm = received[-1] if received else self._arm
        pull = self._stiffness * (self._arm - motion.position)
        return pull - self.setting.damping * motion.velocity, motion.position
