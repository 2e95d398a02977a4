"""`kind: replay`: commands at their times, as a live run took them."""

import itertools
from collections.abc import Mapping

from pydantic import Field, ValidationInfo, model_validator
from typing_extensions import Self

from sim_nodes import __version__
from sim_nodes.core.errors import InputError, RefusedError
from sim_nodes.core.outcome import Finding, Reason
from sim_nodes.rover.control.commands import AnyCommand, Check, Command
from sim_nodes.studies.episode import Episode
from sim_nodes.studies.log import limit_rows
from sim_nodes.studies.results import Result
from sim_nodes.studies.scenarios.rover_log import WorldEpisode, WorldScenario

_BEFORE_NAMED_LAWS = ("0.1.0", "0.2.0", "0.3.0")


class _ReplayEpisode(WorldEpisode):
    def __init__(self, scenario: "ReplayScenario") -> None:
        super().__init__(scenario)
        self._scenario = scenario
        self._next = 0
        self._checks = dict.fromkeys(("checks_passed", "checks_failed", "commands_refused"), 0)
        self._differences: list[Finding] = []

    def advance_to(self, time: float) -> bool:
        commands = self._scenario.commands
        for index in range(self._next, len(commands)):
            if time <= commands[index].at + 1e-9:
                self._run_to(time)
                if not self.executor.fault:
                    return True
            self._run_to(commands[index].at)
            self._next = index + 1
            self._apply(index, commands[index])
        return False

    def _run_to(self, time: float) -> None:
        self.executor.advance_to(time)
        for log in self.rovers:
            log.step = self._next

    def _apply(self, index: int, command: Command) -> None:
        """Once its state differs from the recording's, a command may be refused for that."""
        foreign = self._scenario.is_foreign
        for log in self.rovers:
            log.least_scale = min(log.least_scale, log.rover.twist_scale)
        if isinstance(command, Check) and command.digest:
            same = command.digest == self.executor.digest()
            self._checks["checks_passed" if same else "checks_failed"] += 1
            if not (same or foreign or self._differences):
                message = (
                    f"from {command.at:g} s on, the state is not the recorded one: the files that "
                    "it names, or the processor, must differ"
                )
                self._differences.append(Finding(Reason.REPLAY_DIFFERS, message, command.at))
        try:
            self.executor.apply(command)
        except (InputError, RefusedError) as refusal:
            self._checks["commands_refused"] += 1
            if not (foreign or self._differences):
                raise RefusedError(f"commands[{index}] ({command.do}): {refusal}") from None

    def figures(self) -> dict[str, float | None]:
        return super().figures() | self._checks

    def findings(self, finished: bool) -> list[Finding]:
        return self._differences + super().findings(finished)


class ReplayScenario(WorldScenario):
    """It ends with its last command. In the log, `step` counts the commands so far."""

    commands: tuple[AnyCommand, ...] = Field(description="each names what to `do`, and `at` when")
    recorded_with: str | None = Field(None, description="the release that recorded it")

    @classmethod
    def expand(cls, data: object, info: ValidationInfo) -> object:
        """Up to 0.3.0 every recording named `wong_reece`, which then stood for the usual law."""
        data = super().expand(data, info)
        if isinstance(data, Mapping) and data.get("recorded_with") in _BEFORE_NAMED_LAWS:
            return {
                key: value for key, value in data.items() if (key, value) != ("model", "wong_reece")
            }
        return data

    @model_validator(mode="after")
    def _can_be_run(self) -> Self:
        self.refuse_both_kinds()
        if not self.commands:
            raise InputError("commands: is empty")
        for index, (before, after) in enumerate(itertools.pairwise(self.commands), 1):
            if after.at < before.at:
                raise InputError(f"commands[{index}]: `at` goes back, from {before.at:g} s")
        limit_rows(self.commands[-1].at, self.log_every)
        return self

    def build(self) -> Episode:
        return _ReplayEpisode(self)

    @property
    def is_foreign(self) -> bool:
        return self.recorded_with not in (None, __version__)

    def success(self, result: Result) -> tuple[str, str]:
        heading, basis = super().success(result)
        other = result.figures["checks_failed"]
        return "Played to its end, with other physics" if other else heading, basis

    def notes(self, result: Result) -> list[str]:
        summary = result.figures
        if not (self.is_foreign and (summary["checks_failed"] or summary["commands_refused"])):
            return super().notes(result)
        why = (
            f"It was recorded by version {self.recorded_with}, and the physics of {__version__} "
            f"differs: see the changelog. So {summary['checks_failed']} checks differ, and "
            f"{summary['commands_refused']} commands were refused."
        )
        return [why, *super().notes(result)]
