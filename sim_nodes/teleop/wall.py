"""The scheme in which a point presses a level wall. The slave node and the study both step it."""

from typing import NamedTuple

from sim_nodes.core.jit import Array
from sim_nodes.haptics.contact.state import TICK
from sim_nodes.haptics.rendering.slave import Slave, Target, Wall
from sim_nodes.teleop.link import DelayedLink, LinkConfig

_LONGEST_CATCH_UP = 0.2  # s
_ESTIMATE_EVERY = 50  # ticks


class WallReport(NamedTuple):
    force: float  # with which the slave presses, N
    wall: Wall  # as it estimates it


class WallScheme:
    """The link, and the slave at its far end. With `predicting`, the hand feels a model."""

    def __init__(self, link: LinkConfig, slave: Slave, predicting: bool, now: float = 0.0) -> None:
        self.link: DelayedLink[Target, WallReport] = DelayedLink(link, now)
        self.slave = slave
        self.estimate = slave.estimator.wall
        self.stopped = False
        self._predicting = predicting
        self._led = False  # since the last halt
        self._time = now
        self._ticks = 0

    def order(self, now: float, position: Array, velocity: Array, felt: float) -> None:
        """Send the motion of the master's tool, and the model's force on it, N."""
        if not self.stopped:
            self._led = True
            force = max(felt, 0.0) if self._predicting else None
            self.link.outward.send(now, Target(position.copy(), velocity.copy(), force))

    def halt(self) -> None:
        """Drop the orders in flight, and hold the slave where it is."""
        self.link.outward.clear()
        if self._led:
            self.slave.halt()
        self._led = False

    def advance_to(self, now: float) -> bool:
        """Run the slave, and send its report. Return whether a tick has passed."""
        self._time = min(max(self._time, now - _LONGEST_CATCH_UP), now)
        ticks = int((now - self._time) / TICK + 1e-6)
        for _ in range(ticks):
            self._time += TICK
            for target in self.link.outward.receive(self._time):
                self.slave.command(target)
            self.slave.tick()
            if self._ticks % _ESTIMATE_EVERY == 0:
                self.estimate = self.slave.estimator.wall
            self._ticks += 1
        if ticks:
            self.link.back.send(now, WallReport(self.slave.force, self.estimate))
        return bool(ticks)

    def newest_report(self, now: float) -> WallReport | None:
        """Return the last that has reached the operator since this was called before."""
        reports = self.link.back.receive(now)
        return reports[-1] if reports else None
