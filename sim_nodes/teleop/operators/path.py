"""An operator who leads the tool along a task's path."""

import math
from collections.abc import Sequence

import numpy as np

from sim_nodes.core.jit import Array
from sim_nodes.master.simulated import Script
from sim_nodes.teleop.operators.person import PERIOD, TOO_HARD, TREMOR, OperatorView, Person
from sim_nodes.teleop.poses import pose_of
from sim_nodes.teleop.tasks.task import TaskWaypoint

_CORRECTING = 0.5  # s in which it makes up for what holds the tool back
_MOST_CORRECTION = 0.02  # m
_PACE = 0.01  # m that a second of the path is worth, in telling whether anything still moves


class PathOperator(Person):
    """It keeps to the path's times until it feels or reads its force. It then waits, or goes back.

    Call it each `PERIOD`. It returns its hand's pose and its grip, or None when it has finished.
    """

    def __init__(
        self, path: Sequence[TaskWaypoint], force: float, round_trip: float, seed: int
    ) -> None:
        super().__init__(force, round_trip, seed)
        script = Script(path=tuple(path))
        times = np.arange(math.ceil(path[-1].t / PERIOD) + 1) * PERIOD
        self._aims = np.zeros((len(times), 7))
        pose = np.zeros(6)
        for row, position, turn in zip(
            self._aims, script.positions(times), script.turns(times), strict=True
        ):
            row[:6] = pose = pose_of(position, turn, pose)
        for point in path:
            if point.grip is not None:
                self._aims[times >= point.t - 1e-9, 6] = point.grip
        self._index = 0
        self._correction = np.zeros(3)

    def __call__(self, view: OperatorView) -> Array | None:
        sensed, seen = self._notice(view)
        felt = math.hypot(*sensed.felt) / self._felt_force
        aim = self._aims[self._index].copy()
        if felt > TOO_HARD:
            self._index = max(self._index - 1, 0)
            self._correction *= 1 - PERIOD / _CORRECTING
        elif felt < 1 and math.hypot(*seen.readout) < self._force:
            self._index = min(self._index + 1, len(self._aims) - 1)
            if felt > 0:
                self._correction += (aim[:3] - view.cursor) * PERIOD / _CORRECTING
                self._correction = self._correction.clip(-_MOST_CORRECTION, _MOST_CORRECTION)
            else:
                self._correction *= 1 - PERIOD / _CORRECTING
        progress = self._index * PERIOD * _PACE
        if self._has_rested(view.time, np.array([progress, *self._correction, *seen.tool])):
            return None
        aim[:3] += self._correction + self._random.normal(0, TREMOR, 3)
        return aim
