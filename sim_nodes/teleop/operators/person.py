"""What a model of a person sees, and how late. It is the same whatever the controller.

Its figures are our choice, and were not tuned on results.
"""

from collections import deque
from typing import NamedTuple

import numpy as np

from sim_nodes.core.jit import Array

PERIOD = 0.01  # s between its decisions
TREMOR = 2e-4  # m
TOO_HARD = 1.3  # times the force that it wants, at which it backs off
_REACTION = 0.2  # s to act on a force in the hand
_READING = 0.5  # s to act on what a screen shows
_SPREAD = 0.15  # of those times between people, and of how they judge a force
_AT_REST = 0.001  # m
_PATIENCE = 1.0  # s beyond a round trip after which it is satisfied


class OperatorView(NamedTuple):
    """What an operator has to go by. Places are in the task's frame; forces at the tool's scale."""

    time: float
    cursor: Array  # where the tool has been told to go
    felt: Array  # in the hand, N
    tool: Array  # where the tool was, as the newest report has it
    readout: Array  # the force on it then, as a number on a screen, N
    ground: float  # the height at which it expects to meet something


class Person:
    """Remembers what it felt and saw a reaction time ago, and tells when nothing more happens."""

    def __init__(self, force: float, round_trip: float, seed: int) -> None:
        self._random = np.random.default_rng([seed, 7])
        slowness, judgement = self._random.lognormal(0, _SPREAD, 2)
        self._force = force
        self._felt_force = force * judgement
        self._hand: deque[OperatorView] = deque(maxlen=round(_REACTION * slowness / PERIOD))
        self._eye: deque[OperatorView] = deque(maxlen=round(_READING * slowness / PERIOD))
        self._wait = round_trip + _READING + _PATIENCE
        self._rest: tuple[float, Array] | None = None

    def _notice(self, view: OperatorView) -> tuple[OperatorView, OperatorView]:
        """Return the views on which the hand and the eye now act."""
        self._hand.append(view)
        self._eye.append(view)
        return self._hand[0], self._eye[0]

    def _has_rested(self, time: float, places: Array) -> bool:
        """Tell whether some coordinates have stood still for longer than a round trip."""
        if not self._rest or abs(places - self._rest[1]).max() > _AT_REST:
            self._rest = time, places
        return time - self._rest[0] > self._wait
