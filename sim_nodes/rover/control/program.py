"""A scenario's list of steps, as it runs on one rover."""

import math
from collections.abc import Iterator, Sequence

from sim_nodes.rover import Rover, modes
from sim_nodes.rover.control.progress import ProgressJudge
from sim_nodes.rover.control.steps import Step, Timed


class Program:
    """Takes a rover through steps. Unlike live modes, timed ones join without braking between."""

    def __init__(self, rover: Rover, steps: Sequence[Step]) -> None:
        self.rover = rover
        self.steps = steps
        self.index = 0
        """Of the step that is running."""
        self.judge = ProgressJudge(rover)
        self.failures: list[str] = []
        """A sentence for each step that did not do what it was told. The later ones still run."""
        self.least_twist_scale = 1.0
        self.due = rover.time
        """When `update` is next to be called; infinite once all steps are done."""
        self._waits = self._run()

    def _run(self) -> Iterator[float]:
        rover = self.rover
        for index, step in enumerate(self.steps):
            self.index = index
            if isinstance(step, Timed):
                step.command(rover)
                self.judge.begin()
                yield step.duration(rover)
                self._judge(step)
                step.finish(rover)
            else:
                mode = step.start(rover)
                self.judge.begin()
                for _ in mode:
                    yield modes.PERIOD
                self._judge(step)
        if len(rover.world.rovers) > 1:
            rover.stop()

    def _judge(self, step: Step) -> None:
        if failure := self.judge.judge(step):
            self.failures.append(f"{self.place}: the rover {failure}")

    def update(self) -> None:
        """Give the commands that are due. Raises RefusedError if a step cannot go on."""
        self.least_twist_scale = min(self.least_twist_scale, self.rover.twist_scale)
        self.due = self.rover.time + next(self._waits, math.inf)

    @property
    def place(self) -> str:
        """The running step, as a message names it."""
        prefix = f"{self.rover.name}/" if self.rover.world.config.rovers else ""
        return (
            f"{prefix}steps[{self.index}] ({self.steps[self.index].do})" if self.steps else prefix
        )
