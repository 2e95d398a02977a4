"""What a rover can be asked to do, as written in a scenario's steps or sent to its node."""

from collections.abc import Iterator
from typing import Annotated, Literal

import numpy as np
from pydantic import BeforeValidator, Field, ValidationInfo

from sim_nodes.core.config import Config, Name, Triple, by_tag, number
from sim_nodes.core.errors import InputError, unknown_name
from sim_nodes.mechanism import Mechanism
from sim_nodes.rover import modes
from sim_nodes.rover.navigation import NavigatorConfig, goto
from sim_nodes.rover.rover import Rover
from sim_nodes.terrain.config import FARTHEST

LONGEST = 1e6  # s
LEAST_PROGRESS = 0.1


class Step(Config):
    do: Name = Field(description="which step this is")

    @property
    def goal(self) -> tuple[float, float, float] | None:
        """Where the rover must be at its end, as (x, y, tolerance), m."""
        return None

    @property
    def brakes(self) -> bool:
        """Whether the wheels are to stand still throughout."""
        return False

    def check(self, mechanism: Mechanism) -> None:
        """Raise InputError if it needs what this rover lacks."""

    def start(self, rover: Rover) -> modes.Mode:
        """Return the mode, or raise RefusedError."""
        raise NotImplementedError


class Timed(Step):
    """One command, held for a time."""

    seconds: float = number(..., 0, LONGEST, "how long it lasts, s")

    def command(self, rover: Rover) -> None:
        raise NotImplementedError

    def duration(self, rover: Rover) -> float:
        """Return how long it lasts if it begins now, s."""
        return self.seconds

    def finish(self, rover: Rover) -> None:
        """End what should not outlast it."""

    def start(self, rover: Rover) -> modes.Mode:
        def progress() -> Iterator[float]:
            self.command(rover)
            began = rover.time
            try:
                while (elapsed := rover.time - began) < self.seconds - 1e-9:
                    yield elapsed / self.seconds
            finally:
                self.finish(rover)

        return modes.braking_after(rover, progress())


class Park(Timed):
    """Stand on the brakes."""

    @property
    def brakes(self) -> bool:
        return True

    def command(self, rover: Rover) -> None:
        rover.stop()


class Advancing(Config):
    least_progress: float = number(
        LEAST_PROGRESS,
        0,
        1,
        "share of the rim's travel below which it fails as stuck; 0 if that is expected",
    )


class Drive(Advancing, Timed):
    """Follow a twist: forward, crab, turn, or any mix of them."""

    vx: float = number(0.0, -10, 10, "forward, m/s")
    vy: float = number(0.0, -10, 10, "to the left, if all wheels steer, m/s")
    wz: float = number(0.0, -10, 10, "anticlockwise, rad/s")

    @property
    def brakes(self) -> bool:
        return not (self.vx or self.vy or self.wz)

    def check(self, mechanism: Mechanism) -> None:
        if self.vy and mechanism.steering != "all":
            raise InputError(
                "this rover cannot crab, since not all its wheels steer: leave out `vy`"
            )

    def command(self, rover: Rover) -> None:
        rover.drive(self.vx, self.vy, self.wz)


class MoveJoints(Timed):
    """Command joints by name, such as an arm's or a mast's. Those given a velocity then brake."""

    positions: dict[str, float] = Field({}, description="a target for each joint, rad or m")
    velocities: dict[str, float] = Field({}, description="a speed for each joint, rad/s or m/s")

    @property
    def brakes(self) -> bool:
        return not self.velocities

    def check(self, mechanism: Mechanism) -> None:
        for name in (*self.positions, *self.velocities):
            mechanism.find_joint(name, tuple(mechanism.motors))

    def command(self, rover: Rover) -> None:
        rover.command(positions=self.positions, velocities=self.velocities)

    def finish(self, rover: Rover) -> None:
        rover.command(brake=self.velocities)


class Reach(Step):
    """Lead the arm's tool along a straight line. It fails if the tool does not get there."""

    position: Triple = Field(description="of its tip, in the map, m")
    rpy_deg: Triple = Field((0.0, 0.0, 0.0), description="from level, in the rover's heading")
    seconds: float = number(..., 0.05, LONGEST, "that the way is to take, s")
    force_limit: float | None = number(
        None, 0.1, 1e6, "at which it gives way, N; to stop short against that is no failure"
    )

    @property
    def brakes(self) -> bool:
        return True

    def check(self, mechanism: Mechanism) -> None:
        if not mechanism.arm:
            raise InputError("this rover has no `arm`")

    def start(self, rover: Rover) -> modes.Mode:
        return modes.reach(
            rover, self.position, np.radians(self.rpy_deg), self.seconds, self.force_limit
        )


class LiftBody(Step):
    """Raise or lower the body."""

    height: float = number(..., -2, 2, "from the nominal height, m")

    def start(self, rover: Rover) -> modes.Mode:
        return modes.lift_body(rover, self.height)


class _OnWheel(Step):
    wheel: Name = Field(description="front_left, middle_right and so on")

    def check(self, mechanism: Mechanism) -> None:
        if self.wheel not in mechanism.wheel_names:
            raise unknown_name("wheel", self.wheel, mechanism.wheel_names)


class LiftWheel(_OnWheel):
    """Lift one wheel. The rover can then drive on five."""

    clearance: float = number(0.02, 0, 1, "above the soil, m")

    def start(self, rover: Rover) -> modes.Mode:
        return modes.lift_wheel(rover, self.wheel, self.clearance)


class LowerWheel(Step):
    """Put the lifted wheel down."""

    def start(self, rover: Rover) -> modes.Mode:
        return modes.lower_wheel(rover)


class FailWheel(_OnWheel):
    """Break a wheel's drive, or mend it."""

    fault: Literal["seized", "free", "none"] = Field("seized", description="what happens to it")

    def start(self, rover: Rover) -> modes.Mode:
        rover.fail_wheel(self.wheel, self.fault)
        yield 0.0


class Creep(Advancing, Step):
    """Inch along by raising and lowering the body."""

    cycles: int = number(..., -10_000, 10_000, "negative to go backwards")
    low: float | None = number(
        None, -2, 2, "the body's lowest height, m; -0.08 on the default rover"
    )
    high: float | None = number(None, -2, 2, "its highest, m; 0.16 on the default rover")
    slip: float = number(modes.CREEP_SLIP, 0, 0.9, "at which the rolling wheels are driven")

    def start(self, rover: Rover) -> modes.Mode:
        return modes.creep(rover, self.cycles, self.low, self.high, self.slip)


class Goto(Step, NavigatorConfig):
    """Plan and drive to a goal, through the points of `via` if there are any."""

    x: float = number(..., -FARTHEST, FARTHEST, "east, m")
    y: float = number(..., -FARTHEST, FARTHEST, "north, m")
    via: tuple[tuple[float, float], ...] = Field((), description="[x, y] points to pass first")

    @property
    def goal(self) -> tuple[float, float, float]:
        return self.x, self.y, self.tolerance

    def start(self, rover: Rover) -> modes.Mode:
        return goto(rover, [*self.via, (self.x, self.y)], self)


STEPS: dict[str, type[Step]] = {
    "drive": Drive,
    "park": Park,
    "move_joints": MoveJoints,
    "reach": Reach,
    "lift_body": LiftBody,
    "lift_wheel": LiftWheel,
    "lower_wheel": LowerWheel,
    "creep": Creep,
    "fail_wheel": FailWheel,
    "goto": Goto,
}


def _pick(data: object, info: ValidationInfo) -> Step:
    if isinstance(data, Step):
        return data
    return by_tag("do", STEPS, data).model_validate(data, context=info.context)


AnyStep = Annotated[Step, BeforeValidator(_pick)]


class Request(Config):
    """One step, as sent to the node."""

    mode: AnyStep
