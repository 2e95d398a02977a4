"""The base class of every sensor, ours and users'."""

import re
from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from typing import Annotated, Any, ClassVar, NamedTuple

from pydantic import AfterValidator, Field, ValidationInfo, model_validator
from typing_extensions import Self

from sim_nodes.core.config import Config, Triple, number, spell_plugin
from sim_nodes.core.errors import InputError
from sim_nodes.sensors.context import FARTHEST_SEEN, SensorContext

MAX_SENSORS = 32
_TAKEN = r"odom|cmd_vel|goal_pose|tf|tf_static|clock|diagnostics|battery_state|robot_description"
_TAKEN += r"|(robot_)?joint_(states|commands)|(rover|navigator|arm)/.*|.*camera_info"


def check_topic(key: str, name: str) -> None:
    word = r"[A-Za-z](_?[A-Za-z0-9]){0,60}"
    if not re.fullmatch(f"{word}(/{word}){{0,7}}", name):
        raise InputError(
            f"{key}: '{name}' cannot be a topic: start with a letter, and use only "
            "letters, digits, single underscores and `/`"
        )


def _optional_topic(name: str, info: ValidationInfo) -> str:
    if name:
        check_topic(str(info.field_name), name)
    return name


OptionalTopic = Annotated[str, AfterValidator(_optional_topic)]


class SensorTopic(NamedTuple):
    """One of a sensor's topics.

    Attributes:
        name: Within the rover's namespace.
        message_type: Such as `sensor_msgs/Range`.
        message: Turns a reading into the message's fields, as `Sensor.message` does.
        best_effort: Whether it may drop messages. Else it is reliable, which suits any subscriber.
        measured: False if the message is always the same. `message` is then given None.
        frame: For its header, if that is not the sensor's.
    """

    name: str
    message_type: str
    message: Callable[[Any], Mapping[str, object]]
    best_effort: bool = False
    measured: bool = True
    frame: str = ""


class Sensor(Config):
    """A sensor on a link. Unturned, it looks along that link's x, with z up.

    For your own, subclass this: declare its keys as pydantic fields, set `message_type`, and
    define `measure` and `message`. A file names it as `type: package.module:Class`. It then has a
    frame in TF, answers `Rover.sense`, and is published live and written to bags at its `rate`.

    Attributes:
        message_type: The ROS type of its topic, such as `sensor_msgs/Range`.
        message_definition: The text of the `.msg` file, if that type is not one of ROS's own.
    """

    message_type: ClassVar[str] = ""
    message_definition: ClassVar[str] = ""

    type: Annotated[str, AfterValidator(spell_plugin)] = Field(
        description="one of those listed, or `package.module:Class`"
    )
    name: str = Field(description="its topic, and what `Rover.sense` takes")
    link: str = Field("", description="the link that carries it; else the body")
    position: Triple = Field((0.0, 0.0, 0.0), description="on that link, m")
    rpy_deg: Triple = Field((0.0, 0.0, 0.0), description="about fixed x, y and z; pitch looks down")
    frame_id: str = Field("", description="the frame in its headers; else one of its own")
    rate: float = number(10.0, 0.001, 1000, "samples a simulated second, at most one a time step")
    seed: int = number(0, 0, 2**31 - 1, "of its noise, with its name and `terrain.seed`")

    @model_validator(mode="after")
    def _has_a_topic(self) -> Self:
        check_topic("name", self.name)
        if re.fullmatch(_TAKEN, self.name) or (self.name == "imu/data" and self.type != "imu"):
            raise InputError(f"name: the rover already has a topic '{self.name}'")
        unset = not self.message_type and type(self).topics is Sensor.topics
        if unset or not isinstance(self.message_type, str):
            raise InputError(
                f"{self.type} must set `message_type` to text, such as 'sensor_msgs/Range'"
            )
        return self

    @property
    def frame(self) -> str:
        """The link that is added for it."""
        return f"{self.name.replace('/', '_')}_sensor"

    @property
    def reading_frame(self) -> str:
        """The link in whose axes it measures."""
        return self.frame

    @abstractmethod
    def measure(self, context: SensorContext) -> Any:
        """Return a reading, of any type. `Rover.sense` returns it.

        It is called only when somebody wants a reading, so it must keep no state of its own.

        Args:
            context: The time, the sensor's pose and motion, rays, and seeded noise.
        """

    @abstractmethod
    def message(self, reading: Any) -> Mapping[str, object]:
        """Return the fields of its message by name, with a dict for each nested message.

        The header is added for you, and fields that are left out are zero.

        Args:
            reading: What `measure` returned.
        """

    def topics(self, sensors: Sequence["Sensor"]) -> list[SensorTopic]:
        """Return its topics. Override this if it has more than one.

        Args:
            sensors: All those on its rover, for a name that must not clash with theirs.
        """
        return [SensorTopic(self.name, self.message_type, self.message)]


class RangingSensor(Sensor):
    """One that casts rays."""

    range: tuple[float, float]

    @model_validator(mode="after")
    def _has_a_span(self) -> Self:
        if not 0 <= self.range[0] < self.range[1] <= FARTHEST_SEEN:
            raise InputError(f"range: must be [nearest, farthest], within 0 to {FARTHEST_SEEN:g}")
        return self
