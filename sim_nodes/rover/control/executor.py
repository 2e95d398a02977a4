"""The one executor of commands, for scenarios, live nodes, replay and lock-step.

What happens depends on the commands and the time step at which each came, and not on how the
time between them was cut up. So a live run can be repeated exactly.
"""

import functools
import hashlib
import math
from collections.abc import Callable, Iterable

from sim_nodes.core.errors import SimulationError, unknown_name
from sim_nodes.core.outcome import Finding, Reason
from sim_nodes.rover import RoverConfig, World, modes
from sim_nodes.rover.control import commands
from sim_nodes.rover.control.arbiter import IDLE, TIMEOUT, Arbiter, ModeStatus
from sim_nodes.rover.control.commands import Command
from sim_nodes.rover.control.judge import RoverJudge
from sim_nodes.rover.control.program import Program
from sim_nodes.rover.control.steps import Step


class CommandExecutor:
    """Carries out commands on a world, and keeps a clock that goes on through resets.

    Args:
        config: The world, with one rover or several.
        time: What its clock starts at, s.
    """

    def __init__(self, config: RoverConfig, time: float = 0.0) -> None:
        self.world = World.populated(config)
        self.on_mode: Callable[[str, ModeStatus], None] = lambda rover, status: None
        """Is called with each change in the status of a rover's mode."""
        self.listeners: list[Callable[[Command], None]] = []
        """Each is called with every command that was carried out, stamped with its time."""
        self.arbiters = {
            name: Arbiter(rover, functools.partial(self._report_mode, name))
            for name, rover in self.world.rovers.items()
        }
        self.programs: list[Program] = []
        self.timeout: float | None = TIMEOUT
        self.fault: SimulationError | None = None
        """Why the simulation has stopped, until it is reset."""
        self.judges: dict[str, RoverJudge] = {}
        self._settled: list[Finding] = []  # faults, and what was found before each reset
        self._epoch = time  # what resets have taken off the world's time

    def _report_mode(self, rover: str, status: ModeStatus) -> None:
        self.on_mode(rover, status)

    @property
    def time(self) -> float:
        """Simulated seconds, which never go back."""
        return round(self._epoch + self.world.time, 9)

    @property
    def stopped(self) -> bool:
        """Whether an emergency stop is in force. A reset does not end it."""
        return any(arbiter.latched for arbiter in self.arbiters.values())

    def arbiter(self, rover: str = "") -> Arbiter:
        """Return a rover's arbiter. A lone rover needs no name."""
        if not rover and len(self.arbiters) == 1:
            return next(iter(self.arbiters.values()))
        if rover not in self.arbiters:
            raise unknown_name("rover", rover, self.arbiters)
        return self.arbiters[rover]

    def start_judging(self) -> None:
        """Watch every rover from now on, for `findings`."""
        self.judges = {
            name: RoverJudge(arbiter, name if self.world.config.rovers else "the rover")
            for name, arbiter in self.arbiters.items()
        }

    def _found_by(self, judges: Iterable[RoverJudge]) -> list[Finding]:
        return [
            finding._replace(time=round(self._epoch + (finding.time or 0.0), 9))
            for judge in judges
            for finding in judge.findings()
        ]

    def findings(self) -> list[Finding]:
        """Return all that has gone wrong, before any reset too, at the times of its own clock."""
        return self._settled + self._found_by(self._trusted_judges())

    def _trusted_judges(self) -> list[RoverJudge]:
        diverged = self.fault and self.fault.reason == Reason.DIVERGED
        return [] if diverged else [*self.judges.values()]

    def apply(self, command: Command) -> None:
        """Carry out a command now, whatever its `at`. If that raises, nothing has changed."""
        match command:
            case commands.Twist():
                self.arbiter(command.rover).twist(command)
            case commands.JointCommand():
                self.arbiter(command.rover).joints(command)
            case commands.Hold():
                self.arbiter(command.rover).hold(command)
            case commands.Aim():
                self.arbiter(command.rover).aim(command)
            case commands.Mode():
                self.arbiter(command.rover).start_mode(command.step)
            case commands.Stop():
                self._stop(command.rover)
            case commands.EmergencyStop():
                for arbiter in self.arbiters.values():
                    arbiter.latch()
            case commands.Release():
                for arbiter in self.arbiters.values():
                    arbiter.latched = False
            case commands.Reset():
                self._reset(command.rover)
            case commands.PlaceRover():
                pose = command.model_dump(exclude=set(Command.model_fields))
                self.arbiter(command.rover).rover.set_pose(**pose)
            case commands.Timeout():
                self.timeout = command.seconds
            case commands.Fault():
                self.advance_to(self.time + self.world.step)
        for listener in self.listeners:
            listener(command.model_copy(update={"at": self.time}))

    def _stop(self, rover: str = "") -> None:
        for arbiter in [self.arbiter(rover)] if rover else self.arbiters.values():
            arbiter.stop()

    def _reset(self, rover: str) -> None:
        """Put one rover back or, with no name or after a fault, the whole world."""
        if rover and len(self.arbiters) > 1 and not self.fault:
            judges = [self.judges[rover]] if rover in self.judges else []
            found = self._found_by(judges)
            self.arbiter(rover).rover.reset()
            self._stop(rover)
            self._settled += found
            for judge in judges:
                judge.restart()
            return
        self._stop()
        self._settled = self.findings()
        self._epoch = self.time
        self.fault = None
        self.world.reset()
        for judge in self.judges.values():
            judge.restart()
        for name, arbiter in self.arbiters.items():
            self.on_mode(name, IDLE)
            if arbiter.latched:
                arbiter.latch()

    def digest(self) -> str:
        """Return a hash of every rover's pose and joints."""
        state = hashlib.sha256()
        for rover in self.world.rovers.values():
            joints = rover.joints
            for values in (*rover.placement, rover.twist, joints.position, joints.velocity):
                state.update(values.tobytes())
        return state.hexdigest()[:16]

    def advance(self, seconds: float) -> None:
        self.advance_to(self._epoch + self.world.stepper.data.until + seconds)

    def advance_to(self, time: float) -> None:
        """Simulate up to a time, and update modes and time-outs every 50 ms on the way.

        A failed simulation sets `fault`, and does not raise.
        """
        stepper = self.world.stepper
        data = stepper.data
        until = time - self._epoch
        try:
            while data.steps < round(until / data.step) and not self.fault:
                busy = [arbiter for arbiter in self.arbiters.values() if arbiter.busy]
                if stepper.next_due(modes.PERIOD, data.steps - 1) == data.steps:
                    for arbiter in busy:
                        arbiter.update(self.timeout or math.inf)
                due = stepper.next_due(modes.PERIOD, data.steps) * data.step
                stepper.advance_to(min(due, until) if busy else until)
        except SimulationError as error:
            self._stop()
            self.fault = error
            self._settled.append(error.finding(self.time))
            self.apply(commands.Fault())
        data.until = data.time if self.fault else max(data.until, until)

    def add_program(self, rover: str, steps: Iterable[tuple[Step, str]]) -> Program:
        """Give a rover a scenario's steps, which `run_programs` carries out."""
        self.programs.append(Program(self.arbiter(rover), steps))
        return self.programs[-1]

    def run_programs(self, until: float) -> bool:
        """Run the programs up to a time. Return False if they end or fail sooner.

        Raises:
            RefusedError: If an arbiter refuses a step. The message names it.
        """
        while not (self.fault or any(program.broken_off for program in self.programs)):
            program = min(self.programs, key=lambda each: each.due)
            if program.due == math.inf:
                return False
            if until <= program.due + 1e-9:
                self.advance_to(until)
                return not self.fault
            self.advance_to(program.due)
            if not self.fault:
                program.update()
        return False
