"""A gamepad or a SpaceMouse, which moves the simulated hand, or turns a device's tool."""

import math
import time
from collections.abc import Callable, Sequence

import numpy as np
from sensor_msgs.msg import Joy, JoyFeedback
from transforms3d.euler import euler2quat

from sim_nodes.core.errors import InputError
from sim_nodes.core.jit import Array
from sim_nodes.ros.common.node import SimNode
from sim_nodes.ros.common.parameters import BridgeParameters

_DEAD_ZONE = 0.1
_LONGEST_GAP = 0.1  # s for which one message moves the hand
_SILENCE = 0.5  # s
_REACH = (0.1, 0.1, 0.1, 2.1, 3.1, 2.1)  # m and rad
_LEVER = 0.05  # m: the hand's speed over this is its rate of turning


class JoyHand:
    """Each message moves the hand one stride, so that silence stops it."""

    def __init__(
        self,
        node: SimNode[BridgeParameters],
        move: Callable[[Array, Array], bool],
        grip: Callable[[bool], None],
    ) -> None:
        self._node = node
        self._move = move
        self._grip = grip
        self._pressed = self._closed = False
        self._place = np.zeros(6)  # ahead, left, up, pitch, yaw and roll
        self._heard_at = -math.inf
        self._rumbling = False
        self._feedback = node.create_publisher(JoyFeedback, "haptic/joy/set_feedback", 1)
        node.listen(Joy, "haptic/joy", self._on_joy, 1)

    def _on_joy(self, message: Joy) -> None:
        params = self._node.params
        if max(params.joy_axes) >= len(message.axes) or not np.isfinite(message.axes).all():
            raise InputError(f"needs {max(params.joy_axes) + 1} finite axes: see `joy_axes`")
        self._take_buttons(message.buttons)
        chosen = (*params.joy_axes, *params.joy_turn_axes)
        shares = np.array([message.axes[i] if 0 <= i < len(message.axes) else 0.0 for i in chosen])
        shares = shares.clip(-1, 1)
        shares[abs(shares) < _DEAD_ZONE] = 0.0
        now = time.monotonic()
        seconds = min(now - self._heard_at, _LONGEST_GAP)
        self._heard_at = now
        if shares.any():
            stride = shares * params.joy_speed * seconds / np.repeat([1, _LEVER], 3)
            place = (self._place + stride).clip(np.negative(_REACH), _REACH)
            pitch, yaw, roll = place[3:]
            if self._move(place[:3], euler2quat(roll, pitch, yaw)):
                self._place = place

    def _take_buttons(self, buttons: Sequence[int]) -> None:
        index = self._node.params.joy_grip
        pressed = 0 <= index < len(buttons) and bool(buttons[index])
        if pressed and not self._pressed:
            self._closed = not self._closed
            self._grip(self._closed)
        self._pressed = pressed

    def rumble(self, share: float) -> None:
        """Show a share of the greatest force, to a gamepad that is being heard."""
        share = min(share, 1.0) if time.monotonic() - self._heard_at < _SILENCE else 0.0
        if share or self._rumbling:
            self._feedback.publish(JoyFeedback(type=JoyFeedback.TYPE_RUMBLE, intensity=share))
        self._rumbling = bool(share)
