"""Endless seeded ground. Each tile has its own random stream, so the order of visits is free."""

import itertools
import math
from collections.abc import Iterator

import numpy as np

from sim_nodes.core.jit import Array

Box = tuple[float, float, float, float]
"""West, south, east and north edges, m."""

_CRATER_TILE = 24.0  # m, with one crater in each
_CRATER_REACH = 2.0  # radii
_CRATER_RADII = (1.5, 5.0)
_ROCK_TILE = 10.0
_HILL_WAVELENGTHS = np.geomspace(60, 7, 8)
_HILL_SLOPE = 0.03  # of each wave
_RIPPLE_WAVELENGTH = 1.3
_RIPPLE_HEIGHT = 0.012
_CRATERS = 1
_ROCKS = 2


def _tiles(
    seed: int, stream: int, box: Box, size: float
) -> Iterator[tuple[Array, np.random.Generator]]:
    west, south, east, north = (math.floor(edge / size) for edge in box)
    for i, j in itertools.product(range(west, east + 1), range(south, north + 1)):
        yield np.array([i, j]) * size, np.random.default_rng([seed, stream, i % 2**32, j % 2**32])


class Procedural:
    """Rolling hills with rimmed craters and fields of ripples."""

    def __init__(self, seed: int, relief: float) -> None:
        self._seed = seed
        self._relief = relief
        draws = np.random.default_rng(seed).uniform(0, math.tau, (2, len(_HILL_WAVELENGTHS)))
        self._headings, self._phases = draws
        self._datum = float(self._heights(np.zeros(1), np.zeros(1))[0])

    def __call__(self, x: Array, y: Array) -> Array:
        return self._relief * (self._heights(x, y) - self._datum)

    def _wave(self, x: Array, y: Array, i: int, wavelength: float) -> Array:
        east = math.tau / wavelength * math.cos(self._headings[i]) * x + self._phases[i]
        north = math.tau / wavelength * math.sin(self._headings[i]) * y
        if x.shape == y.shape:
            return np.asarray(np.sin(east + north))
        # A grid needs only the sines of its rows and columns.
        return np.asarray(np.sin(east) * np.cos(north) + np.cos(east) * np.sin(north))

    def _heights(self, x: Array, y: Array) -> Array:
        z = np.zeros(np.broadcast(x, y).shape)
        for i, wavelength in enumerate(_HILL_WAVELENGTHS):
            z += _HILL_SLOPE * wavelength / math.tau * self._wave(x, y, i, wavelength)
        field = np.maximum(self._wave(x, y, 1, 23.0), 0) ** 2
        bend = 0.4 * self._wave(x, y, 3, 9.0)
        z += _RIPPLE_HEIGHT * field * self._wave(x + bend, y + bend, 2, _RIPPLE_WAVELENGTH)

        reach = _CRATER_REACH * _CRATER_RADII[1]
        box = (x.min() - reach, y.min() - reach, x.max() + reach, y.max() + reach)
        for corner, random in _tiles(self._seed, _CRATERS, box, _CRATER_TILE):
            cx, cy = corner + random.uniform(0, _CRATER_TILE, 2)
            radius = random.uniform(*_CRATER_RADII)
            steepness = random.uniform(0.08, 0.2)
            if math.hypot(cx, cy) < radius + 4:  # leave the usual start on open ground
                continue
            near = (abs(x - cx) < _CRATER_REACH * radius) & (abs(y - cy) < _CRATER_REACH * radius)
            if not near.any():
                continue
            u = np.sqrt(((x - cx) ** 2 + (y - cy) ** 2)[near]) / radius
            rim = 0.3 * np.maximum(1 - (u - 1) ** 2, 0) ** 4
            bowl = np.maximum(1 - u**2, 0) ** 2
            z[near] += steepness * radius * (rim - bowl)
        return z


def scatter_rocks(seed: int, density: float, box: Box) -> Array:
    """Return rows of (x, y, height) for the tiles that touch `box`. Most rocks are small."""
    rocks = [np.zeros((0, 3))]
    for corner, random in _tiles(seed, _ROCKS, box, _ROCK_TILE) if density else ():
        count = random.poisson(density * _ROCK_TILE**2)
        places = corner + random.uniform(0, _ROCK_TILE, (count, 2))
        heights = np.minimum(0.05 + random.exponential(0.1, count), 0.6)
        rocks.append(np.column_stack([places, heights]))
    return np.vstack(rocks)
