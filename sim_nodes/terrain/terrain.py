"""The undisturbed ground, whatever its source."""

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from sim_nodes.core.jit import Array
from sim_nodes.terrain.config import TerrainConfig
from sim_nodes.terrain.procedural import Box, Procedural, scatter_rocks

_ROCK_RADIUS = 1.2  # times the height
_USUAL_ROCK_DENSITY = 0.04
_CLEARING = 2.2  # m around the start with no scattered rock


def around(x: float, y: float, reach: float) -> Box:
    """Return the square that reaches this far from a point."""
    return (x - reach, y - reach, x + reach, y + reach)


class Terrain:
    """Heights, rocks and soil regions. x is east, y north, and the origin is at height 0."""

    def __init__(self, config: TerrainConfig, start: tuple[float, float] = (0.0, 0.0)) -> None:
        self.config = config
        self._start = start
        self._density = config.rock_density or 0.0
        self._heights: Callable[[Array, Array], Array]
        if config.file:
            from sim_nodes.terrain.raster import Raster

            self._heights = Raster(config.file, config.pixel_size, config.scale)
        elif config.slope_deg is not None:
            gradient = math.tan(math.radians(config.slope_deg))
            self._heights = lambda x, _: gradient * x
        else:
            self._heights = Procedural(config.seed, config.relief)
            if config.rock_density is None:
                self._density = _USUAL_ROCK_DENSITY
        placed = [(r.x, r.y, r.height, r.radius or _ROCK_RADIUS * r.height) for r in config.rocks]
        self._placed = np.array(placed).reshape(-1, 4)

    def height(self, x: ArrayLike, y: ArrayLike) -> Array:
        """Return the soil's height, m, without rocks or ruts. NaN is a hole or off the map."""
        east, north = np.broadcast_arrays(np.asarray(x, float), np.asarray(y, float))
        if not east.size:
            return np.zeros(east.shape)
        return self._heights(east.ravel(), north.ravel()).reshape(east.shape)

    def rocks(self, box: Box) -> Array:
        """Return a row of (x, y, z, radius, height) for each rock that reaches into `box`.

        `box` is (west, south, east, north), and (x, y, z) is the sphere's centre.
        """
        west, south, east, north = box
        wider = (west - 1, south - 1, east + 1, north + 1)
        scattered = scatter_rocks(self.config.seed, self._density, wider)
        scattered = scattered[np.hypot(*(scattered[:, :2] - self._start).T) > _CLEARING]
        sized = np.column_stack([scattered, _ROCK_RADIUS * scattered[:, 2]])
        x, y, height, radius = np.vstack([self._placed, sized]).T
        near = (x + radius > west) & (x - radius < east)
        near &= (y + radius > south) & (y - radius < north)
        rocks = np.column_stack([x, y, height - radius, radius, height])[near]
        rocks[:, 2] += self.height(rocks[:, 0], rocks[:, 1])
        return np.asarray(rocks[np.isfinite(rocks[:, 2])])

    def region(self, x: Array, y: Array) -> Array:
        """Return 0 on the usual soil, and else the region's place in the list, from 1."""
        index = np.zeros(np.broadcast(x, y).shape, np.int32)
        for number, region in enumerate(self.config.regions, 1):
            index[region.covers(x, y)] = number
        return index
