"""Closed surfaces from what scanners give: points, and meshes with holes."""

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from sim_nodes.core.errors import InputError
from sim_nodes.core.jit import Array
from sim_nodes.haptics.geometry.builder import refuse_too_fine
from sim_nodes.haptics.geometry.surface import Surface, cell_surface, exposed_cells

if TYPE_CHECKING:
    from trimesh import Trimesh

MOST_SMOOTHED = 100_000  # cells; more stay as cubes
_NEIGHBOURS = 24  # to which a plane is fitted
_WIDENING = 0.98 * (np.array(list(np.ndindex(2, 2, 2))) - 0.5)
_FLAT = 0.2  # the most variance across such a plane, as a share of the least along it
_SHEET = 0.5  # a mesh whose holes close this share of its area encloses nothing
_BACKING = 0.1  # of a sheet's size: the thickness that it is given


def _means(points: Array, size: float) -> Array:
    """Return the mean of the points in each cube that holds any."""
    cells = np.floor(points / size).astype(np.int64)
    cells -= cells.min(axis=0)
    group = np.unique(
        np.ravel_multi_index(tuple(cells.T), cells.max(axis=0) + 1), return_inverse=True
    )[1]
    return (
        np.column_stack([np.bincount(group, axis) for axis in points.T])
        / np.bincount(group)[:, None]
    )


def _cube_faces(cells: Array) -> tuple[Array, Array]:
    """Return the corners of the cubes' outer faces, and each face's four."""
    quads = []
    for axis, sign, exposed in exposed_cells(cells):
        square = np.roll([[0, 0, 0], [0, 1, 0], [0, 1, 1], [0, 0, 1]], axis, axis=1)[::sign]
        quads.append(exposed[:, None] + square + (sign > 0) * np.eye(3, dtype=int)[axis])
    corners, faces = np.unique(np.vstack(quads).reshape(-1, 3), axis=0, return_inverse=True)
    return corners, faces.reshape(-1, 4)


def _relaxed(corners: Array, faces: Array) -> Array:
    """Draw each corner towards its neighbours, or the risers of the steps would become slivers."""
    shares = np.bincount(faces.ravel())
    for _ in range(2):
        middles = corners[faces].mean(axis=1).repeat(4, axis=0)
        corners = np.column_stack([np.bincount(faces.ravel(), axis) / shares for axis in middles.T])
    return corners


def cloud_surface(points: ArrayLike, resolution: float) -> Surface:
    """Return a skin half a `resolution` to each side of the surface that some points sample.

    The cubes that hold a point, or lie between neighbours, give a closed surface. Each of its
    corners is then moved onto the plane that fits the points around it, if one does. Points that
    are not finite are dropped.
    """
    from scipy.spatial import KDTree

    rows = np.asarray(points, float).reshape(-1, 3)
    rows = rows[np.isfinite(rows).all(axis=1)]
    if not len(rows):
        raise InputError("the point cloud has no finite points")
    refuse_too_fine(0, resolution, 2 * float(np.abs(rows).max()))
    means = _means(rows, resolution)
    if not _NEIGHBOURS < len(means) <= MOST_SMOOTHED:
        return cell_surface(np.floor(rows / resolution).astype(np.int64), resolution)
    gaps, near = (tree := KDTree(means)).query(means, 9)
    size = max(resolution, float(np.median(gaps[:, -1])) / 1.5)
    middles = ((means[:, None] + means[near]) / 2)[gaps < 3 * size]
    # Widened, so that no corner is on both sides of the surface.
    filled = np.vstack([means, middles]) / size
    cells = np.vstack([np.floor(filled + shift).astype(np.int64) for shift in _WIDENING])
    corners, faces = _cube_faces(cells)

    corners = corners * size
    distances, nearest = tree.query(relaxed := _relaxed(corners, faces), _NEIGHBOURS)
    weights = (1.001 - (distances / distances[:, -1:]) ** 2)[..., None]
    centres = (weights * means[nearest]).sum(axis=1) / weights.sum(axis=1)
    spokes = (means[nearest] - centres[:, None]) * np.sqrt(weights)
    variances, axes = np.linalg.eigh(spokes.transpose(0, 2, 1) @ spokes)
    normals = axes[..., 0]
    heights = np.sum((corners - centres) * normals, axis=1)
    sides = np.sign(heights)
    flat = variances[:, 0] < _FLAT * variances[:, 1]
    if (abs(sides * resolution / 2 - heights)[flat] < 1e-6 * size).all():
        return cell_surface(np.floor(rows / resolution).astype(np.int64), resolution)
    moves = sides * resolution / 2 - np.sum((relaxed - centres) * normals, axis=1)
    corners[flat] = (relaxed + moves[:, None] * normals)[flat]
    return Surface.of(corners[faces[:, [0, 1, 2, 0, 2, 3]].reshape(-1, 3)])


def closed_triangles(mesh: "Trimesh") -> Array:
    """Return a mesh with each hole covered by a fan or, if it is a sheet, with a solid
    behind it.
    """
    from scipy.sparse import coo_array, csgraph

    points = np.asarray(mesh.vertices)
    triangles = np.array(mesh.triangles)
    _, group, uses = np.unique(mesh.edges_sorted, axis=0, return_inverse=True, return_counts=True)
    rim = np.asarray(mesh.edges)[uses[group.ravel()] == 1]
    if len(rim):
        links = coo_array((np.ones(len(rim)), tuple(rim.T)), shape=(len(points),) * 2)
        hole = np.unique(
            csgraph.connected_components(links, False)[1][rim[:, 0]], return_inverse=True
        )[1]
        sums = np.column_stack([np.bincount(hole, axis) for axis in points[rim[:, 0]].T])
        hubs = sums / np.bincount(hole)[:, None]
        fans = np.stack([points[rim[:, 1]], points[rim[:, 0]], hubs[hole]], axis=1)
        areas = np.cross(fans[:, 1] - fans[:, 0], fans[:, 2] - fans[:, 0]) / 2
        spans = np.column_stack([np.bincount(hole, axis) for axis in areas.T])
        widest = np.linalg.norm(spans, axis=1).argmax()
        if np.linalg.norm(spans[widest]) > _SHEET * mesh.area:
            back = spans[widest] / np.linalg.norm(spans[widest]) * _BACKING * mesh.extents.max()
            front = np.vstack([triangles, fans[hole != widest]])
            b = fans[hole == widest, 0]
            a = fans[hole == widest, 1]
            walls = np.stack([b, a, a + back, b, a + back, b + back], axis=1).reshape(-1, 3, 3)
            return np.vstack([front, front[:, ::-1] + back, walls])
        triangles = np.vstack([triangles, fans])
    return triangles if np.linalg.det(triangles - points[0]).sum() >= 0 else triangles[:, ::-1]
