"""Endless seeded ground. Each tile has its own random stream, so the order of visits is free."""

import itertools
import math
from collections.abc import Iterator
from functools import lru_cache

import numpy as np

from sim_nodes.core.jit import Array, kernel, subkernel

Box = tuple[float, float, float, float]
"""West, south, east and north edges, m."""

_CRATER_TILE = 24.0  # m, with one crater in each
_CRATER_REACH = 2.0  # radii
_CRATER_RADII = (1.5, 5.0)
_ROCK_TILE = 10.0
_HILL_WAVELENGTHS = np.geomspace(60, 7, 8)
_HILL_HEIGHTS = 0.03 * _HILL_WAVELENGTHS / math.tau  # so that each wave has that slope
# The fields in which ripples lie, their bends, and the ripples. Each shares a hill's heading.
_WAVELENGTHS = np.array([*_HILL_WAVELENGTHS, 23.0, 9.0, 1.3])
_HEADINGS = [*range(8), 1, 3, 2]
_FIELDS, _BENDS, _RIPPLES = 8, 9, 10
_RIPPLE_HEIGHT = 0.012
_CRATERS = 1
_ROCKS = 2


def _tiles(box: Box, size: float) -> Iterator[tuple[int, int]]:
    west, south, east, north = (math.floor(edge / size) for edge in box)
    return itertools.product(range(west, east + 1), range(south, north + 1))


def _stream(seed: int, kind: int, i: int, j: int) -> np.random.Generator:
    return np.random.default_rng([seed, kind, i % 2**32, j % 2**32])


@lru_cache(4096)
def _crater(seed: int, i: int, j: int) -> tuple[float, float, float, float]:
    """Return the place, the radius and the steepness of a tile's crater."""
    random = _stream(seed, _CRATERS, i, j)
    x, y = (np.array([i, j]) * _CRATER_TILE + random.uniform(0, _CRATER_TILE, 2)).tolist()
    return x, y, random.uniform(*_CRATER_RADII), random.uniform(0.08, 0.2)


@subkernel
def _ripple(field: float, phase: float) -> float:
    return _RIPPLE_HEIGHT * field**2 * math.sin(phase) if field > 0 else 0.0


@kernel
def _waves_at(x: Array, y: Array, rates: Array, phases: Array, bend: float, z: Array) -> None:
    """Fill in each point's height. `rates` are those of the waves' phases, east and north."""

    def phase(i: int, wave: int) -> float:
        return float(x[i] * rates[0, wave] + phases[wave] + y[i] * rates[1, wave])

    for i in range(len(z)):
        bent = bend * math.sin(phase(i, _BENDS))
        z[i] = _ripple(math.sin(phase(i, _FIELDS)), phase(i, _RIPPLES) + bent)
        for wave in range(_FIELDS):
            z[i] += _HILL_HEIGHTS[wave] * math.sin(phase(i, wave))


@kernel
def _waves_on_grid(
    east: Array, north: Array, sines: Array, cosines: Array, bend: float, z: Array
) -> None:
    """The same from the phases' two parts, `east[row, wave]` and `north[wave, column]`.

    A grid needs only the sines and cosines of its rows and columns.
    """
    for i in range(len(z)):
        own = east[i]
        field = math.sin(own[_FIELDS]), math.cos(own[_FIELDS])
        bends = math.sin(own[_BENDS]), math.cos(own[_BENDS])
        for j in range(z.shape[1]):
            bent = bend * (bends[0] * cosines[_BENDS, j] + bends[1] * sines[_BENDS, j])
            z[i, j] = _ripple(
                field[0] * cosines[_FIELDS, j] + field[1] * sines[_FIELDS, j],
                own[_RIPPLES] + north[_RIPPLES, j] + bent,
            )
        for wave in range(_FIELDS):
            sin, cos = math.sin(own[wave]), math.cos(own[wave])
            for j in range(z.shape[1]):
                z[i, j] += _HILL_HEIGHTS[wave] * (sin * cosines[wave, j] + cos * sines[wave, j])


class Procedural:
    """Rolling hills with rimmed craters and fields of ripples."""

    def __init__(self, seed: int, relief: float) -> None:
        self._seed = seed
        self._relief = relief
        draws = np.random.default_rng(seed).uniform(0, math.tau, (2, len(_HILL_WAVELENGTHS)))
        headings, self._phases = draws[:, _HEADINGS]
        self._rates = math.tau / _WAVELENGTHS * [np.cos(headings), np.sin(headings)]
        self._bend = 0.4 * float(self._rates[:, _RIPPLES].sum())  # of the ripples' phase, rad
        self._datum = float(self._heights(np.zeros(1), np.zeros(1))[0])

    def __call__(self, x: Array, y: Array) -> Array:
        return self._relief * (self._heights(x, y) - self._datum)

    def _waves(self, x: Array, y: Array) -> Array:
        if x.shape[1:] == (1,) and y.shape in ((y.size,), (1, y.size)):
            z: Array = np.empty((x.size, y.size))
            east, north = x * self._rates[0] + self._phases, self._rates[1, :, None] * y.ravel()
            _waves_on_grid(east, north, np.sin(north), np.cos(north), self._bend, z)
            return z
        if x.shape != y.shape:
            x, y = np.broadcast_arrays(x, y)
        z = np.empty(x.shape)
        _waves_at(x.flatten(), y.flatten(), self._rates, self._phases, self._bend, z.reshape(-1))
        return z

    def _heights(self, x: Array, y: Array) -> Array:
        z = self._waves(x, y)
        reach = _CRATER_REACH * _CRATER_RADII[1]
        west, south, east, north = x.min(), y.min(), x.max(), y.max()
        box = (west - reach, south - reach, east + reach, north + reach)
        for tile in _tiles(box, _CRATER_TILE):
            cx, cy, radius, steepness = _crater(self._seed, *tile)
            if math.hypot(cx, cy) < radius + 4:  # leave the usual start on open ground
                continue
            reach = _CRATER_REACH * radius
            if max(west - cx, cx - east, south - cy, cy - north) >= reach:
                continue
            near = (abs(x - cx) < reach) & (abs(y - cy) < reach)
            u = np.sqrt(((x - cx) ** 2 + (y - cy) ** 2)[near]) / radius
            rim = 0.3 * np.square(np.square(np.maximum(1 - (u - 1) ** 2, 0)))
            bowl = np.maximum(1 - u**2, 0) ** 2
            z[near] += steepness * radius * (rim - bowl)
        return z


def scatter_rocks(seed: int, density: float, box: Box) -> Array:
    """Return rows of (x, y, height) for the tiles that touch `box`. Most rocks are small."""
    rocks = [np.zeros((0, 3))]
    for tile in _tiles(box, _ROCK_TILE) if density else ():
        random = _stream(seed, _ROCKS, *tile)
        count = random.poisson(density * _ROCK_TILE**2)
        places = np.array(tile) * _ROCK_TILE + random.uniform(0, _ROCK_TILE, (count, 2))
        heights = np.minimum(0.05 + random.exponential(0.1, count), 0.6)
        rocks.append(np.column_stack([places, heights]))
    return np.vstack(rocks)
