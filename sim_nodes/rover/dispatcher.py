"""A world that takes commands as they come.

What happens depends on the commands and the time step at which each came, and not on how the
time between them was cut up. So a live run can be repeated exactly.
"""

import functools
import hashlib
import math
from collections.abc import Callable

from sim_nodes.core.errors import SimulationError, unknown_name
from sim_nodes.rover import Rover, RoverConfig, World, modes
from sim_nodes.rover.commander import TIMEOUT, Commander
from sim_nodes.rover.commands import Command, Fault


class Dispatcher:
    """Keeps a commander for each rover, and a clock that goes on through resets.

    Args:
        config: The world, with one rover or several.
        time: What its clock starts at, s.
    """

    def __init__(self, config: RoverConfig, time: float = 0.0) -> None:
        self.world = World(config) if config.rovers else Rover(config).world
        self.tell: Callable[[str, str, str, str, float], None] = lambda *_: None
        """Hears of each change in a mode, as `(rover, mode, state, text, progress)`."""
        self.commanders = {
            name: Commander(rover, functools.partial(self._tell, name))
            for name, rover in self.world.rovers.items()
        }
        self.timeout: float | None = TIMEOUT
        self.fault = ""
        """Why it has stopped, until it is reset."""
        self.listeners: list[Callable[[Command], None]] = []
        """Each hears every command that was carried out, with its time."""
        self._epoch = time  # what resets have taken off the world's time

    def _tell(self, rover: str, mode: str, state: str, text: str, progress: float) -> None:
        self.tell(rover, mode, state, text, progress)

    @property
    def time(self) -> float:
        """Simulated seconds, which never go back."""
        return round(self._epoch + self.world.time, 9)

    def commander(self, rover: str) -> Commander:
        name = rover or next(iter(self.commanders)) * (len(self.commanders) == 1)
        if name not in self.commanders:
            raise unknown_name("rover", rover, self.commanders)
        return self.commanders[name]

    def apply(self, command: Command) -> None:
        """Carry out a command now, whatever its `at`."""
        command.apply(self)
        for listener in self.listeners:
            listener(command.model_copy(update={"at": self.time}))

    def reset(self, rover: str) -> None:
        """Put one rover back or, with no name or after a fault, the whole world."""
        if rover and len(self.commanders) > 1 and not self.fault:
            self.commander(rover).rover.reset()
            self.commander(rover).stop()
            return
        self._stop()
        self._epoch, self.fault = self.time, ""
        self.world.reset()
        for name in self.commanders:
            self.tell(name, "", "idle", "idle", 0.0)

    def _stop(self) -> None:
        for commander in self.commanders.values():
            commander.stop()

    def digest(self) -> str:
        state = hashlib.sha256()
        for rover in self.world.rovers.values():
            for values in (*rover.placement, rover.twist, *rover.joints[:2]):
                state.update(values.tobytes())
        return state.hexdigest()[:16]

    def advance(self, seconds: float) -> None:
        self.advance_to(self._epoch + self.world.simulation.until + seconds)

    def advance_to(self, time: float) -> None:
        """Run on. Modes and time-outs are seen to as each multiple of their period is left."""
        simulation, until = self.world.simulation, time - self._epoch
        try:
            while simulation.steps < round(until / simulation.step) and not self.fault:
                if simulation.next_due(modes.PERIOD, simulation.steps - 1) == simulation.steps:
                    for commander in self.commanders.values():
                        commander.attend(self.timeout or math.inf)
                due = simulation.next_due(modes.PERIOD, simulation.steps) * simulation.step
                simulation.advance_to(min(due, until))
        except SimulationError as error:
            self._stop()
            self.fault = str(error)
            self.apply(Fault())
        simulation.until = max(simulation.until, until) if not self.fault else simulation.time
