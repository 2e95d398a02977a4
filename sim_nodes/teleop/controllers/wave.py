"""Wave variables, with matched impedances and wave integrals (Niemeyer and Slotine, 1991, 2004)."""

from collections.abc import Sequence

import numpy as np

from sim_nodes.core.config import number
from sim_nodes.core.jit import Array
from sim_nodes.haptics.contact.state import TICK
from sim_nodes.teleop.controllers.base import Controller, Movement


class _Port:
    """Sends the integrals of a wave and of its square, and rebuilds a wave from those that come.

    A lost message then loses neither position nor energy. What it gives out never has more energy
    than has come in, however the delay varies.
    """

    def __init__(self, smoothing: float) -> None:
        self._smoothing = max(smoothing, TICK)
        self._sent = np.zeros((2, 6))
        self._come = np.zeros((2, 6))
        self._given = np.zeros((2, 6))

    def take(self, received: Sequence[Array]) -> Array:
        self._come = received[-1] if received else self._come
        way, energy = self._come - self._given
        # At this rate or less, the energy that is left lasts for all the way that is left.
        most = np.maximum(energy, 0.0) / (abs(way) + 1e-30)
        wave = np.copysign(np.minimum(abs(way) / self._smoothing, most), way)
        self._given += (wave * TICK, wave * wave * TICK)
        return wave

    def give(self, wave: Array) -> Array:
        self._sent += (wave * TICK, wave * wave * TICK)
        return self._sent


class Wave(Controller):
    """The link carries u = (b v + f) / √(2b) outward, and w = (b v − f) / √(2b) back.

    Its power is (u² − w²) / 2, so no delay can add any. A damper of b at each end matches the wave
    impedance, so that waves are not reflected. The master renders both b and its damper.
    """

    AXES = 6

    class Parameters(Controller.Parameters):
        impedance: float | None = number(
            None, 0.01, 1e4, "b, N s/m; else as much as the master's damping allows"
        )
        matching: float = number(1.0, 0, 2, "each end's damper, as a share of b")
        smoothing: float = number(0.02, 0, 1, "time of the waves' filter, over the round trip")
        stiffness: float | None = number(None, 10, 4e5, "of the arm's servo, N/m; else its own")

    def reset(self, position: Array) -> None:
        setting = self.setting
        own = setting.parameters
        impedance = own.impedance or max(setting.damping / (1 + own.matching), 1e-3)
        self._impedance = impedance * setting.metric
        self._load = (1 + own.matching) * self._impedance
        self._root = np.sqrt(2 * self._impedance)
        self._port = _Port(own.smoothing * setting.round_trip)
        self._stiffness, self._damping = setting.servo_gains(own.stiffness)
        self._target = position

    def master(self, motion: Movement, received: Sequence[Array]) -> tuple[Array, object]:
        wave = self._port.take(received)
        on_hand = self._root * wave - self._load * motion.velocity
        return on_hand, self._port.give(self._root * motion.velocity - wave)

    def slave(
        self, motion: Movement, force: Array, received: Sequence[Array]
    ) -> tuple[Array, object]:
        """The target's velocity and the servo's force are solved for together."""
        wave = self._port.take(received)
        known = self._stiffness * (self._target - motion.position) - self._damping * motion.velocity
        velocity = (self._root * wave - known) / (self._load + self._damping)
        self._target = self._target + velocity * TICK
        return known + self._damping * velocity, self._port.give(self._root * velocity - wave)
