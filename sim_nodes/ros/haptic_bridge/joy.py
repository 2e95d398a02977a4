"""A gamepad or a SpaceMouse, which sets the speed of the simulated hand."""

import math
import time
from collections.abc import Callable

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
_REACH = (0.1, 0.1, 0.1, 1.4)  # m and rad
_LEVER = 0.05  # m: the hand's speed over this is its rate of pitching


class JoyHand:
    """Each message moves the hand one stride, so that silence stops it."""

    def __init__(
        self, node: SimNode[BridgeParameters], move: Callable[[Array, Array], None]
    ) -> None:
        self._node = node
        self._move = move
        self._place = np.zeros(4)
        self._heard_at = -math.inf
        self._rumbling = False
        self._feedback = node.create_publisher(JoyFeedback, "haptic/joy/set_feedback", 1)
        node.listen(Joy, "haptic/joy", self._on_joy, 1)

    def _on_joy(self, message: Joy) -> None:
        params = self._node.params
        if max(params.joy_axes) >= len(message.axes) or not np.isfinite(message.axes).all():
            raise InputError(f"needs {max(params.joy_axes) + 1} finite axes: see `joy_axes`")
        shares = np.array([message.axes[i] if i >= 0 else 0.0 for i in params.joy_axes]).clip(-1, 1)
        shares[abs(shares) < _DEAD_ZONE] = 0.0
        now = time.monotonic()
        seconds = min(now - self._heard_at, _LONGEST_GAP)
        self._heard_at = now
        if shares.any():
            stride = shares * params.joy_speed * seconds / (1, 1, 1, _LEVER)
            self._place = (self._place + stride).clip(np.negative(_REACH), _REACH)
            self._move(self._place[:3], euler2quat(0, self._place[3], 0))

    def rumble(self, share: float) -> None:
        """Show a share of the greatest force, to a gamepad that is being heard."""
        share = min(share, 1.0) if time.monotonic() - self._heard_at < _SILENCE else 0.0
        if share or self._rumbling:
            self._feedback.publish(JoyFeedback(type=JoyFeedback.TYPE_RUMBLE, intensity=share))
        self._rumbling = bool(share)
