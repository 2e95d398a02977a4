"""The square of ground around the rover that kernels can read, and the ruts outside it."""

import itertools
import math
from typing import NamedTuple

import numpy as np

from sim_nodes.core.jit import Array, kernel, subkernel
from sim_nodes.core.vec import Vec, unit
from sim_nodes.terrain.terrain import Terrain, around

RUT_CELL = 0.05  # m
HEIGHT_CELL = 0.1
_TILE_CELLS = 64
_TILES = 4
TILE = _TILE_CELLS * RUT_CELL
"""The window's half-width is two of these, and it moves when the rover is one from its centre."""


class Ground(NamedTuple):
    centre: Array  # (x, y), m
    heights: Array  # [east, north], at the corners of cells
    regions: Array  # the same grid: index of the soil
    ruts: Array  # [east, north]: depth, m


@subkernel
def _cell(ground: Ground, x: float, y: float, size: float) -> tuple[float, float]:
    """Return a point's place in cells from the window's corner, kept inside the window."""
    last = _TILES * TILE / size - 1e-6
    u = (x - ground.centre[0] + _TILES / 2 * TILE) / size
    v = (y - ground.centre[1] + _TILES / 2 * TILE) / size
    return (min(u, last) if u > 0 else 0.0), (min(v, last) if v > 0 else 0.0)


@subkernel
def surface(ground: Ground, x: float, y: float) -> tuple[float, Vec]:
    """Return the undisturbed height and the unit normal. The height is NaN where unknown."""
    u, v = _cell(ground, x, y, HEIGHT_CELL)
    i, j = int(u), int(v)
    u, v, h = u - i, v - j, ground.heights
    twist = h[i + 1, j + 1] - h[i + 1, j] - h[i, j + 1] + h[i, j]
    east = h[i + 1, j] - h[i, j]
    north = h[i, j + 1] - h[i, j]
    normal = unit((-east - v * twist, -north - u * twist, HEIGHT_CELL))
    return h[i, j] + u * east + v * north + u * v * twist, normal


@kernel
def region_at(ground: Ground, x: float, y: float) -> int:
    u, v = _cell(ground, x, y, HEIGHT_CELL)
    return int(ground.regions[int(u + 0.5), int(v + 0.5)])


@subkernel
def rut_at(ground: Ground, x: float, y: float) -> float:
    u, v = _cell(ground, x, y, RUT_CELL)
    return float(ground.ruts[int(u), int(v)])


@subkernel
def press_rut(ground: Ground, x: float, y: float, depth: float) -> None:
    u, v = _cell(ground, x, y, RUT_CELL)
    ground.ruts[int(u), int(v)] = max(ground.ruts[int(u), int(v)], depth)


class GroundWindow:
    """Keeps a `Ground` around a moving point. Outside it, only cells with a rut take memory."""

    def __init__(self, terrain: Terrain, x: float, y: float) -> None:
        self.terrain = terrain
        corners = round(_TILES * TILE / HEIGHT_CELL) + 1
        self.ground = Ground(
            centre=np.zeros(2),
            heights=np.zeros((corners, corners)),
            regions=np.zeros((corners, corners), np.int32),
            ruts=np.zeros((_TILES * _TILE_CELLS,) * 2, np.float32),
        )
        self._stored: dict[tuple[int, int], tuple[Array, Array]] = {}
        self._tile = (0, 0)
        self.move_to(x, y)

    def _tiles(self) -> list[tuple[tuple[int, int], Array]]:
        blocks = self.ground.ruts.reshape(_TILES, _TILE_CELLS, _TILES, _TILE_CELLS)
        west, south = (index - _TILES // 2 for index in self._tile)
        pairs = itertools.product(range(_TILES), repeat=2)
        return [((west + i, south + j), blocks[i, :, j]) for i, j in pairs]

    def _store(self) -> None:
        for key, block in self._tiles():
            if len(cells := np.flatnonzero(block)):
                self._stored[key] = (cells.astype(np.uint16), block.flat[cells])

    def move_to(self, x: float, y: float) -> None:
        """Centre the window on the tile corner nearest to a point."""
        self._store()
        self._tile = (round(x / TILE), round(y / TILE))
        self.ground.ruts[:] = 0
        for key, block in self._tiles():
            if key in self._stored:
                cells, depths = self._stored[key]
                block.flat[cells] = depths
        cx, cy = self.ground.centre[:] = np.array(self._tile) * TILE
        offsets = np.linspace(-1, 1, len(self.ground.heights)) * _TILES / 2 * TILE
        east, north = cx + offsets[:, None], cy + offsets
        self.ground.heights[:] = self.terrain.height(east, north)
        self.ground.regions[:] = self.terrain.region(east, north)
        self.rocks = self.terrain.rocks(around(cx, cy, _TILES / 2 * TILE))

    def copy_from(self, other: "GroundWindow") -> None:
        for mine, theirs in zip(self.ground, other.ground, strict=True):
            mine[:] = theirs
        self._stored = dict(other._stored)
        self._tile = other._tile
        self.rocks = other.rocks

    def ruts(self, reach: float = math.inf) -> Array:
        """Return a row of (x, y, depth) for each rutted cell in tiles within `reach` metres."""
        self._store()
        rows = [np.zeros((0, 3))]
        for key, (cells, depths) in self._stored.items():
            if math.dist(key, self._tile) * TILE <= reach:
                within = np.column_stack(np.divmod(cells, _TILE_CELLS)) + 0.5
                rows.append(np.column_stack([np.array(key) * TILE + within * RUT_CELL, depths]))
        return np.vstack(rows)
