"""The square of undisturbed ground around a rover that kernels can read."""

import math
from typing import NamedTuple

import numpy as np

from sim_nodes.core.jit import Array, kernel, subkernel
from sim_nodes.core.vec import Vec, unit
from sim_nodes.terrain.memory import TILE
from sim_nodes.terrain.solids import Solids
from sim_nodes.terrain.terrain import Terrain, around

HEIGHT_CELL = 0.1  # m
NO_SOIL = -1  # the region of a trench, whose lining is rigid


class Ground(NamedTuple):
    west: float  # the window's edges, m
    south: float
    heights: Array  # [east, north], at the corners of cells
    regions: Array  # the same grid: index of the soil


class Window(NamedTuple):
    """It never changes. A rover gets a new one when it is a tile from the centre of its own."""

    tile: tuple[int, int]  # whose south-west corner is the centre
    span: int  # tiles from the centre to an edge
    ground: Ground
    solids: Solids


def window_at(terrain: Terrain, x: float, y: float, reach: float) -> Window:
    """Return the window for a rover that is near a point, and reaches this far from it."""
    tile = (round(x / TILE), round(y / TILE))
    span = 1 + math.ceil(reach / TILE)
    cx, cy = (index * TILE for index in tile)
    half = span * TILE
    offsets = np.linspace(-1, 1, round(2 * half / HEIGHT_CELL) + 1) * half
    east = cx + offsets[:, None]
    north = cy + offsets
    regions = np.where(terrain.lined(east, north), NO_SOIL, terrain.region(east, north))
    heights = np.ascontiguousarray(terrain.natural_height(east, north))
    ground = Ground(cx - half, cy - half, heights, regions.astype(np.int32))
    return Window(tile, span, ground, terrain.solids(around(cx, cy, half)))


@subkernel
def _cell(ground: Ground, x: float, y: float) -> tuple[float, float]:
    """Return a point's place in cells from the window's corner, kept inside the window."""
    last = len(ground.heights) - 1 - 1e-6
    u = (x - ground.west) / HEIGHT_CELL
    v = (y - ground.south) / HEIGHT_CELL
    return (min(u, last) if u > 0 else 0.0), (min(v, last) if v > 0 else 0.0)


@kernel
def surface(ground: Ground, x: float, y: float) -> tuple[float, Vec]:
    """Return the undisturbed height and the unit normal. The height is NaN where unknown."""
    u, v = _cell(ground, x, y)
    i = int(u)
    j = int(v)
    u = u - i
    v = v - j
    h = ground.heights
    twist = h[i + 1, j + 1] - h[i + 1, j] - h[i, j + 1] + h[i, j]
    east = h[i + 1, j] - h[i, j]
    north = h[i, j + 1] - h[i, j]
    normal = unit((-east - v * twist, -north - u * twist, HEIGHT_CELL))
    return h[i, j] + u * east + v * north + u * v * twist, normal


@subkernel
def smooth_surface(ground: Ground, x: float, y: float) -> tuple[float, Vec]:
    """Return the same with the mean normal over a cell's width, which has no jump at an edge."""
    height, own = surface(ground, x, y)
    half = HEIGHT_CELL / 2
    east = surface(ground, x + half, y)[0] - surface(ground, x - half, y)[0]
    north = surface(ground, x, y + half)[0] - surface(ground, x, y - half)[0]
    return height, own if math.isnan(east + north) else unit((-east, -north, HEIGHT_CELL))


@kernel
def region_at(ground: Ground, x: float, y: float) -> int:
    u, v = _cell(ground, x, y)
    return int(ground.regions[int(u + 0.5), int(v + 0.5)])


@subkernel
def highest_along(ground: Ground, up: Vec, x: float, y: float, reach: float) -> float:
    """Return the most of `up` · p over the ground within `reach` of a point along either axis."""
    west, south = _cell(ground, x - reach, y - reach)
    east, north = _cell(ground, x + reach, y + reach)
    highest = -math.inf
    for i in range(int(west), int(east) + 2):
        for j in range(int(south), int(north) + 2):
            level = up[2] * ground.heights[i, j] + HEIGHT_CELL * (up[0] * i + up[1] * j)
            highest = level if level > highest else highest  # which passes over NaN
    return highest + up[0] * ground.west + up[1] * ground.south
