"""The rover's figures, and the names of its joints."""

import math
from pathlib import Path
from typing import Any, Self

from pydantic import Field, ValidationInfo, model_validator

from sim_nodes.core.config import Config, Triple, input_file, number, read_yaml
from sim_nodes.core.errors import InputError
from sim_nodes.soil import Wheel

SIDES = ("left", "right")
AXLES = ("front", "middle", "rear")
WHEELS = tuple(f"{axle}_{side}" for axle in AXLES for side in SIDES)
JOINT_GROUPS = {
    "wheels": tuple(f"{wheel}_wheel" for wheel in WHEELS),
    "steering": tuple(f"{wheel}_steer" for wheel in WHEELS),
    "adjusters": tuple(f"{side}_adjuster" for side in SIDES),
    "mast": ("mast_pan", "mast_tilt"),
}
MOTORS = tuple(joint for group in JOINT_GROUPS.values() for joint in group)
CLUTCHES = tuple(f"{side}_bogie" for side in SIDES)
JOINTS = (*MOTORS, *CLUTCHES, *(f"{s}_{part}" for part in ("rocker", "rear_arm") for s in SIDES))


class Description(Config):
    """A six-wheel rover. The defaults are Zhurong-like, from public figures, not flight drawings.

    Offsets are from the rocker pivot, where `base_link` is. The path of a YAML file will do too.
    """

    mass: float = number(240.0, 10, 2000, "kg")
    body: Triple = Field((1.25, 0.83, 0.5), description="length, width and height, m")
    belly_drop: float = number(0.07, 0, 1, "from the pivot down to the belly, m")
    wheelbase: float = number(1.55, 0.3, 3.5, "front to rear, with the middle halfway, m")
    track: float = number(1.304, 0.2, 3, "m")
    wheel_drop: float = number(0.25, 0.05, 1.5, "from the pivot down to the wheel centres, m")
    bogie_drop: float = number(0.05, 0, 1, "from the pivot down to the bogie's pivot, m")
    wheel_radius: float = number(0.15, 0.03, 0.6, "m")
    wheel_width: float = number(0.20, 0.02, 0.6, "m")
    grousers: int = number(20, 0, 60, "on each wheel; drawn only")
    grouser_height: float = number(0.01, 0, 0.1, "our choice, m")
    mast_height: float = number(0.9, 0.1, 2, "above the body, m")
    arm_ratio: float = number(2.0, 1, 3, "turn of the rear arm for each turn of the front one")
    adjuster_range: tuple[float, float] = Field((-0.13, 0.42), description="of the front arm, rad")
    wheel_torque: float = number(60.0, 0.1, 2000, "N m; brakes hold twice their motor's torque")
    wheel_speed: float = number(2.0, 0.01, 10, "rad/s")
    steer_torque: float = number(60.0, 0.1, 2000, "N m")
    steer_speed: float = number(0.6, 0.01, 3, "rad/s")
    adjuster_torque: float = number(1500.0, 1, 2e4, "N m")
    adjuster_speed: float = number(0.04, 0.001, 0.3, "rad/s")

    @classmethod
    def expand(cls, data: Any, info: ValidationInfo) -> Any:
        if isinstance(data, str | Path):
            path = input_file(data, info)
            return cls.parse(read_yaml(path) or {}, path).model_dump()
        return data

    @model_validator(mode="after")
    def _fits_together(self) -> Self:
        low, high = self.adjuster_range
        checks = {
            "body: each size must be from 0.05 to 3.5": all(0.05 <= s <= 3.5 for s in self.body),
            "adjuster_range: must include 0 and lie within ±0.6": -0.6 <= low < 0 < high <= 0.6,
            "wheel_radius: neighbouring wheels overlap": 4 * self.wheel_radius < self.wheelbase,
            "bogie_drop: must be less than wheel_drop": self.bogie_drop < self.wheel_drop,
            "belly_drop: the belly is underground": self.belly_drop < self.standing_height,
        }
        for fault, holds in checks.items():
            if not holds:
                raise InputError(fault)
        return self

    @property
    def wheel(self) -> Wheel:
        return Wheel(
            radius=self.wheel_radius, width=self.wheel_width, grouser_height=self.grouser_height
        )

    @property
    def standing_height(self) -> float:
        """Of `base_link` above rigid level ground, m."""
        return self.wheel_drop + self.wheel_radius

    @property
    def body_centre(self) -> float:
        """Height of the body box's centre above `base_link`, m."""
        return self.body[2] / 2 - self.belly_drop

    @property
    def reach(self) -> float:
        """Radius of the circle that the rover sweeps in a point turn, m."""
        return math.hypot(self.wheelbase, self.track) / 2 + self.wheel_radius
