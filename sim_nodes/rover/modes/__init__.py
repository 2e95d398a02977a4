"""The active suspension's manoeuvres, made only of commands that a user could send.

Each function checks its request at once, raising RefusedError, and returns a `Mode`: an iterator
that commands the rover and yields its progress from 0 to 1. Advance the rover by about `PERIOD`
between items, as `perform` does. Closing the iterator cancels the mode and sets the brakes.
"""

from sim_nodes.rover.modes.arm import reach
from sim_nodes.rover.modes.mode import PERIOD, Mode, braking_after, perform
from sim_nodes.rover.modes.suspension import CREEP_SLIP, creep, lift_body, lift_wheel, lower_wheel

__all__ = [
    "CREEP_SLIP",
    "PERIOD",
    "Mode",
    "braking_after",
    "creep",
    "lift_body",
    "lift_wheel",
    "lower_wheel",
    "perform",
    "reach",
]
