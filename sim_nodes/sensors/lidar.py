"""A lidar whose beams all leave at one instant."""

from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from sim_nodes.core.jit import Array
from sim_nodes.mechanism.equipment import Lidar
from sim_nodes.sensors.rays import turned

if TYPE_CHECKING:
    from sim_nodes.terrain.scenery import View


class Scan(NamedTuple):
    """A lidar's reading. Rings run from the lowest, and beams anticlockwise."""

    time: float
    ranges: Array  # [ring, beam], m; infinite where nothing is in range
    directions: Array  # [ring, beam, axis]: unit vectors in the sensor's frame

    @property
    def points(self) -> Array:
        """A row of (x, y, z) for each return, in the sensor's frame, m."""
        seen = np.flatnonzero(np.isfinite(self.ranges))
        return self.directions.reshape(-1, 3).take(seen, axis=0) * self.ranges.take(seen)[:, None]


@lru_cache(32)
def _directions(lidar: Lidar) -> Array:
    first, between = lidar.bearings
    azimuth = first + between * np.arange(lidar.beams)
    elevation = np.radians(np.linspace(*lidar.elevations, lidar.rings))[:, None]
    level = np.cos(elevation)
    parts = np.broadcast_arrays(level * np.cos(azimuth), level * np.sin(azimuth), np.sin(elevation))
    (directions := np.stack(parts, axis=-1)).flags.writeable = False
    return directions


def scan(lidar: Lidar, view: "View", pose: Array, random: np.random.Generator, time: float) -> Scan:
    """Return what a lidar reads at a 4 × 4 pose in the map."""
    own = _directions(lidar)
    hits = view.cast(pose[:3, 3].copy(), turned(own.reshape(-1, 3), pose), *lidar.range)
    ranges = hits.distance.reshape(own.shape[:2])
    if lidar.noise:
        noisy = (ranges + random.normal(0, lidar.noise, ranges.shape)).clip(*lidar.range)
        ranges = np.where(np.isfinite(ranges), noisy, np.inf)
    return Scan(time, ranges, own)
