"""Every force passes through here on its way to every device."""

import math

import numpy as np

from sim_nodes.core.jit import Array
from sim_nodes.haptics.contact.state import TICK
from sim_nodes.master.profile import Profile

RAMP_TIME = 0.5  # s
LOST_AFTER = 0.25  # s of silence that count as a new connection
ACTIVE, WAITING, STALE, IMPLAUSIBLE, TOO_FAST, BAD_FORCE, STOPPED = range(7)
REASONS = (
    "active",
    "no force until the tool is out of contact",
    "no force: the position is stale",
    "no force: the position is implausible",
    "no force: the master moved too fast",
    "no force: the computed force was not finite",
    "no force: emergency stop",
)
_VELOCITY_TIME = 0.003  # s, of the filter on the once-differenced position


class Guard:
    """Watches the position, and limits the force. Both are in the scene's axes, unscaled."""

    def __init__(self, profile: Profile) -> None:
        self._profile = profile
        self.position, self.velocity = np.zeros(3), np.zeros(3)
        self._trailing = np.zeros(3)
        self.state = STALE
        self.seen_at = -math.inf
        self._fault = ACTIVE
        self._armed, self._gain = False, 0.0
        self._output = np.zeros(3)

    def restart(self) -> None:
        """Ramp in afresh, once the tool is out of contact."""
        self._armed = False
        self._gain = 0.0
        self._output = np.zeros(3)

    def observe(self, now: float, position: Array) -> bool:
        """Take a position. Return False if it does not follow on from the last good one."""
        if not math.hypot(*position) <= self._profile.reach:
            self._fault = IMPLAUSIBLE
            return True
        elapsed = max(now - self.seen_at, TICK)
        continuous = self._fault != IMPLAUSIBLE
        if elapsed > LOST_AFTER or not continuous:
            self.velocity = np.zeros(3)
            self._armed = False
            continuous = False
            self._trailing = position
        else:
            # With this much play, dither between two encoder counts has no velocity, and no buzz.
            play = 0.51 * self._profile.resolution
            stride = position - self._trailing
            stride -= np.minimum(np.maximum(stride, -play), play)
            self._trailing = self._trailing + stride
            rate = stride / elapsed
            self.velocity = self.velocity + (rate - self.velocity) * (
                elapsed / (elapsed + _VELOCITY_TIME)
            )
        if elapsed > self._profile.stale_after:  # the servo itself may have been held up
            self._gain, self._output = 0.0, np.zeros(3)
        self._fault = TOO_FAST if math.hypot(*self.velocity) > self._profile.max_speed else ACTIVE
        self.position, self.seen_at = position, now
        return continuous

    def limit(self, now: float, force: Array, touching: bool, stopped: bool) -> Array:
        """Return the force to send. A fault zeroes it at once; otherwise it changes gradually."""
        size = math.hypot(*force)
        state = STOPPED if stopped else self._fault if math.isfinite(size) else BAD_FORCE
        if state == ACTIVE and now - self.seen_at > self._profile.stale_after:
            state = STALE
        elif state == ACTIVE:
            self._armed = self._armed or not touching
            state = ACTIVE if self._armed else WAITING
        else:
            self._armed = False
        self.state = state
        if state != ACTIVE:
            self._gain, self._output = 0.0, np.zeros(3)
            return self._output
        self._gain = min(self._gain + TICK / RAMP_TIME, 1.0)
        wanted = self._gain * min(size, self._profile.max_force)
        self._output = self._slew(force / size if size else force, wanted)
        return self._output

    def _slew(self, direction: Array, wanted: float) -> Array:
        """Step along the wanted direction or, until that is in reach, back along the last."""
        step = self._profile.max_force * TICK / self._profile.rise_time
        last = math.hypot(*self._output)
        along = float(self._output @ direction)
        room = step**2 - (last**2 - along**2)
        if room >= 0 and along + math.sqrt(room) >= 0:
            reach = math.sqrt(room)
            return direction * min(max(wanted, along - reach), along + reach)
        return self._output * max(1 - step / last, 0.0)
