"""Every force and torque passes through here on its way to every device."""

import math

import numpy as np

from sim_nodes.core.jit import Array, kernel, subkernel
from sim_nodes.core.records import Quartet, Record, Rows, Triplet
from sim_nodes.core.vec import (
    IDENTITY,
    ZERO,
    Quat,
    Vec,
    add,
    add_scaled,
    clamp,
    dot,
    norm,
    put,
    quat,
    scale,
    sub,
    turn_between,
    unit,
    vec,
)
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
_RATED: tuple[str, ...] = ("reach", "resolution", "stale_after", "max_speed", "max_spin")
_RATED += ("max_force", "max_torque", "rise_time")


class _Watch(Record):
    reach: float
    resolution: float
    stale_after: float
    max_speed: float
    max_spin: float
    max_force: float
    max_torque: float
    rise_time: float
    position: Triplet
    velocity: Triplet
    trailing: Triplet
    turn: Quartet
    spin: Triplet
    seen_at: float
    state: int
    fault: int
    armed: bool
    gain: float
    force: Triplet
    torque: Triplet


@subkernel
def _let_go(watch: _Watch) -> None:
    watch.gain = 0.0
    put(watch.force, ZERO)
    put(watch.torque, ZERO)


@kernel
def _observe(row: Rows[_Watch], now: float, seen: Array, turn: Quat) -> bool:
    watch = row[0]
    position = vec(seen)
    size = turn[0] ** 2 + turn[1] ** 2 + turn[2] ** 2 + turn[3] ** 2
    if not (norm(position) <= watch.reach and abs(size - 1) < 0.02):
        watch.fault = IMPLAUSIBLE
        return True
    elapsed = max(now - watch.seen_at, TICK)
    continuous = watch.fault != IMPLAUSIBLE and elapsed <= LOST_AFTER
    if continuous:
        # With this much play, dither between two encoder counts has no velocity, and no buzz.
        play = 0.51 * watch.resolution
        x, y, z = sub(position, vec(watch.trailing))
        stride = (x - clamp(x, -play, play), y - clamp(y, -play, play), z - clamp(z, -play, play))
        put(watch.trailing, add(vec(watch.trailing), stride))
        kept = _VELOCITY_TIME / (elapsed + _VELOCITY_TIME)
        for rate, step in (
            (watch.velocity, stride),
            (watch.spin, turn_between(quat(watch.turn), turn)),
        ):
            put(rate, add_scaled(scale(vec(rate), kept), step, (1 - kept) / elapsed))
    else:
        watch.armed = False
        put(watch.velocity, ZERO)
        put(watch.spin, ZERO)
        put(watch.trailing, position)
    if elapsed > watch.stale_after:  # the servo itself may have been held up
        _let_go(watch)
    fast = norm(vec(watch.velocity)) > watch.max_speed or norm(vec(watch.spin)) > watch.max_spin
    watch.fault = TOO_FAST if fast else ACTIVE
    watch.seen_at = now
    put(watch.position, position)
    put(watch.turn, turn)
    return continuous


@subkernel
def _slew(watch: _Watch, output: Array, wanted: Vec, most: float) -> None:
    """Step along the wanted direction or, until that is in reach, back along the last."""
    step = most * TICK / watch.rise_time
    last = vec(output)
    direction = unit(wanted)
    along = dot(last, direction)
    room = step**2 - (dot(last, last) - along**2)
    if room >= 0 and along + math.sqrt(room) >= 0:
        size = watch.gain * min(norm(wanted), most)
        put(output, scale(direction, clamp(size, along - math.sqrt(room), along + math.sqrt(room))))
    else:
        put(output, scale(last, max(1 - step / norm(last), 0.0)))


@kernel
def _limit(
    row: Rows[_Watch], now: float, force: Array, torque: Array, touching: bool, stopped: bool
) -> None:
    watch = row[0]
    finite = math.isfinite(norm(vec(force)) + norm(vec(torque)))
    state = STOPPED if stopped else watch.fault if finite else BAD_FORCE
    if state == ACTIVE and now - watch.seen_at > watch.stale_after:
        state = STALE
    elif state == ACTIVE:
        watch.armed = watch.armed != 0 or not touching
        state = ACTIVE if watch.armed else WAITING
    else:
        watch.armed = False
    watch.state = state
    if state != ACTIVE:
        _let_go(watch)
        return
    watch.gain = min(watch.gain + TICK / RAMP_TIME, 1.0)
    _slew(watch, watch.force, vec(force), watch.max_force)
    _slew(watch, watch.torque, vec(torque), watch.max_torque)


class Guard:
    """Watches the pose, and limits force and torque. All are in the scene's axes, unscaled.

    Its arrays are changed in place.
    """

    def __init__(self, profile: Profile) -> None:
        self._row = _Watch.zeros(1)
        for name in _RATED:
            self._row[name] = getattr(profile, name)
        watch = self._row[0]
        self._none = np.zeros(3)
        self.position = watch.position
        self.velocity = watch.velocity
        self.turn = watch.turn
        self.spin = watch.spin
        self.force = watch.force
        self.torque = watch.torque
        self._state = self._row["state"]
        _observe(self._row, 0.0, self._none, IDENTITY)  # so that the first tick need not load them
        _limit(self._row, 0.0, self._none, self._none, False, True)
        watch.state = STALE
        watch.seen_at = -math.inf

    @property
    def state(self) -> int:
        return self._state.item()

    @property
    def ramped_in(self) -> bool:
        """Whether a force would now be given in full."""
        return bool(self._row["gain"][0] >= 1)

    def restart(self) -> None:
        """Ramp in afresh, once the tool is out of contact."""
        self._row["armed"] = self._row["gain"] = self.force[:] = self.torque[:] = 0

    def observe(self, now: float, position: Array, turn: Quat = IDENTITY) -> bool:
        """Take a pose. Return False if it does not follow on from the last good one."""
        return _observe(self._row, now, position, turn)

    def limit(
        self, now: float, force: Array, touching: bool, stopped: bool, torque: Array | None = None
    ) -> Array:
        """Return the force to send, and leave the torque in `torque`.

        A fault zeroes both at once. Otherwise they change gradually.
        """
        _limit(self._row, now, force, self._none if torque is None else torque, touching, stopped)
        return self.force.copy()
