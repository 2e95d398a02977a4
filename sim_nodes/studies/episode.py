"""One run of a scenario, as the runner steps and measures it."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING

from sim_nodes.core.errors import InputError
from sim_nodes.core.jit import Array
from sim_nodes.core.outcome import Finding
from sim_nodes.rover import World

if TYPE_CHECKING:
    from sim_nodes.telemetry.bag import Bag


class Episode(ABC):
    """A world that has been built, and stands at time zero.

    Its figures and findings must come from the true state at every tick. `row` is called only when
    the log wants one, and so must change nothing.

    Attributes:
        columns: Of the log.
        tick: The time step, and so the least time between rows, s.
        timed: False where each tick is a separate trial, so that findings have no time.
        world: Any rovers' world, whose topics a bag can hold.
    """

    columns: Sequence[str]
    tick: float
    timed = True
    world: World | None = None

    @property
    @abstractmethod
    def time(self) -> float:
        """Simulated seconds."""

    @abstractmethod
    def advance_to(self, time: float) -> bool:
        """Simulate up to a time, or to its end if that is sooner. Return whether there is more.

        Raises:
            RunError: If it cannot go on. The runner adds that to the findings.
        """

    @abstractmethod
    def row(self) -> Sequence[float] | Array | None:
        """Return the present value of each column, or None if there is nothing sound to log."""

    @abstractmethod
    def figures(self) -> Mapping[str, float | None]:
        """Return what it has measured so far, in SI units."""

    def findings(self, finished: bool) -> Iterable[Finding]:
        """Return a `Finding` for each thing that has gone wrong.

        Args:
            finished: Whether it ran to its end. If not, a goal may not be judged yet.
        """
        return ()

    def record(self, bag: "Bag") -> None:
        """Have its topics written to a bag, from now on."""
        assert self.world
        bag.watch(self.world, lambda: self.time)

    def unknown_columns(self) -> Sequence[str]:
        """Return the columns that have turned out to mean nothing. The log has NaN in them."""
        return ()

    def extras(self) -> Mapping[str, object]:
        """Return any `ground` or `plan` for its `Result`."""
        return {}


class TickedEpisode(Episode):
    """An episode that moves by one `step` at a time.

    Args:
        tick: The time that a step takes, s.
        seconds: After which it ends, if `step` has not ended it.
    """

    def __init__(self, tick: float, seconds: float) -> None:
        self.tick = tick
        self.ticks = 0
        """The steps that have been taken."""
        self._last = round(seconds / tick)

    @property
    def time(self) -> float:
        """Simulated seconds."""
        return round(self.ticks * self.tick, 9)

    @abstractmethod
    def step(self) -> bool:
        """Go on from `time` by one tick, and return True. Or return False, to end where it is."""

    def advance_to(self, time: float) -> bool:
        due = min(round(time / self.tick), self._last)
        while self.ticks < due:
            if (running := self.step()) is None:
                raise InputError("`step` must return True to go on, or False to end")
            if not running:
                return False
            self.ticks += 1
        return self.ticks < self._last
