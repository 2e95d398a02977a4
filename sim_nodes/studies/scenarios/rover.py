"""`kind: rover`: a list of steps for one rover, or for each of several."""

from collections.abc import Mapping

from pydantic import Field, ValidationInfo, model_validator
from typing_extensions import Self

from sim_nodes.core.errors import InputError
from sim_nodes.core.jit import Array
from sim_nodes.mechanism import load_mechanism
from sim_nodes.rover.config import Member
from sim_nodes.rover.control.steps import AnyStep, Goto, Timed
from sim_nodes.studies.episode import Episode
from sim_nodes.studies.log import limit_rows
from sim_nodes.studies.scenarios.rover_log import WorldEpisode, WorldScenario


class _StepsEpisode(WorldEpisode):
    def __init__(self, scenario: "RoverScenario") -> None:
        super().__init__(scenario)
        members: list[DrivenMember | RoverScenario] = [*scenario.rovers.values()] or [scenario]
        for log, member in zip(self.rovers, members, strict=True):
            labels = [f"{log.prefix}steps[{i}] ({step.do})" for i, step in enumerate(member.steps)]
            self.executor.add_program(log.rover.name, zip(member.steps, labels, strict=True))

    def advance_to(self, time: float) -> bool:
        return self.executor.run_programs(until=time)

    def row(self) -> Array | None:
        for log, program in zip(self.rovers, self.executor.programs, strict=True):
            log.step = program.index
        return super().row()

    def figures(self) -> dict[str, float | None]:
        own: dict[str, float | None] = {}
        for log, program in zip(self.rovers, self.executor.programs, strict=True):
            progress = self.executor.judges[log.rover.name].progress
            own[log.prefix + "least_twist_scale"] = program.least_twist_scale
            own[log.prefix + "last_step_speed"] = progress.speed
            own[log.prefix + "least_progress"] = progress.least
        return super().figures() | own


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

    def build(self) -> Episode:
        return _StepsEpisode(self)
