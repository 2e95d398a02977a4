"""The shapes of rocks: angular, convex, and the same for physics, pictures and touch."""

import math
from functools import cache, lru_cache

import numpy as np

from sim_nodes.core.hulls import Hull
from sim_nodes.core.jit import Array

_KINDS = 24
_TIERS = ((7, 0.0, 1.0), (6, 0.55, 0.8), (3, 0.9, 0.4), (5, -0.7, 0.8))  # corners, level, radius


@cache
def _unit_rock(kind: int) -> Hull:
    """Return a rock whose top is at z = 1, and which is within 1 of the z axis."""
    random = np.random.default_rng(kind)
    points = []
    for count, level, radius in _TIERS:
        angles = (
            np.arange(count) + random.uniform(0, 1) + random.uniform(-0.3, 0.3, count)
        ) / count
        radii = radius * random.uniform(0.8, 1.0, count)
        levels = level + random.uniform(-0.12, 0.12, count)
        points.append(
            np.column_stack(
                [radii * np.cos(math.tau * angles), radii * np.sin(math.tau * angles), levels]
            )
        )
    corners = np.vstack(points)
    return Hull.around(corners / (1, 1, corners[:, 2].max()))


def rock_draw(rock: Array) -> int:
    """Return a whole number that is a rock's own, and the same whenever it is met."""
    x, y = rock[:2].tolist()
    return hash((round(x, 6) + 0.0, round(y, 6) + 0.0))


@cache
def _unit_normals(kind: int) -> Array:
    return _unit_rock(kind).planes()[:, :3]


def _shape(rock: Array) -> tuple[int, Array, tuple[float, float, float]]:
    """Return a rock's kind, and the matrix and the offset that take its unit rock to it."""
    x, y, z, radius, height = rock[:5].tolist()
    draw = rock_draw(rock)
    heading = draw // _KINDS % 360
    width = math.sqrt(height * (2 * radius - height)) if height < radius else radius
    sin, cos = (width * f(math.radians(heading)) for f in (math.sin, math.cos))
    stretch = np.array([[cos, sin, 0], [-sin * rock[7], cos * rock[7], 0], [0, 0, height]])
    return draw % _KINDS, stretch, (x, y, z + radius - height)


def rock_hull(rock: Array) -> Hull:
    """Return the shape of a row of `rock_table`. Its place decides its kind and its heading.

    It is as tall as the row's sphere stands above the ground, and as long as that is there.
    """
    kind, stretch, offset = _shape(rock)
    unit = _unit_rock(kind)
    return Hull(unit.points @ stretch + offset, unit.faces)


def rock_solid(rock: Array) -> tuple[Array, Array]:
    """Return the corners and the `planes` of its `rock_hull`, which are not to be changed."""
    return _solid_of(rock.tobytes())


@lru_cache(1024)  # a rock lies in several windows of a drive
def _solid_of(row: bytes) -> tuple[Array, Array]:
    kind, stretch, offset = _shape(np.frombuffer(row))
    points = _unit_rock(kind).points @ stretch + offset
    normals = _unit_normals(kind) @ np.linalg.inv(stretch).T
    normals /= np.sqrt(np.square(normals).sum(axis=1, keepdims=True))
    return points, np.column_stack([normals, -(normals @ points.T).max(axis=1)])
