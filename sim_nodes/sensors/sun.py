"""The sun, which stands still."""

import math

import numpy as np

from sim_nodes.core.config import GRAVITIES, Config, number
from sim_nodes.core.jit import Array

_AT_MARS = 590.0  # W/m², above any atmosphere
_AT_EARTH = 1361.0  # W/m²


class Sun(Config):
    """Where it stands for the whole run. It lights cameras and panels."""

    azimuth_deg: float = number(135.0, -360, 360, "clockwise from north, so 90 is east")
    elevation_deg: float = number(45.0, -90, 90, "above the horizon")
    irradiance: float | None = number(
        None, 0, 2e4, "facing it, W/m²; else 590 at the gravity of Mars, and 1361 at any other"
    )

    @property
    def direction(self) -> Array:
        """The unit vector towards it, in the map."""
        azimuth = math.radians(self.azimuth_deg)
        elevation = math.radians(self.elevation_deg)
        level = math.cos(elevation)
        return np.array([level * math.sin(azimuth), level * math.cos(azimuth), math.sin(elevation)])

    def flux(self, gravity: float) -> float:
        """Return the irradiance, which is none below the horizon, W/m²."""
        usual = _AT_MARS if math.isclose(gravity, GRAVITIES["mars"], abs_tol=0.05) else _AT_EARTH
        if self.elevation_deg <= 0:
            return 0.0
        return usual if self.irradiance is None else self.irradiance
