"""How high the ground stands in one direction, with the body's curvature."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sim_nodes.core.jit import Array, kernel, subkernel
from sim_nodes.terrain import Terrain
from sim_nodes.terrain.procedural import Box

_GROWTH = 0.004  # of the distance: the least stride far away
_BLOCK = 8  # cells across a block, which a sight line passes at once if it is all too low


class HeightGrid(NamedTuple):
    to_pixels: Array  # from (x, y, 1) to (column, row)
    heights: Array  # NaN where unknown
    tops: Array  # of each block of cells
    highest: float

    @classmethod
    def of(cls, to_pixels: Array, heights: Array) -> "HeightGrid":
        tops = np.where(np.isnan(heights), -np.inf, heights)
        for _ in range(2):  # along each axis in turn
            cells = np.maximum(tops[:-1], tops[1:])
            tops = np.maximum.reduceat(cells, np.arange(0, len(cells), _BLOCK)).T
        to_pixels, heights, tops = map(np.ascontiguousarray, (to_pixels, heights, tops))
        return cls(to_pixels, heights, tops, float(tops.max(initial=-math.inf)))

    @classmethod
    def sampled(cls, terrain: Terrain, box: Box, cell: float) -> "HeightGrid":
        west, south, east, north = box
        x = np.arange(west, east + cell / 2, cell)
        y = np.arange(south, north + cell / 2, cell)
        to_pixels = np.array([[1, 0, -west], [0, 1, -south]]) / cell
        return cls.of(to_pixels, terrain.natural_height(x, y[:, None]))


@subkernel
def _to_block_edge(place: float, rate: float, last: int) -> float:
    """Return the distance at which a line leaves its block, along one axis."""
    first = _BLOCK * (int(place) // _BLOCK)
    edge = min(first + _BLOCK, last) if rate > 0 else first
    return (edge - place) / rate if rate else math.inf


@kernel
def _march(
    grid: HeightGrid, points: Array, ways: Array, radius: float, reached: Array, tangents: Array
) -> None:
    """Raise each tangent to the steepest sight line beyond `reached`, and move that to the edge.

    `ways` has a level unit vector for each point, or one for all.
    """
    matrix = grid.to_pixels
    heights = grid.heights
    rows, columns = heights.shape[0] - 1, heights.shape[1] - 1
    for k in range(len(points)):
        way = ways[min(k, len(ways) - 1)]
        du = matrix[0, 0] * way[0] + matrix[0, 1] * way[1]
        dv = matrix[1, 0] * way[0] + matrix[1, 1] * way[1]
        stride = 0.5 / math.sqrt(du * du + dv * dv)
        u0 = matrix[0, 0] * points[k, 0] + matrix[0, 1] * points[k, 1] + matrix[0, 2]
        v0 = matrix[1, 0] * points[k, 0] + matrix[1, 1] * points[k, 1] + matrix[1, 2]
        distance = max(reached[k], stride)
        best = tangents[k]
        leaves = 0.0  # the block that it is in
        while True:
            u = u0 + distance * du
            v = v0 + distance * dv
            if not (0 <= u < columns and 0 <= v < rows):
                break
            level = points[k, 2] + distance * distance * (0.5 / radius)
            column = int(u)
            row = int(v)
            step = max(stride, _GROWTH * distance)
            if distance > leaves:
                if best >= 0 and grid.highest - level < best * distance:
                    break
                leaves = distance + min(_to_block_edge(u, du, columns), _to_block_edge(v, dv, rows))
                top = grid.tops[row // _BLOCK, column // _BLOCK]
                if top - level < min(best * distance, best * leaves):
                    distance += step * (1 + int((leaves - distance) / step))
                    continue
            u -= column
            v -= row
            upper = (1 - u) * heights[row, column] + u * heights[row, column + 1]
            lower = (1 - u) * heights[row + 1, column] + u * heights[row + 1, column + 1]
            rise = (1 - v) * upper + v * lower - level
            if rise > best * distance:  # and not NaN
                best = rise / distance
            distance += step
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

    def _clearance(
        self, points: Array, ways: Array, elevation: float, enough: float, beyond: float
    ) -> Array:
        tilts = (points[:, 0] * ways[:, 0] + points[:, 1] * ways[:, 1]) / self._radius
        elevations = elevation + tilts
        dips = np.sqrt(np.maximum(points[:, 2] - self._floor, 0) * (2 / self._radius))
        tangents = np.maximum(np.tan(elevations - enough), -dips)
        if self._skyline is not None:
            bearings, heights = self._skyline.T
            far = np.interp(np.arctan2(*ways.T), bearings, heights, period=math.tau)
            tangents = np.maximum(tangents, np.tan(far))
        reached = np.full(len(points), float(beyond))
        for grid in self._grids:
            _march(grid, points, ways, self._radius, reached, tangents)
        return np.asarray(elevations - np.arctan(tangents))

    def clearance(self, points: Array, direction: Array, enough: float, beyond: float = 0) -> Array:
        """Return how far a direction is above the horizon of each point, rad, up to `enough`.

        The direction is as seen at the map's origin. Ground nearer than `beyond` is left out.
        """
        east, north, up = direction.tolist()
        level = math.hypot(east, north)
        ways = np.array([(east / level, north / level) if level else (1.0, 0.0)])
        return self._clearance(points, ways, math.atan2(up, level), enough, beyond)

    def elevations(self, points: Array, bearings: Array | float) -> Array:
        """Return how high a body must stand to clear each point's horizon, rad.

        There is one bearing for all of them, or one for each.
        """
        ways = np.column_stack([np.sin(bearings), np.cos(bearings)])
        return -self._clearance(points, ways, 0.0, 1.5, 0.0)
