"""What users write under `sensors` and `battery`."""

import math
import re
from typing import Annotated, Any

from pydantic import BeforeValidator, Field, SerializeAsAny, ValidationInfo, model_validator
from typing_extensions import Self

from sim_nodes.core.config import Config, Name, Triple, by_tag, number
from sim_nodes.core.errors import InputError

MAX_SENSORS = 32
FARTHEST_SEEN = 1000.0  # m
_MOST_RAYS = 2**22
_TAKEN = r"odom|cmd_vel|goal_pose|tf|tf_static|clock|diagnostics|battery_state|robot_description"
_TAKEN += r"|(robot_)?joint_(states|commands)|(rover|navigator|arm)/.*|.*camera_info"


class Sensor(Config):
    """What every sensor has. Unturned, it looks along its link's x, with z up."""

    type: Name = Field(description="`lidar`, `depth_camera`, `camera` or `imu`")
    name: str = Field(description="its topic, and what `Rover.sense` takes")
    link: str = Field("", description="the link that carries it; else the body")
    position: Triple = Field((0.0, 0.0, 0.0), description="on that link, m")
    rpy_deg: Triple = Field((0.0, 0.0, 0.0), description="about fixed x, y and z; pitch looks down")
    rate: float = number(10.0, 0.001, 1000, "samples a simulated second, at most one a time step")
    seed: int = number(0, 0, 2**31 - 1, "of its noise, with its name and `terrain.seed`")

    @model_validator(mode="after")
    def _is_a_topic(self) -> Self:
        word = r"[A-Za-z](_?[A-Za-z0-9]){0,60}"
        if not re.fullmatch(f"{word}(/{word}){{0,3}}", self.name):
            raise InputError(
                f"name: '{self.name}' cannot be a topic: start with a letter, and use only "
                "letters, digits, single underscores and `/`"
            )
        if re.fullmatch(_TAKEN, self.name) or (self.name == "imu/data" and self.type != "imu"):
            raise InputError(f"name: the rover already has a topic '{self.name}'")
        return self

    @property
    def frame(self) -> str:
        """The link that is added for it."""
        return f"{self.name.replace('/', '_')}_sensor"


class _Ranging(Sensor):
    range: tuple[float, float]

    @model_validator(mode="after")
    def _has_a_span(self) -> Self:
        if not 0 <= self.range[0] < self.range[1] <= FARTHEST_SEEN:
            raise InputError(f"range: must be [nearest, farthest], within 0 to {FARTHEST_SEEN:g}")
        return self


class Lidar(_Ranging):
    """One level ring gives a LaserScan, and any other a PointCloud2."""

    range: tuple[float, float] = Field((0.1, 30.0), description="nearest and farthest seen, m")
    beams: int = number(360, 1, 8192, "in each ring")
    rings: int = number(1, 1, 256, "spread evenly over `elevation_deg`")
    azimuth_deg: tuple[float, float] = Field((-180.0, 180.0), description="from right to left")
    elevation_deg: tuple[float, float] | None = Field(
        None, description="lowest and highest ring; else level, or ±15 for several"
    )
    noise: float = number(0.0, 0, 10, "standard deviation of a range, m")

    @model_validator(mode="after")
    def _has_a_field(self) -> Self:
        (right, left), (low, high) = self.azimuth_deg, self.elevations
        if not (-360 <= right <= left <= 361 and left - right <= 361):
            raise InputError("azimuth_deg: must be [right, left], at most a turn apart")
        if not -90 <= low <= high <= 90 or (self.rings == 1 and low != high):
            raise InputError("elevation_deg: must be [lowest, highest] of ±90, alike for one ring")
        return self

    @property
    def elevations(self) -> tuple[float, float]:
        return self.elevation_deg or ((-15.0, 15.0) if self.rings > 1 else (0.0, 0.0))

    @property
    def planar(self) -> bool:
        return self.rings == 1 and self.elevations == (0, 0)

    @property
    def bearings(self) -> tuple[float, float]:
        """The first beam's angle, and that between beams, rad. A full turn has none twice."""
        right, left = map(math.radians, self.azimuth_deg)
        if left - right > math.tau - 1e-3:
            return right, math.tau / self.beams
        return right, (left - right) / max(self.beams - 1, 1)


class Pinhole(_Ranging):
    size: tuple[int, int] = Field((320, 240), description="width and height, pixels")
    fov_deg: float = number(70.0, 1, 170, "from its left edge to its right")

    @model_validator(mode="after")
    def _has_pixels(self) -> Self:
        if min(self.size) < 1 or math.prod(self.size) > _MOST_RAYS:
            raise InputError(f"size: must be [width, height], with at most {_MOST_RAYS} pixels")
        return self

    @property
    def optical_frame(self) -> str:
        """The link with x to the right, y down and z ahead."""
        return f"{self.frame}_optical"

    @property
    def intrinsics(self) -> tuple[float, float, float]:
        """The focal length, and the centre's column and row, in pixels."""
        width, height = self.size
        return (
            width / 2 / math.tan(math.radians(self.fov_deg) / 2),
            width / 2 - 0.5,
            height / 2 - 0.5,
        )


class DepthCamera(Pinhole):
    """Each pixel is a distance along its axis."""

    range: tuple[float, float] = Field((0.05, 20.0), description="nearest and farthest depth, m")
    noise: float = number(0.0, 0, 1, "standard deviation at 1 m, which grows with depth squared, m")


class Camera(Pinhole):
    """It shows what the sun lights, and its shadows."""

    range: tuple[float, float] = Field((0.05, 100.0), description="nearest and farthest depth, m")
    colour: bool = Field(True, description="else it is grey")
    noise: float = number(0.0, 0, 1, "standard deviation, as a share of white")


class Imu(Sensor):
    """Each figure holds for each axis."""

    rate: float = number(100.0, 0.001, 1000, "samples a simulated second, at most one a time step")
    gyro_noise: float = number(0.0, 0, 10, "density of white noise, rad/s/√Hz")
    accel_noise: float = number(0.0, 0, 10, "density of white noise, m/s²/√Hz")
    gyro_bias: float = number(0.0, 0, 10, "standard deviation of the bias at the start, rad/s")
    accel_bias: float = number(0.0, 0, 10, "standard deviation of the bias at the start, m/s²")
    gyro_walk: float = number(0.0, 0, 10, "random walk of the bias, rad/s²/√Hz")
    accel_walk: float = number(0.0, 0, 10, "random walk of the bias, m/s³/√Hz")


SENSORS: dict[str, type[Sensor]] = {
    "lidar": Lidar,
    "depth_camera": DepthCamera,
    "camera": Camera,
    "imu": Imu,
}


def _pick(data: Any, info: ValidationInfo) -> Sensor:
    if isinstance(data, Sensor):
        return data
    return by_tag("type", SENSORS, data).model_validate(data, context=info.context)


AnySensor = Annotated[SerializeAsAny[Sensor], BeforeValidator(_pick)]


class Battery(Config):
    """A battery, with panels on top of the body. When it is flat, the motors brake."""

    capacity_wh: float = number(..., 0.1, 1e6, "when full, W h")
    charge: float = number(1.0, 0, 1, "at the start, as a share of that")
    voltage: float = number(28.0, 1, 1000, "nominal, for the current that is reported, V")
    idle_power: float = number(0.0, 0, 1e4, "of all but the motors, W")
    efficiency: float = number(0.7, 0.05, 1, "of each motor's gears and drive electronics")
    winding_loss: float = number(
        0.25, 0, 10, "at full torque, as a share of full torque times full speed"
    )
    panel_area: float = number(0.0, 0, 100, "facing up from the body, m²")
    panel_efficiency: float = number(0.28, 0, 1, "share of the light on them that is stored")
