"""Every node's parameters. It needs no ROS, so that the docs can be made from it."""

from typing import ClassVar, Literal, TypeVar

from pydantic import Field, field_validator, model_validator
from typing_extensions import Self

from sim_nodes.core.config import Config, Gravity, InputFile, Triple, number, parse_yaml
from sim_nodes.core.errors import InputError
from sim_nodes.master.names import MasterName
from sim_nodes.mechanism import Description
from sim_nodes.mechanism.description import EQUIPMENT
from sim_nodes.pendulum import PendulumConfig
from sim_nodes.pendulum.integrators import IntegratorName
from sim_nodes.ros.common.stacks import HAZARDS, hazard_lidar
from sim_nodes.rover import RoverConfig
from sim_nodes.rover.control.arbiter import TIMEOUT
from sim_nodes.rover.navigation import NavigatorConfig
from sim_nodes.teleop.controllers.names import CHOICES, ControllerChoice, parse_choice
from sim_nodes.teleop.driving.stick import DrivingConfig
from sim_nodes.teleop.link import LinkConfig
from sim_nodes.teleop.slaves.wall import SlaveConfig

_Part = TypeVar("_Part", bound=Config)
_SWING = (2.0, 2.6, 1.5)  # rad


class Parameters(Config):
    LIVE: ClassVar[tuple[str, ...]] = ()
    """Those that may be changed while the node runs."""


class _Driving(Parameters):
    stamped_cmd_vel: bool = Field(
        False, description="`cmd_vel` is a TwistStamped, as Kilted's Nav2 sends"
    )


class RoverParameters(_Driving):
    LIVE = (
        "command_timeout",
        "real_time_factor",
        "publish_tf",
        "publish_map_tf",
        "lockstep",
        "world_text",
    )

    world: InputFile | None = Field(
        None, description="a world file; those down to `start_yaw_deg` override it"
    )
    description: InputFile | None = Field(None, description="a rover description file")
    urdf: InputFile | None = Field(None, description="a URDF or xacro file")
    robot_description: str | None = Field(None, description="a URDF's text")
    description_topic: str = Field("", description="a latched topic to wait for a URDF on")
    soil: str | None = Field(None, description="a preset or a soil file")
    model: str | None = Field(
        None, description="load_number, wong_reece, bekker, or package.module:function"
    )
    gravity: str | float | None = Field(None, description="mars, moon, earth, or m/s²")
    terrain_file: InputFile | None = Field(None, description="a height map")
    slope_deg: float | None = number(None, -45, 45, "of a plane that rises along +x")
    seed: int | None = number(None, 0, 2**31 - 1, "of the procedural ground")
    rock_density: float | None = number(None, 0, 2, "scattered rocks per m²")
    start_x: float | None = number(None, -1e6, 1e6, "east, m")
    start_y: float | None = number(None, -1e6, 1e6, "north, m")
    start_yaw_deg: float | None = number(None, -360, 360, "anticlockwise from east")
    world_text: str = Field(
        "",
        description="a world file's text, in place of the above; changing it starts afresh",
    )
    hazard_lidar: bool = Field(False, description="whether it gains one to suit it, on `hazards`")
    ros2_control: bool = Field(
        False, description="whether `robot_description` has the topic-based system as its hardware"
    )
    record: str = Field("", description="a new file for the commands, for `sim-nodes replay`")
    command_timeout: float = number(
        TIMEOUT, 0.01, 1e6, "simulated seconds without a command before it brakes"
    )
    real_time_factor: float = number(1.0, 0.01, 200, "simulated seconds for each real one")
    publish_rate: float = number(25.0, 1, 200, "of the state, in real time, Hz")
    publish_tf: bool = Field(True, description="whether it publishes TF")
    publish_map_tf: bool = Field(
        True, description="whether that includes `map` to `odom`; else your localisation does"
    )
    frame_prefix: str = Field("", description="goes before every frame's name but `map`")
    publish_clock: bool = Field(True, description="whether it publishes /clock")
    lockstep: bool = Field(
        False, description="advance only on a command stamped with the current time"
    )
    period: float = number(
        0.2, 0.005, 60, "simulated seconds of a lock-step turn, and of `rover/step`"
    )
    lockstep_timeout: float = number(
        10.0, 0.1, 1e6, "real seconds after which a silent controller is given up"
    )

    @model_validator(mode="after")
    def _owns_its_clock(self) -> Self:
        if self.lockstep and not self.publish_clock:
            raise InputError("lockstep needs publish_clock, since its stamps release each period")
        return self

    @field_validator("frame_prefix")
    @classmethod
    def _ends_in_a_slash(cls, prefix: str) -> str:
        return prefix.strip("/") and prefix.strip("/") + "/"

    def make_world(self, heard_urdf: str | None = None) -> RoverConfig:
        """Return the world that these describe. `heard_urdf` came on `description_topic`."""

        def given(**values: object) -> dict[str, object]:
            return {key: value for key, value in values.items() if value is not None}

        if self.world_text:
            return RoverConfig.parse(parse_yaml(self.world_text, "world_text"))
        base = RoverConfig.from_file(self.world) if self.world else RoverConfig()
        terrain = base.terrain.model_dump(exclude_unset=True)
        if self.terrain_file or self.slope_deg is not None:
            terrain |= {"file": self.terrain_file, "slope_deg": self.slope_deg}
        source = given(
            urdf=self.urdf, robot_description=heard_urdf or self.robot_description or None
        )
        rover = Description.parse(self.description) if self.description else base.rover
        keys = rover.model_dump(include=rover.model_fields_set & EQUIPMENT)
        if rover.imported:
            keys = rover.model_dump(exclude={"urdf", "robot_description"})
        start = given(x=self.start_x, y=self.start_y, yaw_deg=self.start_yaw_deg)
        world = base.replace(
            terrain=terrain | given(seed=self.seed, rock_density=self.rock_density),
            **given(start=base.start.model_dump() | start if start else None),
            **given(rover=keys | source if source else self.description),
            **given(soil=self.soil, model=self.model, gravity=self.gravity),
        )
        if self.hazard_lidar and HAZARDS not in world.mechanism.sensors:
            sensors = [*world.rover.sensors, hazard_lidar(world.mechanism)]
            world = world.replace(rover=world.rover.replace(sensors=sensors))
        world.refuse_both_kinds()
        return world


class NavigatorParameters(_Driving, NavigatorConfig):
    LIVE = tuple(NavigatorConfig.model_fields)


class PendulumParameters(Parameters):
    integrator: IntegratorName = Field("gauss", description="changing it keeps the motion")
    trace: bool = Field(True, description="whether the links' ends leave a trace")
    on_rover: bool = Field(False, description="hang it from the rover's mast")
    touch: bool = Field(False, description="let the haptic tool push it")
    position: Triple = Field(
        (-2.2, 0.2, 1.5), description="of its pivot in the map, when not on the rover, m"
    )
    gravity: Gravity = 3.71
    step: float = number(0.001, 1e-5, 0.02, "time step, s")
    lengths: tuple[float, ...] = Field((0.4, 0.4, 0.2), description="of each link, m")
    masses: tuple[float, ...] = Field((2.0, 2.0, 1.0), description="of the links, kg")
    coms: tuple[float, ...] | None = Field(
        None, description="centres of mass from each joint, m; else halfway"
    )
    inertias: tuple[float, ...] | None = Field(None, description="about them, kg m²; else a rod's")
    dampings: tuple[float, ...] | None = Field(None, description="on each joint, N m s; else none")
    angles: tuple[float, ...] | None = Field(
        None, description="at reset, from the upward vertical, rad; else a swing"
    )
    rates: tuple[float, ...] | None = Field(None, description="at reset, rad/s")

    @model_validator(mode="after")
    def _makes_a_pendulum(self) -> Self:
        self.make_pendulum()
        return self

    def make_pendulum(self) -> PendulumConfig:
        columns = {
            "length": self.lengths,
            "mass": self.masses,
            "com": self.coms,
            "inertia": self.inertias,
            "damping": self.dampings,
        }
        given = {key: values for key, values in columns.items() if values is not None}
        count = len(self.lengths)
        if any(len(values) != count for values in given.values()):
            raise InputError(
                "lengths, masses and the other lists must be equally long: set them together"
            )
        links = [{key: values[i] for key, values in given.items()} for i in range(count)]
        usual = () if self.on_rover or self.touch else (_SWING * count)[:count]
        start = {"links": links, "angles": self.angles or usual, "rates": self.rates or ()}
        method = self.model_dump(include={"gravity", "step", "integrator"})
        return PendulumConfig.parse(method | start)


PendulumParameters.LIVE = tuple(PendulumParameters.model_fields)


class BridgeParameters(Parameters):
    LIVE = ("mode", "scene", "cloud_resolution", "delay")

    master: MasterName = Field(
        "auto", description="`auto` is `serial` if the port answers at start-up, else `simulated`"
    )
    port: str = Field("", description="the master's serial port")
    profile: str = Field("", description="a device profile's name or file; else the master's own")
    mode: Literal["touch", "drive", "probe", "arm"] = Field(
        "touch",
        description="touch the scene, drive the rover, probe the ground beside it, or lead its arm",
    )
    scene: str = Field("", description="a scene file, or `empty`; else a rock on a floor")
    tool: str = Field("point", description="a tool in YAML, as in a scenario")
    hand_script: InputFile | None = Field(
        None, description="a file with the `path` of the simulated hand"
    )
    task: InputFile | None = Field(
        None, description="a scenario of `kind: manipulation`, whose arm the master then leads"
    )
    delay: float | None = number(None, 0, 60, "of a task's link, one way, s; else its file's")
    blind: bool = Field(
        False, description="whether the task is a study's trial, which is neither told nor changed"
    )
    joy_axes: tuple[int, int, int, int] = Field(
        (1, 0, 4, 3), description="of `haptic/joy`, for ahead, left, up and pitch; −1 for none"
    )
    joy_turn_axes: tuple[int, int] = Field((6, 7), description="for yaw and roll, if it has them")
    joy_grip: int = number(0, -1, 100, "its button that closes and opens a gripper; −1 for none")
    joy_speed: float = number(0.03, 0.001, 0.25, "of the simulated hand at full deflection, m/s")
    tick_log: str = Field("", description="a new CSV file, for a row at every tick of the servo")
    cloud_resolution: float = number(
        0.005, 1e-4, 1, "side of the cubes that a point cloud fills, m"
    )
    position: Triple = Field((0.0, -1.6, 0.8), description="of `haptic_base` in the map, m")
    publish_rate: float = number(100.0, 1, 250, "of pose and force, Hz")

    @model_validator(mode="after")
    def _has_one_scene(self) -> Self:
        if self.task and self.scene not in ("", "empty"):
            raise InputError("scene: a `task` has its own solids: put yours under its `task.scene`")
        return self


class TeleopParameters(_Driving, DrivingConfig):
    LIVE = tuple(name for name in DrivingConfig.model_fields if name != "seed")


class ArmLink(Config):
    """How a master leads the rover's arm."""

    feedback: Literal["virtual", "direct", "none"] = Field(
        "virtual", description="the model's force at once, the arm's a round trip late, or none"
    )
    scale: float = number(3.0, 0.1, 100, "metres of the tool for each of the master")
    force_scale: float = number(15.0, 0.1, 1e4, "newtons on the tool for each on the hand")
    force_limit: float = number(100.0, 0.1, 1e4, "the most that the arm presses with, N")
    force_margin: float = number(10.0, 0.1, 1e4, "the most beyond what the operator feels, N")
    arm_speed: float = number(0.1, 0.001, 1, "the fastest that the tool follows, m/s")
    ground_stiffness: float = number(2000.0, 10, 1e6, "of the model where nothing has touched, N/m")


class SlaveParameters(Parameters, LinkConfig, SlaveConfig, ArmLink):
    LIVE = tuple(name for name in LinkConfig.model_fields if name != "seed")

    remote: Literal["wall", "arm"] = Field(
        "wall",
        description="a level wall, or the rover's arm",
    )
    controller: str = Field("", description=f"in YAML, in place of `feedback`: {CHOICES}")
    force_limit: float | None = number(  # type: ignore[assignment]
        None, 0.1, 1e4, "the most that it presses with, N; 40 for the wall, and 100 for the arm"
    )
    force_margin: float | None = number(  # type: ignore[assignment]
        None, 0.1, 1e4, "the most beyond what the operator feels, N; 5 and 10 likewise"
    )
    model_height: float = number(-0.03, -10, 10, "of the top of the scene's first object, m")
    wall_height: float = number(-0.03, -10, 10, "of the real wall, m")
    wall_mass: float = number(0.36, 0, 1e4, "of the real wall, kg")
    wall_damping: float = number(326.0, 0, 1e6, "of the real wall, N s/m")
    wall_stiffness: float = number(1225.0, 1, 1e7, "of the real wall, N/m")

    @property
    def choice(self) -> ControllerChoice | None:
        return parse_choice(parse_yaml(self.controller, "controller")) if self.controller else None

    def part(self, kind: type[_Part]) -> _Part:
        """Return those for one far end, with its own defaults."""
        return kind.parse(self.model_dump(include=set(kind.model_fields), exclude_none=True))


class ConsoleParameters(Parameters):
    host: str = Field(
        "127.0.0.1", description="address to serve on; anyone who reaches it can drive"
    )
    http_port: int = number(8080, 1, 65535, "the first port to try")
    shadows: bool = Field(True, description="turn them off for a browser without a graphics card")


NODES: dict[str, type[Parameters]] = {
    "rover": RoverParameters,
    "navigator": NavigatorParameters,
    "pendulum": PendulumParameters,
    "haptic_bridge": BridgeParameters,
    "teleop": TeleopParameters,
    "slave": SlaveParameters,
    "console": ConsoleParameters,
}
