"""Everything that can be done to a running world, as data that can be recorded and done again."""

from typing import Annotated

from pydantic import BeforeValidator, Field, SerializeAsAny, ValidationInfo

from sim_nodes.core.config import Config, Name, Triple, by_tag, number


class Command(Config):
    do: Name = Field("", description="which command this is")
    at: float = number(0.0, 0, 1e9, "simulated seconds from the start, which a reset keeps")
    rover: str = Field("", description="whose it is; else the only rover's, or the whole world's")


class Twist(Command):
    """What came on `cmd_vel`."""

    do: Name = "twist"
    vx: float = Field(0.0, description="forward, m/s")
    vy: float = Field(0.0, description="to the left, m/s")
    wz: float = Field(0.0, description="anticlockwise, rad/s")
    held: bool = Field(False, description="it never times out")


class JointCommand(Command):
    """A JointState that came on `rover/cmd/GROUP`."""

    do: Name = "joints"
    group: str = Field("joints", description="`wheels`, `steering` and so on")
    name: tuple[str, ...] = Field(description="of each joint")
    position: tuple[float, ...] = Field((), description="none, or one for each joint, rad or m")
    velocity: tuple[float, ...] = Field((), description="the same, in rad/s or m/s")
    effort: tuple[float, ...] = Field((), description="the same, in N m or N")


class Hold(Command):
    """Targets from ros2_control or a lock-step controller, which never time out."""

    do: Name = "hold"
    positions: dict[str, float] = Field({}, description="by joint, rad or m")
    velocities: dict[str, float] = Field({}, description="by joint, rad/s or m/s")
    torques: dict[str, float] = Field({}, description="by joint, N m or N")
    clutches: dict[str, bool] = Field({}, description="by joint: whether it is closed")


class Aim(Command):
    """What came on `arm/target` or `arm/servo`."""

    do: Name = "aim"
    position: Triple = Field(description="of the tool's tip, in the map, m")
    turn: tuple[float, float, float, float] = Field(description="as (w, x, y, z)")
    speed: float = number(0.1, 1e-3, 2, "on its way there, m/s")
    force_limit: float | None = number(None, 1e-3, 1e6, "at which it gives way, N")
    held: bool = Field(True, description="it never times out")


class Mode(Command):
    """What came on `rover/mode/command`."""

    do: Name = "mode"
    step: str = Field(description="one rover step, in YAML")


class Stop(Command):
    """Cancel the mode, and brake."""

    do: Name = "stop"


class EmergencyStop(Command):
    """Brake every motor of every rover, and refuse all motion until `release`."""

    do: Name = "emergency_stop"


class Release(Command):
    """End an emergency stop. Nothing moves until it is commanded anew."""

    do: Name = "release"


class Reset(Command):
    """Go back to the start."""

    do: Name = "reset"


class PlaceRover(Command):
    """Put the rover somewhere, at rest."""

    do: Name = "place"
    x: float = Field(description="east, m")
    y: float = Field(description="north, m")
    yaw: float = Field(0.0, description="anticlockwise from east, rad")
    z: float | None = Field(None, description="of `base_link`, m; else it stands on the ground")
    roll: float | None = Field(None, description="rad; else it lies along the ground")
    pitch: float | None = Field(None, description="nose down, rad")


class Timeout(Command):
    """Set how long a twist, a velocity or a torque lasts."""

    do: Name = "timeout"
    seconds: float | None = number(None, 0.01, 1e6, "simulated; else for good")


class Fault(Command):
    """Where the run failed as it took its next step. That step is tried again."""

    do: Name = "fault"


class Check(Command):
    """Check that every rover's joints and pose are, bit for bit, what they were."""

    do: Name = "check"
    digest: str = Field("", description="of that state; without one, it only marks the time")


COMMANDS: dict[str, type[Command]] = {
    kind.model_fields["do"].default: kind for kind in Command.__subclasses__()
}


def _pick(data: object, info: ValidationInfo) -> Command:
    if isinstance(data, Command):
        return data
    return by_tag("do", COMMANDS, data).model_validate(data, context=info.context)


AnyCommand = Annotated[SerializeAsAny[Command], BeforeValidator(_pick)]
