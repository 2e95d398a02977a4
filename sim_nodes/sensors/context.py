"""What a sensor may ask of the world while it measures."""

import math
from abc import ABC, abstractmethod
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from sim_nodes.core.errors import InputError
from sim_nodes.core.jit import Array
from sim_nodes.sensors.rays import turned
from sim_nodes.sky import Sky, Sun
from sim_nodes.terrain import Terrain

if TYPE_CHECKING:
    from sim_nodes.terrain.scenery import RayScene

FARTHEST_SEEN = 1000.0  # m


class FrameMotion(NamedTuple):
    """How a sensor moves, in its own axes.

    Attributes:
        linear_velocity: Against the ground, m/s.
        angular_velocity: rad/s.
        specific_force: Acceleration less gravity, so it points up at rest, m/s².
    """

    linear_velocity: Array
    angular_velocity: Array
    specific_force: Array


class SensorContext(ABC):
    """The world at one instant, as one sensor meets it.

    Attributes:
        time: Simulated seconds.
        pose: The 4 × 4 transform from the sensor's frame to the map.
        sample_rate: The sensor's `rate`, or the world's rate of steps if that is less, Hz.
        terrain: The undisturbed ground.
        sky: The sun, the Earth and the horizon.
    """

    time: float
    pose: Array
    sample_rate: float
    terrain: Terrain
    seed: tuple[int, ...]
    steps: int
    instance: int  # of its own rover, among what rays meet

    @property
    @abstractmethod
    def sky(self) -> Sky: ...

    @property
    def sun(self) -> Sun:
        """Where it stands now, in the map's axes."""
        light = self.sky.daylight(self.time)
        bearing = math.degrees(math.atan2(*light.sun.direction[:2])) % 360
        elevation = math.degrees(light.sun.elevation)
        return Sun(azimuth_deg=bearing, elevation_deg=elevation, irradiance=light.direct)

    @cached_property
    def random(self) -> np.random.Generator:
        """For noise. It is seeded by the sensor and the time, so that a run repeats exactly."""
        return np.random.default_rng([*self.seed, self.steps])

    def cast(self, directions: ArrayLike, near: float, far: float) -> Array:
        """Return the distance along each ray to the ground, a rock or a rover, m, or infinity.

        Args:
            directions: Rows of unit vectors (x, y, z), in the sensor's frame.
            near: A ray that meets something nearer than this gives minus infinity, m.
            far: Where it ends, at most 1000 m.
        """
        rays = np.ascontiguousarray(directions, float)
        if rays.shape[1:] != (3,) or not 0 <= near < far <= FARTHEST_SEEN:
            raise InputError(f"rays need rows of (x, y, z), and 0 ≤ near < far ≤ {FARTHEST_SEEN:g}")
        origin = self.pose[:3, 3].copy()
        distances = self.scene(far).cast(origin, turned(rays, self.pose), far).distance
        return np.where(distances < near, -np.inf, distances)

    @abstractmethod
    def motion(self) -> FrameMotion:
        """Return the true motion of the sensor's frame."""

    @abstractmethod
    def joint(self, name: str) -> tuple[float, float, float]:
        """Return a joint's position, velocity and effort: rad, rad/s and N m, or m, m/s and N.

        Args:
            name: As in the URDF, or by position, such as `front_left_wheel`.
        """

    @abstractmethod
    def scene(self, reach: float) -> "RayScene":
        """Return all that lies within `reach` metres, for rays in the map's axes."""

    @property
    @abstractmethod
    def palette(self) -> Array:
        """The colours of rovers' materials, as a screen shows them."""
