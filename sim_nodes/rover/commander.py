"""Who commands the rover: a running mode, else the latest command until it is stale."""

from collections.abc import Callable, Collection, Sequence
from typing import Protocol

from sim_nodes.core.config import parse_yaml
from sim_nodes.core.errors import InputError, RefusedError, SimNodesError
from sim_nodes.rover import Rover, World, modes
from sim_nodes.rover.steps import Request

TIMEOUT = 0.5  # s


class JointCommand(Protocol):
    """What is read of a JointState."""

    name: Sequence[str]
    position: Sequence[float]
    velocity: Sequence[float]


class Commander:
    """`tell(mode, state, text, progress)` hears of each change in a mode's state."""

    def __init__(self, rover: Rover, tell: Callable[[str, str, str, float], None]) -> None:
        self._rover, self._tell = rover, tell
        self._groups = groups = rover.mechanism.groups
        self._drivetrain = {*groups["wheels"], *groups["steering"]}
        self._mode: modes.Mode | None = None
        self._name, self._progress, self._due = "", 0.0, 0.0
        self._twist_at: float | None = None
        self._moving: dict[str, float] = {}  # when each joint was last given a velocity

    def _need_control(self) -> None:
        if self._mode:
            raise RefusedError(f"the mode {self._name} is running; `rover/stop` cancels it")

    def twist(self, vx: float, vy: float, wz: float) -> None:
        self._need_control()
        self._rover.drive(vx, vy, wz)
        self._twist_at = self._rover.time
        self._moving = {
            joint: at for joint, at in self._moving.items() if joint not in self._drivetrain
        }

    def joints(self, group: str, message: JointCommand) -> None:
        """A wheel takes its velocity, and any other joint its position if there is one."""
        self._need_control()
        names = [
            self._rover.mechanism.find_joint(name, self._groups[group]) for name in message.name
        ]
        sizes = {len(message.position), len(message.velocity)} - {0}
        if sizes != {len(names)} and (names or sizes):
            raise InputError(f"{len(names)} names need as many positions or velocities")
        velocities, positions, clutches = {}, {}, {}
        for index, name in enumerate(names):
            if name in self._groups["clutches"]:
                if not message.position or message.position[index] not in (0, 1):
                    raise InputError(
                        f"{name} needs a position of 1 to close its clutch, or 0 to open it"
                    )
                clutches[name] = bool(message.position[index])
            elif name in self._groups["wheels"] and not message.velocity:
                raise InputError(f"{name} needs a velocity")
            elif message.velocity and (name in self._groups["wheels"] or not message.position):
                velocities[name] = message.velocity[index]
            else:
                positions[name] = message.position[index]
        self._rover.command(velocities=velocities, positions=positions)
        for name, closed in clutches.items():
            self._rover.set_clutch(name, closed)
        self._moving = {joint: at for joint, at in self._moving.items() if joint not in positions}
        self._moving |= dict.fromkeys(velocities, self._rover.time)
        if self._drivetrain.intersection(names):
            self._twist_at = None

    def start_mode(self, text: str) -> None:
        name = text[:40]
        try:
            step = Request.parse({"mode": parse_yaml(text, "mode")}).mode
            name = step.do
            self._need_control()
            step.check(self._rover.mechanism)
            mode = step.start(self._rover)
        except SimNodesError as error:
            self._tell(name, "refused", str(error), 0.0)
            raise
        self.stop()
        self._mode = mode
        self._name = name
        self._progress = 0.0
        self._due = self._rover.time
        self._tell(name, "running", "running", 0.0)

    def _end_mode(self, state: str, text: str) -> None:
        if self._mode:
            self._mode.close()
            self._mode = None
            self._tell(self._name, state, text, 1.0 if state == "done" else self._progress)

    def stop(self) -> None:
        """Cancel any mode, and brake."""
        self._end_mode("cancelled", "cancelled")
        self._rover.stop()
        self._rover.command(brake=self._moving)
        self._twist_at, self._moving = None, {}

    def _step_mode(self, mode: modes.Mode) -> None:
        self._due = self._rover.time + modes.PERIOD - 1e-9
        try:
            progress = next(mode)
        except StopIteration:
            self._end_mode("done", "done")
        except RefusedError as error:
            self._end_mode("failed", str(error))
        else:
            if abs(progress - self._progress) >= 0.02:
                self._progress = progress
                self._tell(self._name, "running", "running", progress)

    def _expire(self, oldest: float) -> None:
        if self._twist_at is not None and self._twist_at <= oldest:
            self._twist_at = None
            self._rover.command(brake=self._drivetrain)
        if stale := [joint for joint, at in self._moving.items() if at <= oldest]:
            self._rover.command(brake=stale)
            self._moving = {joint: at for joint, at in self._moving.items() if at > oldest}

    def attend(self, timeout: float) -> None:
        """Step the mode if that is due, and brake what has had no command for `timeout` seconds."""
        if self._mode and self._rover.time >= self._due:
            self._step_mode(self._mode)
        self._expire(self._rover.time - timeout + 1e-9)


def advance(
    world: World, commanders: Collection[Commander], seconds: float, timeout: float
) -> None:
    """Run a world on, attending to each of its rovers' commanders."""
    while seconds > 1e-9:
        for commander in commanders:
            commander.attend(timeout)
        world.advance(min(seconds, modes.PERIOD))
        seconds -= modes.PERIOD
