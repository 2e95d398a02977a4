"""`kind: replay`: commands at their times, as a live run took them."""

import itertools

import numpy as np
from pydantic import Field, model_validator
from typing_extensions import Self

from sim_nodes.core.errors import InputError, RefusedError
from sim_nodes.rover.control.commands import AnyCommand, Check
from sim_nodes.rover.control.executor import CommandExecutor
from sim_nodes.studies.scenarios.log import Log
from sim_nodes.studies.scenarios.results import Result, Summary, limit_rows
from sim_nodes.studies.scenarios.rover_log import RoverLog, Watch, WorldScenario


class ReplayScenario(WorldScenario):
    """It ends with its last command. In the log, `step` counts the commands so far."""

    commands: tuple[AnyCommand, ...] = Field(description="each names what to `do`, and `at` when")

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
                try:
                    faults[executor.fault] = None
                    executor.apply(command)
                    checks += isinstance(command, Check) and bool(command.digest)
                except (InputError, RefusedError) as refusal:
                    log.error = f"commands[{index}] ({command.do}): {refusal}"
                    break
        if executor.time > log.time and not executor.fault:
            record()
        summary: Summary = {"seconds": executor.time}
        for rover in rovers:
            summary |= rover.summary()
        summary["checks_passed"] = checks
        mishaps = [] if executor.fault else [rover.mishap() for rover in rovers]
        errors = "; ".join(filter(None, (log.error, *faults | {executor.fault: None}, *mishaps)))
        return Result(log.close(), {}).ending(summary, errors or None)
