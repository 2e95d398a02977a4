"""Seeded craters that are too small for a map's pixels.

Their number is that of lunar ground in equilibrium, 0.079 / D² on a square metre for diameters
above D (Shoemaker et al., 1969). Most are worn and shallow. Their profile is our own choice.
"""

import math

import numpy as np

from sim_nodes.core.jit import Array, kernel, subkernel

_SMALLEST = 1.0  # m across
_LARGEST = 64.0
_CELL = (0.75 * 0.079) ** -0.5  # least diameters across a square with one crater of an octave
_DEPTHS = (0.015, 0.12)  # over the diameter


@subkernel
def hashed(i: int, j: int, k: int) -> float:
    """Return a number from 0 to 1 that depends on three whole numbers as if at random."""
    mixed = (i * 374761393 + j * 668265263 + k * 2246822519) & 0xFFFFFFFF
    mixed = (mixed ^ mixed >> 13) * 1274126177 & 0xFFFFFFFF
    mixed = (mixed ^ mixed >> 15) * 668265263 & 0xFFFFFFFF
    return (mixed ^ mixed >> 16) / 2**32


@subkernel
def _crater(x: float, y: float, i: int, j: int, stream: int, least: float) -> float:
    east = (i + hashed(i, j, stream)) * _CELL * least
    north = (j + hashed(i, j, stream + 1)) * _CELL * least
    diameter = least / math.sqrt(1 - 0.75 * hashed(i, j, stream + 2))
    radii = 2 * math.sqrt((x - east) ** 2 + (y - north) ** 2) / diameter
    if radii >= 2:
        return 0.0
    depth = diameter * (_DEPTHS[0] + (_DEPTHS[1] - _DEPTHS[0]) * hashed(i, j, stream + 3) ** 3)
    return depth * (0.25 * (1 - (radii - 1) ** 2) ** 4 - 0.75 * max(1 - radii**2, 0.0) ** 2)


@kernel
def _add_craters(x: Array, y: Array, seed: int, largest: float, heights: Array) -> None:
    least = _SMALLEST
    stream = 64 * (seed % 2**24)
    while 2 * least <= largest:
        for point in range(len(x)):
            first_i = math.floor(x[point] / (_CELL * least) - 0.5)
            first_j = math.floor(y[point] / (_CELL * least) - 0.5)
            for i in range(first_i, first_i + 2):
                for j in range(first_j, first_j + 2):
                    heights[point] += _crater(x[point], y[point], i, j, stream, least)
        least *= 2
        stream += 4


def crater_heights(x: Array, y: Array, seed: int, pixel_size: float) -> Array:
    """Return the relief of those up to two pixels across, m."""
    heights = np.zeros(len(x))
    _add_craters(np.array(x), np.array(y), seed, min(2 * pixel_size, _LARGEST), heights)
    return heights
