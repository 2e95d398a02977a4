"""Closed surfaces as convex polygons: what every source of geometry becomes before the octree."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from sim_nodes.core.errors import InputError
from sim_nodes.core.hulls import Hull, spread_directions
from sim_nodes.core.jit import Array, allocating_kernel
from sim_nodes.core.meshes import read_whole
from sim_nodes.terrain.grid import grid_triangles

if TYPE_CHECKING:
    import trimesh

_THINNEST = 1e-16  # m²


class Surface(NamedTuple):
    """Facet i has the corners `points[starts[i]:starts[i + 1]]`, anticlockwise from outside."""

    points: Array
    starts: Array
    normals: Array

    @classmethod
    def of(cls, polygons: Array | Iterable[Array]) -> "Surface":
        """Build from a (facets, corners, 3) array, or from polygons of any sizes."""
        if isinstance(polygons, np.ndarray):
            points = polygons.reshape(-1, 3)
            sizes = np.full(len(polygons), polygons.shape[1])
        else:
            listed = list(polygons)
            points = np.vstack([np.zeros((0, 3)), *listed])
            sizes = np.array([*map(len, listed)], int)
        areas = _area_vectors(points, np.append(0, np.cumsum(sizes)))
        lengths = np.linalg.norm(areas, axis=1)
        keep = lengths > _THINNEST
        return cls(
            np.ascontiguousarray(points[np.repeat(keep, sizes)], float),
            np.append(0, np.cumsum(sizes[keep])),
            areas[keep] / lengths[keep, None],
        )

    def placed(self, rotation: Array, position: Array) -> "Surface":
        return Surface(self.points @ rotation.T + position, self.starts, self.normals @ rotation.T)

    def polygons(self) -> list[Array]:
        return np.split(self.points, self.starts[1:-1]) if len(self.normals) else []

    def triangles(self) -> Array:
        """Return a (triangles, 3, 3) array that covers the same surface."""
        first = np.repeat(self.starts[:-1], np.diff(self.starts))
        last = np.repeat(self.starts[1:], np.diff(self.starts)) - 1
        corner = np.arange(len(self.points))
        fans = np.column_stack([first, corner, corner + 1])[(corner > first) & (corner < last)]
        return self.points[fans]

    def area_vectors(self) -> Array:
        return _area_vectors(self.points, self.starts)


def _area_vectors(points: Array, starts: Array) -> Array:
    if len(starts) < 2:
        return np.zeros((0, 3))
    following = np.arange(1, len(points) + 1)
    following[starts[1:] - 1] = starts[:-1]
    local = points - np.repeat(points[starts[:-1]], np.diff(starts), axis=0)
    return np.add.reduceat(np.cross(local, local[following]), starts[:-1]) / 2


def halves(polygon: Array, cutter: Array, normal: Array, slack: float) -> list[Array]:
    """Cut a convex polygon by another's plane, if they are close and the plane passes through."""
    gaps = np.maximum(polygon.min(0) - cutter.max(0), cutter.min(0) - polygon.max(0))
    heights = (polygon - cutter[0]) @ normal
    heights[abs(heights) < slack] = 0
    if gaps.max() > slack or heights.min() >= 0 or heights.max() <= 0:
        return [polygon]
    above = []
    below = []
    for index, (b, hb) in enumerate(zip(polygon, heights, strict=True)):
        a = polygon[index - 1]
        ha = heights[index - 1]
        if ha * hb < 0:
            crossing = a + (b - a) * ha / (ha - hb)
            above.append(crossing)
            below.append(crossing)
        if hb >= 0:
            above.append(b)
        if hb <= 0:
            below.append(b)
    return [np.array(above), np.array(below)]


def _rectangles(axis: int, sign: int, rows: Array) -> Array:
    """Turn rows of (level, u0, u1, v0, v1) across an axis into quadrilaterals that face `sign`."""
    quads = np.empty((len(rows), 4, 3))
    quads[:, :, axis] = rows[:, :1]
    quads[:, :, (axis + 1) % 3] = rows[:, [1, 2, 2, 1]]
    quads[:, :, (axis + 2) % 3] = rows[:, [3, 3, 4, 4]]
    return quads[:, ::sign]


def box_surface(size: Array) -> Surface:
    """Return a box centred on the origin."""
    faces = []
    for axis in range(3):
        level, u, v = np.roll(size, -axis) / 2
        faces += [_rectangles(axis, s, np.array([[s * level, -u, u, -v, v]])) for s in (1, -1)]
    return Surface.of(np.vstack(faces))


@allocating_kernel
def _join_runs(rows: Array) -> Array:
    """Join sorted rows (a, b, c, start, end) that share a, b and c and that meet end to start."""
    joined = np.empty_like(rows)
    count = 0
    for i in range(len(rows)):
        last = max(count - 1, 0)
        meets = count > 0 and joined[last, 4] == rows[i, 3]
        for k in range(3):
            meets = meets and joined[last, k] == rows[i, k]
        if meets:
            joined[last, 4] = rows[i, 4]
        else:
            for k in range(5):
                joined[count, k] = rows[i, k]
            count += 1
    return joined[:count]


def exposed_cells(cells: Array) -> Iterator[tuple[int, int, Array]]:
    """Yield each axis and sign, with the cells that have no neighbour on that side."""
    low = cells.min(axis=0) - 1
    shape = cells.max(axis=0) - low + 2
    keys = np.unique(np.ravel_multi_index(tuple((cells - low).T), shape))
    cells = np.column_stack(np.unravel_index(keys, shape)) + low
    for axis in range(3):
        for sign in (1, -1):
            yield axis, sign, cells[~np.isin(keys + sign * np.prod(shape[axis + 1 :]), keys)]


def cell_surface(cells: Array, size: float) -> Surface:
    """Return the outside of a set of cubes, given by whole-number lattice coordinates.

    A face between two filled cubes is not surface, and neighbouring faces are merged.
    """
    faces = []
    for axis, sign, exposed in exposed_cells(cells):
        level, u, v = np.roll(exposed, -axis, axis=1).T
        rows = np.column_stack([level + (sign > 0), v, v + 1, u, u + 1])
        for _ in range(2):
            rows = _join_runs(rows[np.lexsort(rows.T[::-1])])
            rows = np.ascontiguousarray(rows[:, [0, 3, 4, 1, 2]])
        faces.append(_rectangles(axis, sign, rows[:, [0, 3, 4, 1, 2]] * size))
    return Surface.of(np.vstack(faces))


def height_surface(x: Array, y: Array, heights: Array, depth: float) -> Surface:
    """Return the solid under `heights[x, y]`, down to `depth` below its lowest point."""
    top = np.stack([*np.meshgrid(x, y, indexing="ij"), heights], axis=-1)
    sheet = grid_triangles(top)
    rim = np.vstack([top[:-1, 0], top[-1, :-1], top[:0:-1, -1], top[0, ::-1]])
    base = rim.copy()
    base[:, 2] = heights.min() - depth
    walls = np.stack([base[:-1], base[1:], rim[1:], base[:-1], rim[1:], rim[:-1]], axis=1)
    corners = np.array([[x[i], y[j], base[0, 2]] for i, j in ((0, 0), (0, -1), (-1, -1), (-1, 0))])
    return Surface.of(np.vstack([sheet, walls.reshape(-1, 3, 3), corners[[[0, 1, 2], [0, 2, 3]]]]))


def read_mesh(path: Path, scale: float) -> "trimesh.Trimesh":
    """Read a mesh in any format that trimesh knows."""
    mesh = read_whole(path)
    if not mesh.is_winding_consistent:
        raise InputError(f"{path}: its faces point both in and out: recalculate its normals")
    mesh.apply_scale(scale)
    return mesh


def rock_surface(size: Array, seed: int) -> Surface:
    """Return a seeded boulder that just fills a box of this size, centred on the origin."""
    points = spread_directions(60) * np.random.default_rng(seed).uniform(0.85, 1.0, (60, 1))
    points = ((points - points.min(axis=0)) / np.ptp(points, axis=0) - 0.5) * size
    return Surface.of(Hull.around(points).triangles)


def sphere_surface(radius: float) -> Surface:
    from trimesh.creation import icosphere

    return Surface.of(np.array(icosphere(2, radius).triangles))
