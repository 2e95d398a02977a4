"""A model of a person who sets a probe down, and presses with a given force.

It is the same whatever the feedback. Its figures are our choice, and were not tuned on results.
"""

from collections import deque
from typing import NamedTuple

import numpy as np

from sim_nodes.core.jit import Array

PERIOD = 0.01  # s between its decisions
_REACTION = 0.2  # s to act on a force in the hand
_READING = 0.5  # s to act on what a screen shows
_SPREAD = 0.15  # of those times between people, and of how they judge a force
_TREMOR = 2e-4  # m
_SIGHT = 1e-3  # m
_SPEED = 0.01  # m/s
_STRIDE = 0.015  # m that it dares beyond the pictured ground, or where the tool was last seen
_TOO_HARD = 1.3
_AT_REST = 0.001  # m
_PATIENCE = 1.0  # s beyond a round trip after which it is satisfied


class OperatorView(NamedTuple):
    """What an operator has to go by. Places are in the map, and forces at the tool's scale."""

    time: float
    cursor: Array  # where the tool has been told to go
    felt: Array  # in the hand, N
    tool: Array  # where the tool was, one delay ago
    readout: Array  # the force on it then, as a number on a screen, N
    ground: float  # the height of the ground under it, by the camera


class Operator:
    """Call it each `PERIOD`. It returns where its hand aims, or None when it has finished."""

    def __init__(self, start: Array, force: float, round_trip: float, seed: int) -> None:
        self._random = np.random.default_rng([seed, 7])
        slowness, judgement = self._random.lognormal(0, _SPREAD, 2)
        self._aim = start.copy()
        self._force = force
        self._felt_force = force * judgement
        self._hand: deque[OperatorView] = deque(maxlen=round(_REACTION * slowness / PERIOD))
        self._eye: deque[OperatorView] = deque(maxlen=round(_READING * slowness / PERIOD))
        self._wait = round_trip + _READING + _PATIENCE
        self._rest = (0.0, start[2], start[2])
        self._misjudged = self._random.normal(0, _SIGHT)

    def __call__(self, view: OperatorView) -> Array | None:
        self._hand.append(view)
        self._eye.append(view)
        share = self._hand[0].felt[2] / self._felt_force
        seen = self._eye[0]
        frontier = min(seen.ground, seen.tool[2]) + self._misjudged - _STRIDE
        if share > _TOO_HARD:
            self._aim[2] += _SPEED * PERIOD
        elif share < 1 and seen.readout[2] < self._force and view.cursor[2] > frontier:
            self._aim[2] -= _SPEED * PERIOD
        since, aim, tool = self._rest
        if max(abs(self._aim[2] - aim), abs(seen.tool[2] - tool)) > _AT_REST:
            self._rest = view.time, self._aim[2], seen.tool[2]
        elif view.time - since > self._wait:
            return None
        return self._aim + self._random.normal(0, _TREMOR, 3)


class StrokingOperator(Operator):
    """The same, but once it has seen or felt the surface, it also moves along x."""

    def __init__(
        self, start: Array, force: float, round_trip: float, seed: int, stroke: float
    ) -> None:
        super().__init__(start, force, round_trip, seed)
        self._end = start[0] + stroke
        self._stroking = False

    def __call__(self, view: OperatorView) -> Array | None:
        aim = super().__call__(view)
        sensed = max(self._hand[0].felt[2], self._eye[0].readout[2])
        self._stroking = self._stroking or sensed > self._force / 2
        if self._stroking and self._aim[0] < self._end:
            self._aim[0] += _SPEED * PERIOD
            self._rest = view.time, self._aim[2], self._eye[0].tool[2]
        return aim
