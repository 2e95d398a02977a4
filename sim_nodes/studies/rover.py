"""`kind: rover`: a list of steps for one rover, or for each of several."""

import math
from collections.abc import Iterator, Mapping, Sequence

import numpy as np
from pydantic import Field, model_validator
from typing_extensions import Self

from sim_nodes.core.errors import InputError, RefusedError, SimulationError
from sim_nodes.mechanism import load_mechanism
from sim_nodes.rover import Rover, World, modes
from sim_nodes.rover.config import Member
from sim_nodes.rover.steps import AnyStep, Drive, Goto, Step, Timed
from sim_nodes.studies.log import Log
from sim_nodes.studies.results import MAX_ROWS, Result, Summary, limit_rows
from sim_nodes.studies.rover_log import STUCK, RoverLog, Watch, WorldScenario


class _Driver(RoverLog):
    """Takes one rover through its steps. `due` is when it next has something to do."""

    def __init__(self, rover: Rover, steps: Sequence[Step]) -> None:
        super().__init__(rover)
        self._steps, self.due = steps, 0.0
        self._waits = self._run()

    def _run(self) -> Iterator[float]:
        rover = self.rover
        for index, step in enumerate(self._steps):
            self.step, began = index, (rover.time, rover.pose)
            if isinstance(step, Timed):
                step.command(rover)
                self.began = began
                yield step.seconds
                step.finish(rover)
            else:
                for _ in step.start(rover):
                    self.began = began
                    yield modes.PERIOD
        if len(rover.world.rovers) > 1:
            rover.stop()

    def act(self) -> None:
        self.least_scale = min(self.least_scale, self.rover.twist_scale)
        self.due = self.rover.time + next(self._waits, math.inf)

    def mishap(self) -> str | None:
        kinds, slip = {type(step) for step in self._steps}, self.rover.totals.mean_slip
        stuck = Drive in kinds and Goto not in kinds and slip > STUCK
        who = self.prefix.rstrip("/") or "the rover"
        return super().mishap() or (f"{who} was stuck, at {slip:.0%} slip" if stuck else None)

    @property
    def place(self) -> str:
        return (
            f"{self.prefix}steps[{self.step}] ({self._steps[self.step].do})"
            if self._steps
            else self.prefix
        )


class DrivenMember(Member):
    """One of several rovers in a scenario. They all begin their steps at time zero."""

    steps: tuple[AnyStep, ...] = Field((), description="each names what to `do`; then it parks")


class RoverScenario(WorldScenario):
    """A rover carries out steps, one after another."""

    steps: tuple[AnyStep, ...] = Field((), description="each names what to `do`")
    rovers: dict[str, DrivenMember] = Field(  # type: ignore[assignment]
        {}, description="several, by name, in place of `rover`, `start` and `steps`"
    )

    @model_validator(mode="after")
    def _can_be_run(self) -> Self:
        self.refuse_both_kinds()
        members: Mapping[str, DrivenMember | Self]
        members = {f"rovers.{name}.": member for name, member in self.rovers.items()} or {"": self}
        if not any(member.steps for member in members.values()):
            raise InputError("steps: is missing, or empty")
        for place, member in members.items():
            limit_rows(sum(s.seconds for s in member.steps if isinstance(s, Timed)), self.log_every)
            mechanism = load_mechanism(member.rover)
            for index, step in enumerate(member.steps):
                try:
                    step.check(mechanism)
                except InputError as error:
                    raise InputError(f"{place}steps[{index}]: {error}") from None
        return self

    @property
    def goals(self) -> list[tuple[float, float]]:
        steps = [*self.steps, *(step for member in self.rovers.values() for step in member.steps)]
        return [(step.x, step.y) for step in steps if isinstance(step, Goto)]

    def describe(self) -> str:
        steps = [*self.steps, *(step for member in self.rovers.values() for step in member.steps)]
        return f"{super().describe()}: {', '.join(dict.fromkeys(step.do for step in steps))}"

    def _drivers(self) -> list[_Driver]:
        if not self.rovers:
            return [_Driver(Rover(self.world), self.steps)]
        rovers = World(self.world).rovers
        return [_Driver(rovers[name], member.steps) for name, member in self.rovers.items()]

    def run(self, watch: Watch | None = None) -> Result:
        drivers, error = self._drivers(), None
        world, acting = drivers[0].rover.world, drivers[0]
        every = max(self.log_every, world.step)
        log = Log(["t", *(name for driver in drivers for name in driver.columns)])

        def record() -> None:
            log.add(np.concatenate([[world.time], *(driver.row() for driver in drivers)]))

        record()
        try:
            if watch:
                watch(world, lambda: world.time)
            while (acting := min(drivers, key=lambda driver: driver.due)).due < math.inf:
                while (due := len(log) * every) <= acting.due + 1e-9:
                    if len(log) > MAX_ROWS:
                        raise RefusedError(f"the log has reached {MAX_ROWS} rows: raise log_every")
                    world.advance_to(due)
                    record()
                world.advance_to(acting.due)
                acting.act()
        except RefusedError as stop:
            error = f"{acting.place}: {stop}"
        except KeyboardInterrupt:
            error = f"interrupted at {world.time:g} s"
        except SimulationError as stop:
            error = str(stop) if self.rovers else f"{acting.place}: {stop}"
        sound = all(np.isfinite(driver.row()).all() for driver in drivers)
        if world.time > log.time and sound:
            record()
        summary: Summary = {"seconds": world.time}
        for driver in drivers:
            summary |= driver.summary()
        errors = filter(None, (error, *(driver.mishap() for driver in drivers if sound)))
        return Result(log.close(), {}).ending(summary, "; ".join(errors) or None)
