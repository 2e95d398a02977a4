"""The rigid things that users place on the ground, as convex pieces or as triangles."""

import itertools
import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from transforms3d.euler import euler2mat

from sim_nodes.core.errors import InputError
from sim_nodes.core.hulls import Hull
from sim_nodes.core.jit import Array
from sim_nodes.core.meshes import read_whole
from sim_nodes.terrain.config import Block, Mesh, Rectangle, TerrainConfig, Trench

LINING = 0.2  # m: a trench's walls are this thick
MAX_TRIANGLES = 200_000
_FOOTING = 0.3  # m below the ground
_SEGMENT = 1.0  # m over which a structure's top is taken as flat
_LIP = 0.002  # m by which a trench's walls stand above the ground
Heights = Callable[[Array, Array], Array]


class Structure(NamedTuple):
    """A convex solid or, if it is not `convex`, a surface of triangles."""

    surface: Hull
    friction: float
    convex: bool = True
    number: int = 0  # of the step, trench or mesh that it is a piece of


def _slabs(
    place: Rectangle,
    ground: Heights,
    ahead: tuple[float, float],
    left: tuple[float, float],
    levels: tuple[float, float],
) -> list[Structure]:
    """Fill a span of a rectangle's axes between two levels above the ground, which it follows."""
    counts = [min(math.ceil((high - low) / _SEGMENT), 30) + 1 for low, high in (ahead, left)]
    u, v = np.meshgrid(np.linspace(*ahead, counts[0]), np.linspace(*left, counts[1]), indexing="ij")
    x, y = place.to_map(u, v)
    grid = np.stack([x, y, ground(x, y)], axis=-1)
    if np.isnan(grid).any():
        raise InputError(
            f"terrain: the step or trench at ({place.x:g}, {place.y:g}) is off the map"
        )
    spans = np.linalg.svd(grid.reshape(-1, 3) - grid.mean(axis=(0, 1)), compute_uv=False)
    if spans[2] < 1e-6:  # on a plane, one piece has no seams
        grid = grid[:: counts[0] - 1, :: counts[1] - 1]
    slabs = []
    for i, j in itertools.product(range(len(grid) - 1), range(grid.shape[1] - 1)):
        corners = grid[i : i + 2, j : j + 2].reshape(-1, 3)
        points = np.vstack([np.add(corners, (0, 0, level)) for level in levels])
        slabs.append(Structure(Hull.around(points), place.friction))
    return slabs


def _step(step: Block, ground: Heights) -> list[Structure]:
    long, wide = (side / 2 for side in step.size)
    return _slabs(step, ground, (-long, long), (-wide, wide), (-_FOOTING, step.height))


def _trench(trench: Trench, ground: Heights) -> list[Structure]:
    long, wide = (side / 2 for side in trench.size)
    longer = long + LINING
    wider = wide + LINING
    bottom = -trench.depth - _FOOTING
    spans = [
        ((-longer, -long), (-wider, wider), (bottom, _LIP)),
        ((long, longer), (-wider, wider), (bottom, _LIP)),
        ((-long, long), (-wider, -wide), (bottom, _LIP)),
        ((-long, long), (wide, wider), (bottom, _LIP)),
        ((-long, long), (-wide, wide), (bottom, -trench.depth)),
    ]
    return [slab for span in spans for slab in _slabs(trench, ground, *span)]


def _mesh(placed: Mesh, ground: Heights) -> Structure:
    mesh = read_whole(placed.file)
    if len(mesh.faces) > MAX_TRIANGLES:
        raise InputError(f"{placed.file}: an obstacle may have at most {MAX_TRIANGLES} triangles")
    if not 1e-3 <= (size := mesh.extents.max() * placed.scale) <= 500:
        raise InputError(
            f"{placed.file}: is {size:g} m across: give `scale`, 0.001 for millimetres"
        )
    floor = float(ground(np.array([placed.x]), np.array([placed.y]))[0])
    if math.isnan(floor):
        raise InputError(f"{placed.file}: ({placed.x:g}, {placed.y:g}) is off the map")
    turn = euler2mat(*np.radians(placed.rpy_deg))
    points = placed.scale * mesh.vertices @ turn.T + (placed.x, placed.y, floor + placed.z)
    if len(points) <= 64 and mesh.is_watertight:
        hull = Hull.around(points)
        area = np.linalg.norm(hull.area_vectors(), axis=1).sum()
        if math.isclose(area, mesh.area * placed.scale**2, rel_tol=1e-6) and mesh.is_convex:
            return Structure(hull, placed.friction)
    return Structure(Hull(np.asarray(points), np.asarray(mesh.faces)), placed.friction, False)


def build_structures(config: TerrainConfig, ground: Heights) -> list[Structure]:
    """Return every step, trench and mesh, set on ground of these heights."""
    wholes = [
        *(_step(step, ground) for step in config.steps),
        *(_trench(trench, ground) for trench in config.trenches),
        *([_mesh(mesh, ground)] for mesh in config.meshes),
    ]
    return [piece._replace(number=i) for i, pieces in enumerate(wholes) for piece in pieces]
