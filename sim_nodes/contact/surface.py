"""The shape of a host simulator's ground."""

from typing import NamedTuple

import numpy as np
from scipy.ndimage import map_coordinates

from sim_nodes.core.errors import InputError
from sim_nodes.core.jit import Array
from sim_nodes.terrain.memory import TILE
from sim_nodes.terrain.window import HEIGHT_CELL, Ground

SPAN = 2  # tiles from a window's centre to its edge
_STEEPEST = 0.5  # cosine of the greatest tilt of the ground's frame
_REFINEMENTS = 8


class GroundShape(NamedTuple):
    """A plane, or a field of heights over one.

    Attributes:
        origin: Of its frame, in the world, m.
        rotation: From its frame to the world's, 3 × 3. Its z is up.
        heights: Along that z, as [x, y], m; else it is the endless plane z = 0.
        size: Between the first and the last of those along x and y, m. They centre on the origin.
    """

    origin: Array = np.zeros(3)
    rotation: Array = np.eye(3)
    heights: Array | None = None
    size: tuple[float, float] = (1.0, 1.0)


def turned(shape: GroundShape, to_level: Array) -> GroundShape:
    """Return a shape in axes whose z is against gravity."""
    shape = shape._replace(origin=to_level @ shape.origin, rotation=to_level @ shape.rotation)
    if shape.rotation[2, 2] < _STEEPEST:
        raise InputError("the ground is tilted by over 60° from the level, and no soil lies so")
    return shape


def window_of(shape: GroundShape, tile: tuple[int, int]) -> Ground:
    """Return the ground around a tile's south-west corner. Beyond a field it is NaN."""
    half = SPAN * TILE
    offsets = np.linspace(-half, half, round(2 * half / HEIGHT_CELL) + 1)
    x, y = np.meshgrid(*(index * TILE + offsets for index in tile), indexing="ij")
    points = np.stack([x, y, np.zeros_like(x)], axis=-1)
    inside = np.ones(x.shape, bool)
    for _ in range(1 if shape.heights is None else _REFINEMENTS):
        local = (points - shape.origin) @ shape.rotation
        gap = -local[..., 2]
        if shape.heights is not None:
            shares = local[..., :2] / shape.size + 0.5
            cells = np.moveaxis(shares * np.subtract(shape.heights.shape, 1), -1, 0)
            gap += map_coordinates(shape.heights, cells, order=1, mode="nearest")
            inside = (abs(shares - 0.5) <= 0.5 + 1e-9).all(axis=-1)
        points[..., 2] += gap / shape.rotation[2, 2]
        if shape.rotation[2, 2] > 1 - 1e-12:  # an upright frame needs no second look
            break
    heights = np.where(inside, points[..., 2], np.nan)
    return Ground(x[0, 0], y[0, 0], heights, np.zeros(x.shape, np.int32))
