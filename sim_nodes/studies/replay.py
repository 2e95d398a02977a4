"""`kind: replay`: commands at their times, as a live run took them."""

import itertools

import numpy as np
from pydantic import Field, model_validator
from typing_extensions import Self

from sim_nodes.core.errors import InputError, RefusedError
from sim_nodes.rover.commands import AnyCommand, Check
from sim_nodes.rover.dispatcher import Dispatcher
from sim_nodes.studies.log import Log
from sim_nodes.studies.results import Result, Summary, limit_rows
from sim_nodes.studies.rover_log import RoverLog, Watch, WorldScenario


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
        dispatcher, faults, checks = Dispatcher(self.world), dict[str, None](), 0
        world = dispatcher.world
        rovers = [RoverLog(rover) for rover in world.rovers.values()]
        log = Log(["t", *(name for rover in rovers for name in rover.columns)])

        def record() -> None:
            log.add(np.concatenate([[dispatcher.time], *(rover.row() for rover in rovers)]))

        record()
        world.every(self.log_every, record)
        if watch:
            watch(world, lambda: dispatcher.time)
        with log.until_stopped():
            for index, command in enumerate(self.commands):
                dispatcher.advance_to(command.at)
                for rover in rovers:
                    rover.step = index
                    rover.least_scale = min(rover.least_scale, rover.rover.twist_scale)
                try:
                    faults[dispatcher.fault] = None
                    dispatcher.apply(command)
                    checks += isinstance(command, Check) and bool(command.digest)
                except (InputError, RefusedError) as refusal:
                    log.error = f"commands[{index}] ({command.do}): {refusal}"
                    break
        if dispatcher.time > log.time and not dispatcher.fault:
            record()
        summary: Summary = {"seconds": dispatcher.time}
        for rover in rovers:
            summary |= rover.summary()
        summary["checks_passed"] = checks
        mishaps = [] if dispatcher.fault else [rover.mishap() for rover in rovers]
        errors = "; ".join(filter(None, (log.error, *faults | {dispatcher.fault: None}, *mishaps)))
        return Result(log.close(), {}).ending(summary, errors or None)
