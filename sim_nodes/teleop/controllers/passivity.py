"""Time-domain passivity (Ryu, Artigas and Preusche, 2010)."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sim_nodes.core.jit import Array
from sim_nodes.haptics.contact.state import TICK
from sim_nodes.teleop.controllers.base import SLAVE_DAMPING, SLAVE_STIFFNESS, Controller, Movement

_CATCH_UP = 0.05  # s in which the target makes up its drift, if there is energy for that
_UNFORESEEN = 1e-4  # m that the hand may move in a tick, beyond what its velocity says
_SMOOTHING = 0.02  # s, of the force that is sent back


class _Message(NamedTuple):
    value: Array  # the master's position, or the servo's force
    energy: Array  # all that has gone in at that end, on each axis, J


class Passivity(Controller):
    """Position goes out and force comes back. Neither end gives out more than the other took in.

    Each message carries the total so far, so a lost one costs no energy. The master cuts its force
    to what it can pay for, and the slave holds back its target. The drift that this leaves is made
    up when there is energy for it (Chawda and O'Malley, 2015).
    """

    def reset(self, position: Array) -> None:
        self._from_slave = _Message(np.zeros(3), np.zeros(3))
        self._last = position
        self._felt = np.zeros(3)
        self._master_in = np.zeros(3)
        self._tank = np.zeros(3)
        self._from_master = _Message(position, np.zeros(3))
        self._target = position
        self._sent_force = np.zeros(3)
        self._slave_in = np.zeros(3)
        self._slave_out = np.zeros(3)

    def master(self, motion: Movement, received: Sequence[_Message]) -> tuple[Array, object]:
        """Its force is paid for from a tank, whichever way the hand then turns out to move."""
        if received:
            self._tank = self._tank + received[-1].energy - self._from_slave.energy
            self._from_slave = received[-1]
        taken = -self._felt * (motion.position - self._last)
        self._last = motion.position
        self._tank = self._tank + taken
        wanted = -self._from_slave.value
        way = abs(motion.velocity) * TICK + _UNFORESEEN
        reserve = 2 * abs(wanted) * way
        passed_on = np.minimum(taken, self._tank - reserve).clip(0)
        self._tank = self._tank - passed_on
        self._master_in = self._master_in + passed_on
        most = self._tank.clip(0) / way
        self._felt = wanted.clip(-most, most) - self.setting.damping * motion.velocity
        return self._felt, _Message(motion.position, self._master_in)

    def slave(
        self, motion: Movement, force: Array, received: Sequence[_Message]
    ) -> tuple[Array, object]:
        self._from_master = received[-1] if received else self._from_master
        known = SLAVE_STIFFNESS * (self._target - motion.position) - SLAVE_DAMPING * motion.velocity
        # The fastest that the target may go, from (known + B v) v dt = what is left.
        power = np.maximum(self._from_master.energy - self._slave_out, 0) / TICK
        spread = np.sqrt(known**2 + 4 * SLAVE_DAMPING * power)
        slowest, fastest = ((sign * spread - known) / (2 * SLAVE_DAMPING) for sign in (-1, 1))
        velocity = ((self._from_master.value - self._target) / _CATCH_UP).clip(slowest, fastest)
        self._target = self._target + velocity * TICK
        pull = known + SLAVE_DAMPING * velocity
        work = pull * velocity * TICK
        self._slave_in = self._slave_in + np.maximum(-work, 0)
        self._slave_out = self._slave_out + np.maximum(work, 0)
        # The hand feels the drift too, and so puts in the energy that makes it up.
        asked = pull + SLAVE_STIFFNESS * (self._from_master.value - self._target)
        self._sent_force = self._sent_force + (asked - self._sent_force) * (TICK / _SMOOTHING)
        return pull, _Message(self._sent_force, self._slave_in)
