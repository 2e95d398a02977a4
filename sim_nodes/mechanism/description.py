"""What users write under `rover:`, to name a URDF or to size a built-in layout."""

from collections.abc import Mapping
from pathlib import Path
from typing import Literal

from pydantic import (
    Field,
    SerializerFunctionWrapHandler,
    ValidationInfo,
    field_validator,
    model_serializer,
    model_validator,
)
from typing_extensions import Self

from sim_nodes.core.config import (
    Config,
    InputFile,
    Triple,
    canonical,
    input_file,
    number,
    read_yaml,
)
from sim_nodes.core.errors import InputError, unknown_name
from sim_nodes.mechanism.arm import Arm
from sim_nodes.mechanism.sizing import AXLES, PRESETS, sizes_to_suit
from sim_nodes.mechanism.urdf.files import PackageFolders
from sim_nodes.sensors.kinds import AnySensor
from sim_nodes.sensors.power import Battery
from sim_nodes.sensors.sensor import MAX_SENSORS

EQUIPMENT = {"sensors", "battery", "arm", "payloads"}
"""The keys for what a rover carries, which stay when it is swapped for another."""
_URDF_ONLY = {"urdf", "robot_description", "packages", "xacro_args", "wheels", "forward", "up"}
_EITHER = {"mass", "centre_of_mass", "payloads", "couplings", "held", "grousers", "grouser_height"}
_EITHER |= {"wheel_stiffness", "wheel_hysteresis"}
_EITHER |= {"wheel_radius", "wheel_width", "wheel_torque", "wheel_speed"}
_EITHER |= {"steer_torque", "steer_speed", "sensors", "battery", "arm", "gains", "springs"}


class Payload(Config):
    """A box of equipment, fixed to the rover. It adds to `mass`."""

    mass: float = number(..., 1e-3, 3000, "of the box, kg")
    position: Triple = Field((0.0, 0.0, 0.0), description="of its centre on the link, m")
    size: Triple = Field((0.1, 0.1, 0.1), description="length, width and height, m")
    link: str = Field("", description="the link that carries it; else the body")

    @model_validator(mode="after")
    def _has_volume(self) -> Self:
        if not all(1e-3 <= side <= 5 for side in self.size):
            raise InputError("size: each side must be from 0.001 to 5")
        return self


class Coupling(Config):
    """Two joints geared together, as by a differential."""

    joints: tuple[str, str] = Field(description="their names")
    ratio: float = number(-1.0, -100, 100, "turn of the second for each turn of the first")


class Gains(Config):
    """A servo's gains. On a sliding joint, read N for N m and m for rad."""

    stiffness: float | None = number(None, 0, 1e9, "against the error in angle, N m/rad")
    damping: float | None = number(None, 0, 1e9, "against the error in speed, N m s/rad")


class JointSpring(Config):
    """On a joint. What is left out stays as it was. On a slide, read N for N m and m for rad."""

    stiffness: float | None = number(None, 0, 1e9, "N m/rad; with any, it needs no motor")
    damping: float | None = number(None, 0, 1e9, "N m s/rad")
    friction: float | None = number(None, 0, 1e9, "dry, N m")
    rest: float | None = number(None, -100, 100, "where the spring is slack, rad")


class Description(Config):
    """A URDF, or the figures of a built-in layout. A YAML, URDF or xacro file's path will do too.

    The defaults are Zhurong-like, from public figures, not flight drawings. Offsets are from the
    rocker pivot, where `base_link` is. Beside `urdf`, a key that is given replaces the file's
    value, and no default applies.
    """

    urdf: InputFile | None = Field(None, description="a URDF or xacro file")
    robot_description: str | None = Field(None, description="a URDF's text, in place of its file")
    packages: PackageFolders = Field({}, description="the folder of each ROS package that it names")
    xacro_args: dict[str, str | int | float | bool] = Field(
        {}, description="for its `xacro:arg` tags"
    )
    wheels: tuple[str, ...] = Field((), description="its wheel joints, if they are not found")
    forward: str | None = Field(None, description="its base's forward axis, such as `x` or `-y`")
    up: str | None = Field(None, description="its base's upward axis, likewise")
    springs: dict[str, JointSpring] = Field({}, description="by joint, in place of the file's")
    couplings: tuple[Coupling, ...] = Field((), description="joints tied by a ratio")
    held: tuple[str, ...] = Field((), description="joints that a motor holds, not free to swing")
    preset: Literal["zhurong", "scarecrow", "scarab"] = Field(
        "zhurong", description="a built-in rover; other keys override it"
    )
    suspension: Literal["active", "rocker_bogie", "rocker", "rigid", "sprung"] = Field(
        "active", description="a built-in layout. If given, sizes left out suit those given"
    )
    axles: int = number(3, 2, 4, "2 on a rocker, 3 if active, 3 or 4 on a rocker-bogie")
    steering: Literal["all", "corners", "skid"] = Field("all", description="which wheels steer")
    mass: float = number(240.0, 1, 3000, "of the whole rover, without payloads, kg")
    centre_of_mass: Triple | None = Field(None, description="of that mass, on `base_link`, m")
    payloads: tuple[Payload, ...] = Field((), description="equipment that it carries")
    sensors: tuple[AnySensor, ...] = Field(
        (), max_length=MAX_SENSORS, description="beside a URDF's own; one of the same name wins"
    )
    battery: Battery | None = Field(None, description="else power is without limit")
    arm: Arm | None = Field(None, description="with a tool to dig or probe with")
    gains: dict[str, Gains] = Field({}, description="by joint, or by group such as `wheels`")
    body: Triple = Field((1.25, 0.83, 0.5), description="length, width and height, m")
    belly_drop: float = number(0.07, 0, 1, "from the pivot down to the belly, m")
    wheelbase: float = number(1.55, 0.1, 4, "front to rear, with other axles evenly between, m")
    track: float = number(1.304, 0.1, 3.5, "between the left and right wheels' centres, m")
    wheel_drop: float = number(0.25, 0.01, 1.5, "from the pivot down to the wheel centres, m")
    bogie_drop: float = number(0.05, 0, 1, "from the pivot down to the bogie's pivot, m")
    wheel_radius: float = number(0.15, 0.015, 0.6, "to the rim, without grousers, m")
    wheel_width: float = number(0.20, 0.01, 0.6, "of the tread, m")
    wheel_stiffness: float | None = number(None, 10, 1e12, "radial, N/m; else wheels are rigid")
    wheel_hysteresis: float = number(0.15, 0, 1, "share of the work of flexing them that is lost")
    grousers: int = number(20, 0, 60, "on each wheel")
    grouser_height: float = number(0.01, 0, 0.1, "beyond the rim; the default is our choice, m")
    mast_height: float = number(0.9, 0.05, 2, "above the body, m")
    arm_ratio: float = number(2.0, 1, 3, "turn of the rear arm for each turn of the front one")
    adjuster_range: tuple[float, float] = Field((-0.13, 0.42), description="of the front arm, rad")
    wheel_torque: float = number(60.0, 0.01, 2e4, "N m; brakes hold twice their motor's torque")
    wheel_speed: float = number(2.0, 0.01, 100, "the most that a wheel turns, rad/s")
    steer_torque: float = number(60.0, 0.01, 2e4, "the most that a steering motor gives, N m")
    steer_speed: float = number(0.6, 0.01, 3, "the fastest that it steers, rad/s")
    adjuster_torque: float = number(1500.0, 0.1, 1e5, "the most that an adjuster gives, N m")
    adjuster_speed: float = number(0.04, 0.001, 0.3, "the fastest that it turns, rad/s")

    @classmethod
    def expand(cls, data: object, info: ValidationInfo) -> object:
        if isinstance(data, str | Path):
            if Path(data).suffix.lower() in (".urdf", ".xacro", ".xml"):
                return {"urdf": data}
            if canonical(data) in PRESETS:
                return cls.expand({"preset": data}, info)
            path = input_file(data, info)
            return cls.parse(read_yaml(path) or {}, path).model_dump(exclude_unset=True)
        if not isinstance(data, Mapping):
            return data
        given = {canonical(key): value for key, value in data.items()}
        if "urdf" in given or "robot_description" in given:
            return data
        preset = PRESETS.get(canonical(given.get("preset")), {})
        usual = {name: field.default for name, field in cls.model_fields.items()}
        filled = sizes_to_suit(preset | given, usual) | preset
        return {key: value for key, value in filled.items() if key not in given} | dict(data)

    @field_validator("forward", "up")
    @classmethod
    def _axis(cls, axis: str | None) -> str | None:
        axes = [sign + name for name in "xyz" for sign in ("", "-")]
        spelt = axis and axis.lower().replace("\N{MINUS SIGN}", "-").replace(" ", "").lstrip("+")
        if spelt is not None and spelt not in axes:
            raise unknown_name("axis", axis, axes)
        return spelt

    @model_validator(mode="after")
    def _fits_together(self) -> Self:
        names = [sensor.name for sensor in self.sensors]
        if twice := [name for name in names if names.count(name) > 1]:
            raise InputError(f"sensors: two are named '{twice[0]}'")
        if self.imported:
            if self.urdf and self.robot_description:
                raise InputError("give either urdf or robot_description, not both")
            if stray := sorted(self.model_fields_set - _URDF_ONLY - _EITHER):
                raise InputError(f"{stray[0]}: is for a built-in layout, and not for a URDF")
            return self
        if stray := sorted(self.model_fields_set & _URDF_ONLY):
            raise InputError(f"{stray[0]}: needs a `urdf` file")
        low, high = self.adjuster_range
        axles = AXLES[self.suspension]
        checks = {
            f"axles: `suspension: {self.suspension}` has {' or '.join(map(str, axles))}": (
                self.axles in axles
            ),
            "body: each size must be from 0.02 to 4": all(0.02 <= s <= 4 for s in self.body),
            "adjuster_range: must include 0 and lie within ±0.6": -0.6 <= low < 0 < high <= 0.6,
            "wheel_radius: neighbouring wheels overlap": (
                2 * self.wheel_radius * (self.axles - 1) < self.wheelbase
            ),
            "bogie_drop: must be less than wheel_drop": self.bogie_drop < self.wheel_drop,
            "belly_drop: the belly is underground": (
                self.belly_drop < self.wheel_drop + self.wheel_radius
            ),
        }
        for fault, holds in checks.items():
            if not holds:
                raise InputError(fault)
        return self

    @model_serializer(mode="wrap")
    def _keys_that_apply(self, serialise: SerializerFunctionWrapHandler) -> dict[str, object]:
        """Leave out the defaults that would mean something else when read back."""
        keep = self.model_fields_set if self.imported else set(type(self).model_fields) - _URDF_ONLY
        return {key: value for key, value in serialise(self).items() if key in keep}

    @property
    def imported(self) -> bool:
        """Whether it is the user's own URDF."""
        return bool(self.urdf or self.robot_description)

    def override(self, key: str) -> float | None:
        """Return a value that was given to replace a URDF's own."""
        return getattr(self, key) if self.imported and key in self.model_fields_set else None
