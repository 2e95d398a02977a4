"""Who commands the rover: a running mode, else the latest command until it is stale."""

import math
from collections.abc import Callable, Mapping, Sequence

from sim_nodes.core.config import parse_yaml
from sim_nodes.core.errors import InputError, RefusedError, SimNodesError, unknown_name
from sim_nodes.rover import Rover, modes
from sim_nodes.rover.steps import Request

TIMEOUT = 0.5  # s


class Commander:
    """`tell(mode, state, text, progress)` hears of each change in a mode's state."""

    def __init__(self, rover: Rover, tell: Callable[[str, str, str, float], None]) -> None:
        self.rover, self._tell = rover, tell
        self._groups = groups = rover.mechanism.groups
        self._drivetrain = {*groups["wheels"], *groups["steering"]}
        self._mode: modes.Mode | None = None
        self._name, self._progress = "", 0.0
        self._twist_at: float | None = None
        self._moving: dict[str, float] = {}  # when each joint was last given a velocity

    def _need_control(self) -> None:
        if self._mode:
            raise RefusedError(f"the mode {self._name} is running; `rover/stop` cancels it")

    def twist(self, vx: float, vy: float, wz: float, held: bool = False) -> None:
        self._need_control()
        self.rover.drive(vx, vy, wz)
        self._twist_at = math.inf if held else self.rover.time
        self._moving = {
            joint: at for joint, at in self._moving.items() if joint not in self._drivetrain
        }

    @property
    def holds_twist(self) -> bool:
        return self._twist_at == math.inf

    def joints(
        self, group: str, given: Sequence[str], position: Sequence[float], velocity: Sequence[float]
    ) -> None:
        """A wheel takes its velocity, and any other joint its position if there is one."""
        self._need_control()
        if group not in self._groups:
            raise unknown_name("group", group, self._groups)
        names = [self.rover.mechanism.find_joint(name, self._groups[group]) for name in given]
        sizes = {len(position), len(velocity)} - {0}
        if sizes != {len(names)} and (names or sizes):
            raise InputError(f"{len(names)} names need as many positions or velocities")
        velocities, positions, clutches = {}, {}, {}
        for index, name in enumerate(names):
            if name in self._groups["clutches"]:
                if not position or position[index] not in (0, 1):
                    raise InputError(
                        f"{name} needs a position of 1 to close its clutch, or 0 to open it"
                    )
                clutches[name] = bool(position[index])
            elif name in self._groups["wheels"] and not velocity:
                raise InputError(f"{name} needs a velocity")
            elif velocity and (name in self._groups["wheels"] or not position):
                velocities[name] = velocity[index]
            else:
                positions[name] = position[index]
        self.rover.command(velocities=velocities, positions=positions)
        for name, closed in clutches.items():
            self.rover.set_clutch(name, closed)
        self._moving = {joint: at for joint, at in self._moving.items() if joint not in positions}
        self._moving |= dict.fromkeys(velocities, self.rover.time)
        if self._drivetrain.intersection(names):
            self._twist_at = None

    def hold(self, positions: Mapping[str, float], velocities: Mapping[str, float]) -> None:
        """Set targets that last until others replace them."""
        self._need_control()
        self.rover.command(velocities=velocities, positions=positions)
        motors = tuple(self.rover.mechanism.motors)
        held = {self.rover.mechanism.find_joint(name, motors) for name in (*positions, *velocities)}
        self._moving |= dict.fromkeys(held, math.inf)
        if self._drivetrain & held:
            self._twist_at = None

    def aim(
        self,
        position: Sequence[float],
        turn: Sequence[float],
        speed: float,
        limit: float | None,
        held: bool,
    ) -> None:
        self._need_control()
        self.rover.reach(position, turn, speed, limit or math.inf)
        self._moving |= dict.fromkeys(self._groups["arm"], math.inf if held else self.rover.time)

    def start_mode(self, text: str) -> None:
        name = text[:40]
        try:
            step = Request.parse({"mode": parse_yaml(text, "mode")}).mode
            name = step.do
            self._need_control()
            step.check(self.rover.mechanism)
            mode = step.start(self.rover)
        except SimNodesError as error:
            self._tell(name, "refused", str(error), 0.0)
            raise
        self.stop()
        self._mode = mode
        self._name = name
        self._progress = 0.0
        self._tell(name, "running", "running", 0.0)

    def _end_mode(self, state: str, text: str) -> None:
        if self._mode:
            self._mode.close()
            self._mode = None
            self._tell(self._name, state, text, 1.0 if state == "done" else self._progress)

    def stop(self) -> None:
        """Cancel any mode, and brake."""
        self._end_mode("cancelled", "cancelled")
        self.rover.stop()
        self.rover.command(brake=self._moving)
        self._twist_at, self._moving = None, {}

    def _step_mode(self, mode: modes.Mode) -> None:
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
            self.rover.command(brake=self._drivetrain)
        if stale := [joint for joint, at in self._moving.items() if at <= oldest]:
            self.rover.command(brake=stale)
            self._moving = {joint: at for joint, at in self._moving.items() if at > oldest}

    def attend(self, timeout: float) -> None:
        """Step the mode, and brake what has had no command for `timeout` seconds."""
        if self._mode:
            self._step_mode(self._mode)
        self._expire(self.rover.time - timeout + 1e-9)
