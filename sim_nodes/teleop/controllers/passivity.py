"""Time-domain passivity (Ryu, Artigas and Preusche, 2010)."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np
from pydantic import Field

from sim_nodes.core.config import number
from sim_nodes.core.jit import Array
from sim_nodes.haptics.contact.state import TICK
from sim_nodes.teleop.controllers.base import Controller, Movement
from sim_nodes.teleop.poses import LEVER, at_most

_UNFORESEEN = np.repeat([1e-4, 1e-4 / LEVER], 3)  # m and rad in a tick, beyond what its rate says


class _Message(NamedTuple):
    value: Array  # the master's position, or the servo's force
    energy: Array  # all that has gone in at that end, on each axis, J


class Passivity(Controller):
    """Position goes out and force comes back. Neither end gives out more than the other took in.

    Each message carries the total so far, so a lost one costs no energy. The master cuts its force
    to what it can pay for, and the slave holds back its target. The drift that this leaves is made
    up when there is energy for it (Chawda and O'Malley, 2015).
    """

    AXES = 6

    class Parameters(Controller.Parameters):
        force: Literal["measured", "servo"] = Field(
            "measured", description="which comes back: the wrist sensor's, or the servo's own"
        )
        drift_stiffness: float = number(
            500.0, 0, 1e5, "with which the hand feels the drift, and so pays to make it up, N/m"
        )
        catch_up: float = number(0.05, 0.002, 10, "time to make up the drift, given energy, s")
        smoothing: float = number(0.02, 0.001, 10, "time of the filter on that force, s")
        stiffness: float | None = number(None, 10, 4e5, "of the arm's servo, N/m; else its own")

    def reset(self, position: Array) -> None:
        self._stiffness, self._damping = self.setting.servo_gains(self.setting.parameters.stiffness)
        self._from_slave = _Message(np.zeros(6), np.zeros(6))
        self._last = position
        self._felt = np.zeros(6)
        self._master_in = np.zeros(6)
        self._tank = np.zeros(6)
        self._from_master = _Message(position, np.zeros(6))
        self._target = position
        self._sent_force = np.zeros(6)
        self._slave_in = np.zeros(6)
        self._slave_out = np.zeros(6)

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
        drag = self.setting.damping * self.setting.metric * motion.velocity
        strongest = self.setting.max_force
        self._felt = at_most(wanted.clip(-most, most) - drag, strongest, strongest * LEVER)
        return self._felt, _Message(motion.position, self._master_in)

    def slave(
        self, motion: Movement, force: Array, received: Sequence[_Message]
    ) -> tuple[Array, object]:
        own = self.setting.parameters
        self._from_master = received[-1] if received else self._from_master
        known = self._stiffness * (self._target - motion.position) - self._damping * motion.velocity
        # The fastest that the target may go, from (known + B v) v dt = what is left.
        power = np.maximum(self._from_master.energy - self._slave_out, 0) / TICK
        spread = np.sqrt(known**2 + 4 * self._damping * power)
        slowest, fastest = ((sign * spread - known) / (2 * self._damping) for sign in (-1, 1))
        velocity = ((self._from_master.value - self._target) / own.catch_up).clip(slowest, fastest)
        self._target = self._target + velocity * TICK
        pull = known + self._damping * velocity
        work = pull * velocity * TICK
        self._slave_in = self._slave_in + np.maximum(-work, 0)
        self._slave_out = self._slave_out + np.maximum(work, 0)
        drift = own.drift_stiffness * self.setting.metric * (self._from_master.value - self._target)
        asked = (-force if own.force == "measured" else pull) + drift
        self._sent_force = self._sent_force + (asked - self._sent_force) * (TICK / own.smoothing)
        return pull, _Message(self._sent_force, self._slave_in)
