"""Convex hulls as triangles."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sim_nodes.core.jit import Array


class Hull(NamedTuple):
    points: Array
    faces: Array  # rows of three indices, anticlockwise from outside

    @classmethod
    def around(cls, points: Array) -> "Hull":
        """Return the hull of points, which may be flat."""
        from scipy.spatial import ConvexHull, QhullError

        try:
            found = ConvexHull(points)
        except QhullError:
            points = (points[:, None] + 1e-4 * np.vstack([np.eye(3), -np.eye(3)])).reshape(-1, 3)
            found = ConvexHull(points)
        faces = np.searchsorted(found.vertices, found.simplices)
        hull = cls(np.ascontiguousarray(points[found.vertices], float), faces)
        inward = np.sum(hull.area_vectors() * found.equations[:, :3], axis=1) < 0
        faces[inward] = faces[inward, ::-1]
        return hull

    @classmethod
    def joined(cls, parts: Sequence["Hull"]) -> "Hull":
        """Return several surfaces as one."""
        firsts = np.cumsum([0, *(len(part.points) for part in parts)])
        faces = [part.faces + first for part, first in zip(parts, firsts, strict=False)]
        return cls(np.vstack([part.points for part in parts]), np.vstack(faces))

    @property
    def triangles(self) -> Array:
        return self.points[self.faces]

    def area_vectors(self) -> Array:
        a, b, c = self.triangles.transpose(1, 0, 2)
        return np.cross(b - a, c - a) / 2

    def planes(self) -> Array:
        """Return a row (n, d) for each distinct face, with n·x + d ≤ 0 inside."""
        areas = self.area_vectors()
        sizes = np.linalg.norm(areas, axis=1)
        normals = areas[sizes > 1e-14] / sizes[sizes > 1e-14, None]
        normals = normals[np.unique(normals.round(9) + 0.0, axis=0, return_index=True)[1]]
        return np.column_stack([normals, -(normals @ self.points.T).max(axis=1)])


def spread_directions(count: int) -> Array:
    """Return unit vectors spread evenly over the sphere, from its top down."""
    index = np.arange(count) + 0.5
    z = 1 - 2 * index / count
    turn = np.pi * (1 + 5**0.5) * index
    return np.column_stack([np.sqrt(1 - z**2) * np.cos(turn), np.sqrt(1 - z**2) * np.sin(turn), z])
