"""Wave variables (Niemeyer and Slotine, 1991)."""

from collections import deque
from collections.abc import Sequence

import numpy as np

from sim_nodes.core.jit import Array
from sim_nodes.haptics.contact.state import TICK
from sim_nodes.teleop.controllers.base import SLAVE_DAMPING, SLAVE_STIFFNESS, Controller, Movement


class _Inlet:
    """Gives each wave once, one a tick, and none in a gap. So jitter and loss make no energy."""

    def __init__(self, smoothing: float) -> None:
        self._waiting: deque[Array] = deque()
        self._share = TICK / (TICK + smoothing)
        self._wave = np.zeros(3)

    def take(self, received: Sequence[Array]) -> Array:
        self._waiting.extend(received)
        newest = self._waiting.popleft() if self._waiting else 0.0
        self._wave = self._wave + self._share * (newest - self._wave)
        return self._wave


class Wave(Controller):
    """The link carries u = (b v + f) / √(2b) outward, and w = (b v − f) / √(2b) back.

    Its power is (u² − w²) / 2, so no delay can add any. The wave impedance b is the master's
    greatest damping. A low-pass filter, as slow as a tenth of the round trip, calms reflections.
    """

    def reset(self, position: Array) -> None:
        self._impedance = max(self.setting.damping, 1e-3)
        self._root = (2 * self._impedance) ** 0.5
        self._at_master = _Inlet(self.setting.round_trip / 10)
        self._at_slave = _Inlet(0.0)
        self._target = position

    def master(self, motion: Movement, received: Sequence[Array]) -> tuple[Array, object]:
        wave = self._at_master.take(received)
        on_hand = self._root * wave - self._impedance * motion.velocity
        return on_hand, self._root * motion.velocity - wave

    def slave(
        self, motion: Movement, force: Array, received: Sequence[Array]
    ) -> tuple[Array, object]:
        """The target's velocity and the servo's force are solved for together."""
        wave = self._at_slave.take(received)
        known = SLAVE_STIFFNESS * (self._target - motion.position) - SLAVE_DAMPING * motion.velocity
        velocity = (self._root * wave - known) / (self._impedance + SLAVE_DAMPING)
        self._target = self._target + velocity * TICK
        return known + SLAVE_DAMPING * velocity, self._root * velocity - wave
