"""Model-mediated control (Chen and Huang): the hand touches a model, which the arm corrects."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sim_nodes.core.jit import Array
from sim_nodes.haptics.contact.state import TICK
from sim_nodes.teleop.controllers.base import (
    SLAVE_DAMPING,
    SLAVE_STIFFNESS,
    Controller,
    Movement,
    Setting,
)
from sim_nodes.teleop.workcell.workpiece import WRIST_STIFFNESS

_MARGIN = 8.0  # N by which the arm may press harder than the hand did
_CONTACT = 1.0  # N above which a force is a contact's
_LEARNING = 0.5  # s in which the estimate of the solids' place settles
_SHIFT_SPEED = 0.005  # m/s at which the model follows it
_HOLD = 50  # ticks for which the last order's velocity counts


class _Order(NamedTuple):
    position: Array  # of the tool, from the model's solids
    velocity: Array
    force: Array  # of the model on the tool


class ModelMediated(Controller):
    """The arm gets the tool's place against the model, and the force that was felt there.

    Where its own contact finds the solids elsewhere, it shifts its target, and sends that offset.
    """

    def __init__(self, setting: Setting) -> None:
        super().__init__(setting)
        self._model = setting.model()

    def reset(self, position: Array) -> None:
        self._model.put(position)
        self._shift = np.zeros(3)
        self._told = np.zeros(3)
        self._order = _Order(position, np.zeros(3), np.zeros(3))
        self._age = 0
        self._offset = np.zeros(3)

    def master(self, motion: Movement, received: Sequence[Array]) -> tuple[Array, object]:
        self._told = received[-1] if received else self._told
        step = _SHIFT_SPEED * TICK
        self._shift += (self._told - self._shift).clip(-step, step)
        model = self._model
        force = model.step(motion.position - self._shift, motion.velocity)
        return force, _Order(model.position.copy(), model.velocity.copy(), force)

    def slave(
        self, motion: Movement, force: Array, received: Sequence[_Order]
    ) -> tuple[Array, object]:
        self._age = 0 if received else self._age + 1
        order = self._order = received[-1] if received else self._order
        # The wrist yields under the force, so it goes that much further than the tool's tip.
        error = order.position + self._offset - order.force / WRIST_STIFFNESS - motion.position
        velocity = order.velocity if self._age < _HOLD else 0.0
        pull = SLAVE_STIFFNESS * error + SLAVE_DAMPING * (velocity - motion.velocity) - order.force
        met = math.hypot(*force)
        felt = math.hypot(*order.force)
        if max(met, felt) > _CONTACT:
            normal = force / met if met > felt else order.force / felt
            self._offset = self._offset - normal * (error @ normal) * (TICK / _LEARNING)
        return pull * min((felt + _MARGIN) / (math.hypot(*pull) + 1e-9), 1.0), self._offset
