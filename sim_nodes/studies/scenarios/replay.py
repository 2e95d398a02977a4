"""`kind: replay`: commands at their times, as a live run took them."""

import itertools

import numpy as np
from pydantic import Field, model_validator
from typing_extensions import Self

from sim_nodes import __version__
from sim_nodes.core.errors import InputError, RefusedError
from sim_nodes.rover.control.commands import AnyCommand, Check
from sim_nodes.rover.control.executor import CommandExecutor
from sim_nodes.studies.reports.page import Verdict
from sim_nodes.studies.scenarios.log import Log
from sim_nodes.studies.scenarios.results import Result, Summary, limit_rows
from sim_nodes.studies.scenarios.rover_log import RoverLog, Watch, WorldScenario, dug_ground


class ReplayScenario(WorldScenario):
    """It ends with its last command. In the log, `step` counts the commands so far."""

    commands: tuple[AnyCommand, ...] = Field(description="each names what to `do`, and `at` when")
    recorded_with: str | None = Field(None, description="the release that recorded it")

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

    def run(self, watch: Watch | None = None) -> Result:
        executor = CommandExecutor(self.world)
        faults = dict[str, None]()
        checks = 0
        differing: list[float] = []
        refused: list[str] = []
        world = executor.world
        rovers = [RoverLog(rover) for rover in world.rovers.values()]
        log = Log(["t", *(name for rover in rovers for name in rover.columns)])

        def record() -> None:
            log.add(np.concatenate([[executor.time], *(rover.row() for rover in rovers)]))

        record()
        world.every(self.log_every, record)
        if watch:
            watch(world, lambda: executor.time)
        with log.until_stopped():
            for index, command in enumerate(self.commands):
                executor.advance_to(command.at)
                for rover in rovers:
                    rover.step = index
                    rover.least_scale = min(rover.least_scale, rover.rover.twist_scale)
                faults[executor.fault] = None
                if isinstance(command, Check) and command.digest:
                    same = command.digest == executor.digest()
                    checks += same
                    if not same:
                        differing.append(command.at)
                try:
                    executor.apply(command)
                except (InputError, RefusedError) as refusal:
                    refused.append(f"commands[{index}] ({command.do}): {refusal}")
                    if not (differing or self._is_foreign):
                        log.error = refused[0]
                        break
        if executor.time > log.time and not executor.fault:
            record()
        summary: Summary = {"seconds": executor.time}
        for rover in rovers:
            summary |= rover.summary()
        summary |= {"checks_passed": checks, "checks_failed": len(differing)}
        summary["commands_refused"] = len(refused)
        if differing and not (self._is_foreign or log.error):
            log.error = (
                f"from {differing[0]:g} s on, the state is not the recorded one: the files that it "
                "names, or the processor, must differ"
            )
        mishaps = [] if executor.fault else [rover.mishap() for rover in rovers]
        errors = "; ".join(filter(None, (log.error, *faults | {executor.fault: None}, *mishaps)))
        return Result(log.close(), {}, None, dug_ground(world)).ending(summary, errors or None)

    @property
    def _is_foreign(self) -> bool:
        return self.recorded_with not in (None, __version__)

    def verdict(self, result: Result) -> Verdict:
        if result.error or not result.summary["checks_failed"]:
            return super().verdict(result)
        return Verdict("Played to its end, with other physics", "", True)

    def notes(self, result: Result) -> list[str]:
        summary = result.summary
        if not (self._is_foreign and (summary["checks_failed"] or summary["commands_refused"])):
            return super().notes(result)
        why = (
            f"It was recorded by version {self.recorded_with}, and the physics of {__version__} "
            f"differs: see the changelog. So {summary['checks_failed']} checks differ, and "
            f"{summary['commands_refused']} commands were refused."
        )
        return [why, *super().notes(result)]
