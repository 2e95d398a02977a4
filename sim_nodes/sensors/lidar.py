"""A lidar whose beams all leave at one instant."""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from pydantic import Field, model_validator
from typing_extensions import Self

from sim_nodes.core import fields
from sim_nodes.core.config import number
from sim_nodes.core.errors import InputError
from sim_nodes.core.fields import Fields
from sim_nodes.core.jit import Array
from sim_nodes.sensors.context import SensorContext
from sim_nodes.sensors.sensor import OptionalTopic, RangingSensor, Sensor, SensorTopic

_POINT = np.dtype(
    {
        "names": ["x", "y", "z", "intensity", "time", "ring"],
        "formats": ["<f4"] * 5 + ["<u2"],
        "itemsize": 24,
    }
)
_INTENSITY = 100.0
_INSTANT = 1e-9  # s. Given a time of zero, FAST-LIO would take the scan for a sweep


class Scan(NamedTuple):
    """A lidar's reading. Rings run from the lowest, and beams anticlockwise.

    Attributes:
        time: Simulated seconds.
        ranges: By [ring, beam], m. Infinity is no return, and minus infinity one too near.
        directions: By [ring, beam, axis]: unit vectors in the sensor's frame.
    """

    time: float
    ranges: Array
    directions: Array

    @property
    def points(self) -> Array:
        """A row of (x, y, z) for each return, in the sensor's frame, m."""
        seen = np.flatnonzero(np.isfinite(self.ranges))
        return self.directions.reshape(-1, 3).take(seen, axis=0) * self.ranges.take(seen)[:, None]


class Lidar(RangingSensor):
    """One level ring gives a LaserScan, and any other a PointCloud2."""

    range: tuple[float, float] = Field((0.1, 30.0), description="nearest and farthest seen, m")
    beams: int = number(360, 1, 8192, "in each ring")
    rings: int = number(1, 1, 256, "spread evenly over `elevation_deg`")
    azimuth_deg: tuple[float, float] = Field((-180.0, 180.0), description="from right to left")
    elevation_deg: tuple[float, float] | None = Field(
        None, description="lowest and highest ring; else level, or ±15 for several"
    )
    noise: float = number(0.0, 0, 10, "standard deviation of a range, m")
    points_topic: OptionalTopic = Field("", description="for a level ring as a PointCloud2 too")

    @model_validator(mode="after")
    def _has_a_field(self) -> Self:
        right, left = self.azimuth_deg
        low, high = self.elevations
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

    def measure(self, context: SensorContext) -> Scan:
        directions = beam_directions(self)
        ranges = context.cast(directions.reshape(-1, 3), *self.range).reshape(directions.shape[:2])
        if self.noise:
            noisy = (ranges + context.random.normal(0, self.noise, ranges.shape)).clip(*self.range)
            ranges = np.where(np.isfinite(ranges), noisy, ranges)
        return Scan(context.time, ranges, directions)

    def message(self, reading: Scan) -> Fields:
        return self._laser_scan(reading) if self.planar else _point_cloud(reading)

    def topics(self, sensors: Sequence[Sensor]) -> list[SensorTopic]:
        found = {}
        if self.planar:
            found[self.name] = SensorTopic(self.name, "sensor_msgs/LaserScan", self._laser_scan)
        if cloud := (self.points_topic if self.planar else self.name):
            found[cloud] = SensorTopic(cloud, "sensor_msgs/PointCloud2", _point_cloud)
        return list(found.values())

    def _laser_scan(self, scan: Scan) -> Fields:
        first, between = self.bearings
        return {
            "angle_min": first,
            "angle_max": first + between * (self.beams - 1),
            "angle_increment": between,
            "scan_time": 1 / self.rate,
            "range_min": self.range[0],
            "range_max": self.range[1],
            "ranges": scan.ranges[0],
        }


def _point_cloud(scan: Scan) -> Fields:
    rings = np.nonzero(np.isfinite(scan.ranges))[0]
    points = np.zeros(len(rings), _POINT)
    points["x"], points["y"], points["z"] = scan.points.T
    points["intensity"] = _INTENSITY
    points["time"] = _INSTANT
    points["ring"] = rings
    return fields.point_cloud(points)


@lru_cache(32)
def beam_directions(lidar: Lidar) -> Array:
    first, between = lidar.bearings
    azimuth = first + between * np.arange(lidar.beams)
    elevation = np.radians(np.linspace(*lidar.elevations, lidar.rings))[:, None]
    level = np.cos(elevation)
    parts = np.broadcast_arrays(level * np.cos(azimuth), level * np.sin(azimuth), np.sin(elevation))
    directions = np.stack(parts, axis=-1)
    directions.flags.writeable = False
    return directions
