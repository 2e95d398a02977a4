"""Model-mediated control (Chen and Huang): the hand touches a model, which the arm corrects."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sim_nodes.core.config import number
from sim_nodes.core.jit import Array
from sim_nodes.haptics.contact.state import TICK
from sim_nodes.teleop.controllers.base import Controller, Movement, Setting
from sim_nodes.teleop.poses import LEVER, at_most, six

_CONTACT = 1.0  # N above which a force is a contact's
_SHIFT_SPEED = 0.005  # m/s at which the model follows the estimate of its place
_HOLD = 50  # ticks for which the arm runs on along its last command, when no new one comes


class _Command(NamedTuple):
    pose: Array  # of the tool, from the model's solids
    rates: Array
    efforts: Array  # of the model on the tool


class ModelMediated(Controller):
    """The arm gets the tool's pose in the model, and the wrench that was felt there.

    It presses at most `margin` harder than the hand did. Where its own contact finds rigid solids
    elsewhere, it shifts its target and sends that offset back. A wall or the ground is corrected
    from its reports instead.
    """

    AXES = 6

    class Parameters(Controller.Parameters):
        margin: float = number(8.0, 0.01, 1e4, "by which the arm may press harder than the hand, N")
        learning_time: float = number(0.5, 0.01, 100, "in which the solids' place is found, s")
        stiffness: float | None = number(None, 10, 4e5, "of the arm's servo, N/m; else its own")

    def __init__(self, setting: Setting) -> None:
        super().__init__(setting)
        self._model = setting.model()
        self._stiffness, self._damping = setting.servo_gains(setting.parameters.stiffness)

    def reset(self, position: Array) -> None:
        self._model.put(position)
        self._model.shift[:] = 0.0
        self._told = np.zeros(3)
        self._command = _Command(position, np.zeros(6), np.zeros(6))
        self._age = 0
        self._offset = np.zeros(6)

    def master(self, motion: Movement, received: Sequence[Array]) -> tuple[Array, object]:
        model = self._model
        self._told = received[-1] if received else self._told
        step = _SHIFT_SPEED * TICK
        model.shift += np.minimum(np.maximum(self._told - model.shift, -step), step)
        efforts = model.step(motion.position - six(model.shift), motion.velocity)
        return efforts, _Command(model.pose, model.rates, efforts)

    def slave(
        self, motion: Movement, force: Array, received: Sequence[_Command]
    ) -> tuple[Array, object]:
        parameters = self.setting.parameters
        self._age = 0 if received else self._age + 1
        command = self._command = received[-1] if received else self._command
        target = command.pose + command.rates * ((min(self._age, _HOLD) - 1) * TICK)
        error = target + self._offset - motion.position
        lag = command.rates * (self._age < _HOLD) - motion.velocity
        pull = self._stiffness * error + self._damping * lag - command.efforts
        met = math.hypot(*force[:3])
        felt = math.hypot(*command.efforts[:3])
        if self._model.RIGID and max(met, felt) > min(_CONTACT, parameters.margin / 2):
            normal = force[:3] / met if met > felt else command.efforts[:3] / felt
            self._offset[:3] -= normal * (error[:3] @ normal) * (TICK / parameters.learning_time)
        torque = math.hypot(*command.efforts[3:]) + parameters.margin * LEVER
        return at_most(pull, felt + parameters.margin, torque), self._offset[:3]
