"""An operator who sets a tool down and presses with a given force, and one who then strokes."""

import numpy as np

from sim_nodes.core.jit import Array
from sim_nodes.teleop.operators.person import PERIOD, TOO_HARD, TREMOR, OperatorView, Person

_SIGHT = 1e-3  # m
_SPEED = 0.01  # m/s
_STRIDE = 0.015  # m that it dares beyond the expected surface, or where the tool was last seen


class PressingOperator(Person):
    """Call it each `PERIOD`. It returns where its hand aims, or None when it has finished."""

    def __init__(self, start: Array, force: float, round_trip: float, seed: int) -> None:
        super().__init__(force, round_trip, seed)
        self._aim = start.copy()
        self._misjudged = self._random.normal(0, _SIGHT)

    def __call__(self, view: OperatorView) -> Array | None:
        sensed, seen = self._notice(view)
        share = sensed.felt[2] / self._felt_force
        frontier = min(seen.ground, seen.tool[2]) + self._misjudged - _STRIDE
        if share > TOO_HARD:
            self._aim[2] += _SPEED * PERIOD
        elif share < 1 and seen.readout[2] < self._force and view.cursor[2] > frontier:
            self._aim[2] -= _SPEED * PERIOD
        if self._has_rested(view.time, np.append(self._aim, seen.tool[2])):
            return None
        return self._aim + self._random.normal(0, TREMOR, 3)


class StrokingOperator(PressingOperator):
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
        return aim
