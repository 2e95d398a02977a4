"""A scenario's list of steps, as it runs on one rover."""

import math
from collections.abc import Iterator, Sequence

from sim_nodes.rover import Rover, modes
from sim_nodes.rover.control.steps import Step, Timed


class Program:
    """Takes a rover through steps. Unlike live modes, timed ones join without braking between."""

    def __init__(self, rover: Rover, steps: Sequence[Step]) -> None:
        self.rover = rover
        self.steps = steps
        self.index = 0
        """Of the step that is running."""
        self.began = rover.time, rover.pose
        """The time and the pose at that step's start."""
        self.least_twist_scale = 1.0
        self.due = rover.time
        """When `update` is next to be called; infinite once all steps are done."""
        self._waits = self._run()

    def _run(self) -> Iterator[float]:
        rover = self.rover
        for index, step in enumerate(self.steps):
            self.index = index
            began = rover.time, rover.pose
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
