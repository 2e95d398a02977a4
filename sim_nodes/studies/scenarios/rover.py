"""`kind: rover`: a list of steps for one rover, or for each of several."""

from collections.abc import Mapping

import numpy as np
from pydantic import Field, ValidationInfo, model_validator
from typing_extensions import Self

from sim_nodes.core.errors import InputError, RefusedError
from sim_nodes.core.jit import Array
from sim_nodes.mechanism import load_mechanism
from sim_nodes.rover.config import Member
from sim_nodes.rover.control.executor import CommandExecutor
from sim_nodes.rover.control.program import Program
from sim_nodes.rover.control.steps import AnyStep, Goto, Timed
from sim_nodes.studies.scenarios.log import Log
from sim_nodes.studies.scenarios.results import MAX_ROWS, Result, Summary, limit_rows
from sim_nodes.studies.scenarios.rover_log import RoverLog, Watch, WorldScenario, dug_ground

_LISTED = 3  # failed steps in a message


class _ProgramLog(RoverLog):
    """The log of a rover that follows steps."""

    def __init__(self, program: Program) -> None:
        super().__init__(program.rover)
        self.program = program

    def row(self) -> Array:
        self.step = self.program.index
        return super().row()

    def summary(self) -> Summary:
        self.least_scale = self.program.least_twist_scale
        judge = self.program.judge
        own: Summary = {"last_step_speed": judge.speed, "least_progress": judge.least}
        return super().summary() | {self.prefix + name: value for name, value in own.items()}

    def mishap(self) -> str | None:
        failures = self.program.failures
        more = f"{len(failures) - _LISTED} more steps failed" if len(failures) > _LISTED else None
        return "; ".join(filter(None, (super().mishap(), *failures[:_LISTED], more))) or None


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
    def _can_be_run(self, info: ValidationInfo) -> Self:
        self.refuse_both_kinds()
        members: Mapping[str, DrivenMember | Self]
        members = {f"rovers.{name}.": member for name, member in self.rovers.items()} or {"": self}
        if not any(member.steps for member in members.values()):
            raise InputError("steps: is missing, or empty")
        for place, member in members.items():
            limit_rows(sum(s.seconds for s in member.steps if isinstance(s, Timed)), self.log_every)
            if (info.context or {}).get("outline"):  # a sweep's worker will check it in full
                continue
            mechanism = load_mechanism(member.rover)
            for index, step in enumerate(member.steps):
                try:
                    step.check(mechanism)
                except InputError as error:
                    raise InputError(f"{place}steps[{index}]: {error}") from None
        return self

    @property
    def goal_points(self) -> list[tuple[float, float]]:
        steps = [*self.steps, *(step for member in self.rovers.values() for step in member.steps)]
        return [(step.x, step.y) for step in steps if isinstance(step, Goto)]

    def describe(self) -> str:
        steps = [*self.steps, *(step for member in self.rovers.values() for step in member.steps)]
        return f"{super().describe()}: {', '.join(dict.fromkeys(step.do for step in steps))}"

    def run(self, watch: Watch | None = None) -> Result:
        executor = CommandExecutor(self.world)
        world = executor.world
        steps = {name: member.steps for name, member in self.rovers.items()} or {"": self.steps}
        rovers = [_ProgramLog(executor.add_program(name, own)) for name, own in steps.items()]
        every = max(self.log_every, world.step)
        log = Log(["t", *(name for rover in rovers for name in rover.columns)])

        def record() -> None:
            log.add(np.concatenate([[world.time], *(rover.row() for rover in rovers)]))

        record()
        error = None
        try:
            if watch:
                watch(world, lambda: world.time)
            while executor.run_programs(until=len(log) * every):
                if len(log) > MAX_ROWS:
                    raise RefusedError(f"the log has reached {MAX_ROWS} rows: raise log_every")
                record()
        except RefusedError as stop:
            error = str(stop)
        except KeyboardInterrupt:
            error = f"interrupted at {world.time:g} s"
        if executor.fault:
            place = "" if self.rovers else f"{executor.programs[0].place}: "
            error = place + executor.fault
        sound = all(np.isfinite(rover.row()).all() for rover in rovers)
        if world.time > log.time and sound:
            record()
        summary: Summary = {"seconds": world.time}
        for rover in rovers:
            summary |= rover.summary()
        errors = filter(None, (error, *(rover.mishap() for rover in rovers if sound)))
        return Result(log.close(), {}, None, dug_ground(world)).ending(
            summary, "; ".join(errors) or None
        )
