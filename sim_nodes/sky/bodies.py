"""What each body is like. Colours are as a screen shows them, and are our own choice."""

import math
from typing import NamedTuple

from sim_nodes.core.config import GRAVITIES
from sim_nodes.core.vec import Vec

_MARS_AXES = 3376.2 / 3396.19  # polar over equatorial


class Planet(NamedTuple):
    name: str
    radius: float  # mean, m
    irradiance: float  # at its mean distance from the sun, above any air, W/m²
    optical_depth: float  # of its air on a clear day
    white: float  # the radiance that a camera's usual exposure makes white, W/m²/sr
    soil: Vec
    rock: Vec
    sky: Vec

    def vertical(self, latitude: float) -> float:
        """Return the latitude of the local vertical at a map's latitude, rad.

        Maps of Mars are planetocentric. The Earth's are geodetic already, and the Moon is a sphere.
        """
        squashed = _MARS_AXES**2 if self.name == "mars" else 1.0
        return math.atan2(math.sin(latitude), squashed * math.cos(latitude))


PLANETS = {
    "moon": Planet(
        "moon", 1737.4e3, 1361, 0, 110, (0.53, 0.52, 0.51), (0.56, 0.56, 0.55), (0, 0, 0)
    ),
    "mars": Planet(
        "mars", 3389.5e3, 590, 0.5, 125, (0.72, 0.5, 0.34), (0.54, 0.45, 0.38), (0.85, 0.7, 0.55)
    ),
    "earth": Planet(
        "earth", 6371e3, 1361, 0.25, 290, (0.68, 0.61, 0.49), (0.55, 0.53, 0.5), (0.55, 0.72, 1)
    ),
}


def planet_with(gravity: float) -> Planet:
    """Return the one that a world with no `site` looks like."""
    return PLANETS[min(PLANETS, key=lambda name: abs(GRAVITIES[name] - gravity))]
