"""What the node tells its servo. Whatever could push on a hand runs out unless it is repeated."""

import math
import time

import numpy as np

from sim_nodes.core.errors import InputError
from sim_nodes.core.jit import Array
from sim_nodes.core.vec import IDENTITY
from sim_nodes.haptics.geometry.material import Wall
from sim_nodes.master.exchange import ServoCommands

_RETURN = 1.0  # s
FRESH = 0.25  # s for which an outside force, a drag or a press of the button holds


class Commands:
    """Writes one `ServoCommands`."""

    def __init__(self, record: ServoCommands) -> None:
        self._record = record
        self._forces: dict[str, tuple[float, Array]] = {}

    def stop(self, stopped: bool) -> None:
        self._record.stopped = stopped

    def let_go(self) -> None:
        """Take the simulated hand back to the centre, with no force on the way."""
        self.move_hand(np.zeros(3), np.array(IDENTITY))
        self._record.stopped_until = time.monotonic() + _RETURN

    def drive(self, driving: bool) -> None:
        self._record.driving = driving

    def move_hand(self, position: Array, turn: Array) -> None:
        """A quaternion that was left at zero is level."""
        if not (size := math.hypot(*turn)) < math.inf:
            raise InputError("its orientation is not finite")
        self._record.hand[:] = position
        self._record.hand_turn[:] = turn / size if size else IDENTITY
        self._record.hand_given = True

    def grip(self, closed: bool) -> None:
        self._record.grip = closed

    def pause(self, paused: bool) -> None:
        self._record.paused = paused

    def reset_task(self) -> None:
        self._record.grip = False
        self._record.resets += 1

    def set_delay(self, seconds: float) -> None:
        self._record.delay = seconds
        self._record.delay_given = True

    def press_button(self, pressed: bool) -> None:
        self._record.button_until = time.monotonic() + FRESH if pressed else 0.0

    def drag(self, share: float) -> None:
        if not 0 <= share <= 1:
            raise InputError(f"must be from 0 to 1, not {share}")
        self._record.drag = share
        self._record.drag_until = time.monotonic() + FRESH

    def follow_wall(self, wall: Wall | None) -> None:
        """Have the first object move towards an estimate, whose height is its rise."""
        self._record.wall[:] = wall.row() if wall else 0.0

    def push(self, source: str, force: Array) -> None:
        """Set one source's force. The sum holds for as long as all its parts are fresh."""
        now = time.monotonic()
        self._forces[source] = (now + FRESH, force)
        self._forces = {name: entry for name, entry in self._forces.items() if entry[0] > now}
        self._record.outside_force[:] = sum(part for _, part in self._forces.values())
        self._record.outside_until = min(until for until, _ in self._forces.values())
