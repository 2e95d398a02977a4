"""How high the ground stands in one direction, with the body's curvature."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sim_nodes.core.jit import Array, kernel
from sim_nodes.terrain import Terrain
from sim_nodes.terrain.procedural import Box

_GROWTH = 0.004  # of the distance: the least stride far away


class HeightGrid(NamedTuple):
    to_pixels: Array  # from (x, y, 1) to (column, row)
    heights: Array  # NaN where unknown
    highest: float

    @classmethod
    def of(cls, to_pixels: Array, heights: Array) -> "HeightGrid":
        highest = float(np.nanmax(heights, initial=-math.inf))
        return cls(np.ascontiguousarray(to_pixels), np.ascontiguousarray(heights), highest)

    @classmethod
    def sampled(cls, terrain: Terrain, box: Box, cell: float) -> "HeightGrid":
        west, south, east, north = box
        x = np.arange(west, east + cell / 2, cell)
        y = np.arange(south, north + cell / 2, cell)
        to_pixels = np.array([[1, 0, -west], [0, 1, -south]]) / cell
        return cls.of(to_pixels, terrain.natural_height(x, y[:, None]))


@kernel
def _march(
    grid: HeightGrid, points: Array, way: Array, radius: float, reached: Array, tangents: Array
) -> None:
    """Raise each tangent to the steepest sight line beyond `reached`, and move that to the edge."""
    matrix = grid.to_pixels
    heights = grid.heights
    du = matrix[0, 0] * way[0] + matrix[0, 1] * way[1]
    dv = matrix[1, 0] * way[0] + matrix[1, 1] * way[1]
    stride = 0.5 / math.sqrt(du * du + dv * dv)
    for k in range(len(points)):
        u0 = matrix[0, 0] * points[k, 0] + matrix[0, 1] * points[k, 1] + matrix[0, 2]
        v0 = matrix[1, 0] * points[k, 0] + matrix[1, 1] * points[k, 1] + matrix[1, 2]
        distance = max(reached[k], stride)
        best = tangents[k]
        while True:
            u = u0 + distance * du
            v = v0 + distance * dv
            if not (0 <= u < heights.shape[1] - 1 and 0 <= v < heights.shape[0] - 1):
                break
            level = points[k, 2] + distance * distance / (2 * radius)
            if best >= 0 and grid.highest - level < best * distance:
                break
            column = int(u)
            row = int(v)
            u -= column
            v -= row
            upper = (1 - u) * heights[row, column] + u * heights[row, column + 1]
            lower = (1 - u) * heights[row + 1, column] + u * heights[row + 1, column + 1]
            tangent = ((1 - v) * upper + v * lower - level) / distance
            if tangent > best:  # and not NaN
                best = tangent
            distance += max(stride, _GROWTH * distance)
        tangents[k] = best
        reached[k] = distance


class Horizon:
    """Looks through grids from the finest to the widest.

    Args:
        grids: In that order.
        radius: Of the body, m, or infinity for flat ground.
        floor: The height of the smooth body that is taken to lie beyond them, m.
        skyline: Of what lies beyond them: rows of a bearing in the map and an elevation, rad.
    """

    def __init__(
        self, grids: Sequence[HeightGrid], radius: float, floor: float, skyline: Array | None = None
    ) -> None:
        self._skyline = skyline
        self._grids = grids
        self._radius = radius
        self._floor = floor

    def clearance(self, points: Array, direction: Array, enough: float, beyond: float = 0) -> Array:
        """Return how far a direction is above the horizon of each point, rad, up to `enough`.

        The direction is as seen at the map's origin. Ground nearer than `beyond` is left out.
        """
        level = math.hypot(direction[0], direction[1])
        way = direction[:2] / level if level else np.array([1.0, 0.0])
        tilts = (points[:, 0] * way[0] + points[:, 1] * way[1]) / self._radius
        elevations = math.atan2(direction[2], level) + tilts
        dips = np.sqrt(2 * np.maximum(points[:, 2] - self._floor, 0) / self._radius)
        tangents = np.maximum(np.tan(elevations - enough), -dips)
        if self._skyline is not None:
            far = np.interp(
                math.atan2(*way), self._skyline[:, 0], self._skyline[:, 1], period=math.tau
            )
            tangents = np.maximum(tangents, math.tan(far))
        reached = np.full(len(points), float(beyond))
        for grid in self._grids:
            _march(grid, points, way, self._radius, reached, tangents)
        return np.asarray(elevations - np.arctan(tangents))

    def elevations(self, points: Array, bearing: float) -> Array:
        """Return how high a body must stand to clear each point's horizon, at a bearing, rad."""
        return -self.clearance(points, np.array([math.sin(bearing), math.cos(bearing), 0.0]), 1.5)
