"""What a link looks like, and what it collides with."""

import math
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Literal

import numpy as np
from transforms3d.euler import euler2mat

from sim_nodes.core.hulls import Hull
from sim_nodes.core.jit import Array
from sim_nodes.core.meshes import read_parts, read_whole
from sim_nodes.core.vec import ZERO, Vec

if TYPE_CHECKING:
    from trimesh import Trimesh

GREY = (0.7, 0.7, 0.72)
_SIDES = 24  # of a cylinder drawn as a prism


def placement(position: Vec | Array = ZERO, rpy: Vec | Array = ZERO) -> Array:
    """Return the 4 × 4 transform of a URDF `origin`."""
    matrix = np.eye(4)
    matrix[:3, :3] = euler2mat(*rpy)
    matrix[:3, 3] = position
    return matrix


def transformed(matrix: Array, points: Array) -> Array:
    return points @ matrix[:3, :3].T + matrix[:3, 3]


@dataclass(frozen=True, eq=False)
class Shape:
    """A primitive whose extents are `size`, or a mesh whose scale it is.

    A cylinder lies along z.
    """

    kind: Literal["box", "cylinder", "sphere", "mesh"]
    size: Vec
    pose: Array = field(default_factory=placement)
    colour: Vec | None = None
    file: Path | None = None  # of a mesh

    def moved(self, matrix: Array) -> "Shape":
        return replace(self, pose=matrix @ self.pose)

    def points(self) -> Array:
        """Return points whose convex hull is the shape's."""
        if self.file:
            unit = np.asarray(read_whole(self.file).vertices)
        elif self.kind == "box":
            unit = np.array(list(np.ndindex(2, 2, 2))) - 0.5
        elif self.kind == "cylinder":
            unit = np.vstack([_ring(0.5, z) for z in (-0.5, 0.5)])
        else:
            latitudes = np.linspace(-math.pi / 2, math.pi / 2, 9)
            unit = np.vstack([_ring(math.cos(a) / 2, math.sin(a) / 2) for a in latitudes])
        return transformed(self.pose, unit * self.size)

    def surface(self) -> Hull:
        """Return the shape as triangles, with no materials."""
        if not self.file:
            return Hull.around(self.points())
        return Hull(self.points(), np.asarray(read_whole(self.file).faces))

    def meshes(self) -> list["Trimesh"]:
        """Return the shape as triangles, one mesh for each of its materials."""
        from trimesh import creation

        if self.file:
            parts = read_parts(self.file)
        elif self.kind == "box":
            parts = [creation.box((1, 1, 1))]
        elif self.kind == "cylinder":
            parts = [creation.cylinder(0.5, 1.0, sections=_SIDES)]
        else:
            parts = [creation.icosphere(2, 0.5)]
        return [part.apply_transform(self.pose @ np.diag([*self.size, 1.0])) for part in parts]


def _ring(radius: float, z: float) -> Array:
    angles = np.arange(_SIDES) * math.tau / _SIDES
    return np.column_stack([radius * np.cos(angles), radius * np.sin(angles), np.full(_SIDES, z)])


def box(size: Vec, centre: Vec, colour: Vec | None = None, rpy: Vec = ZERO) -> Shape:
    return Shape("box", size, placement(centre, rpy), colour)


def tube(start: Vec | Array, end: Vec | Array, diameter: float, colour: Vec | None = None) -> Shape:
    """Return the cylinder between two points."""
    x, y, z = np.subtract(end, start)
    rpy = (0.0, math.atan2(math.hypot(x, y), z), math.atan2(y, x))
    size = (diameter, diameter, math.hypot(x, y, z))
    return Shape("cylinder", size, placement(np.add(start, end) / 2, rpy), colour)
