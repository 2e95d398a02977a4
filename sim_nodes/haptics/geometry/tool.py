"""The tool: a point, or one or more convex polyhedra."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from pydantic import Field, ValidationInfo, model_validator
from typing_extensions import Self

from sim_nodes.core.config import Config, canonical
from sim_nodes.core.errors import InputError, unknown_name
from sim_nodes.core.jit import Array
from sim_nodes.haptics.geometry.sources import Box, Placed, ScaledFile
from sim_nodes.haptics.geometry.surface import Surface, box_surface, read_mesh

MAX_VERTICES = 256
MAX_PARTS = 32


class Polyhedra(NamedTuple):
    """Part i has `vertices[vertex_starts[i]:vertex_starts[i + 1]]`, and likewise its faces."""

    vertices: Array
    vertex_starts: Array
    faces: Surface
    face_starts: Array
    radius: float  # of the farthest vertex from the origin, m


def _hull(points: Array) -> tuple[Array, list[Array], float]:
    """Return the hull's vertices, its faces with coplanar triangles joined, and its volume."""
    from scipy.spatial import ConvexHull, QhullError

    try:
        hull = ConvexHull(points)
    except QhullError:
        raise InputError("tool: a part is flat") from None
    vertices = points[hull.vertices]
    faces = {}
    if len(vertices) > MAX_VERTICES:
        raise InputError(f"tool: a part has {len(vertices)} vertices, of at most {MAX_VERTICES}")
    for *normal, offset in hull.equations:
        on = np.flatnonzero(abs(vertices @ normal + offset) < 1e-9)
        spokes = vertices[on] - vertices[on].mean(axis=0)
        turn = np.arctan2(np.cross(spokes[0], spokes) @ normal, spokes @ spokes[0])
        faces[tuple(on)] = vertices[on[np.argsort(turn)]]
    return vertices, list(faces.values()), hull.volume


def polyhedra(parts: Sequence[Array]) -> Polyhedra:
    """Return the hulls of some point sets, or a point if there are none."""
    hulls = [_hull(points)[:2] for points in parts] or [(np.zeros((1, 3)), [])]
    vertices = np.vstack([corners for corners, _ in hulls])
    return Polyhedra(
        vertices=vertices,
        vertex_starts=np.cumsum([0, *(len(corners) for corners, _ in hulls)]),
        faces=Surface.of(face for _, faces in hulls for face in faces),
        face_starts=np.cumsum([0, *(len(faces) for _, faces in hulls)]),
        radius=float(np.linalg.norm(vertices, axis=1).max()),
    )


class ToolPart(Placed):
    """A box or a convex mesh, placed in the tool's frame."""

    box: Box | None = Field(None, description="its shape")
    mesh: ScaledFile | None = Field(None, description="its shape, convex but in a task")

    @model_validator(mode="after")
    def _has_one_shape(self) -> Self:
        self._need_one_of("box", "mesh")
        return self

    def corners(self) -> Array:
        if self.mesh:
            mesh = read_mesh(self.mesh.file, self.mesh.scale)
            points = np.array(mesh.vertices)
            if abs(mesh.volume) < 0.99 * _hull(points)[2]:
                raise InputError(
                    f"{self.mesh.file}: a tool's mesh must be convex: list its convex parts"
                )
        else:
            assert self.box
            points = np.unique(box_surface(np.array(self.box.size)).points, axis=0)
        return points @ self.rotation().T + self.position


class Tool(Config):
    """`point`, one part, or a list of parts."""

    parts: tuple[ToolPart, ...] = Field((), max_length=MAX_PARTS, description="none for a point")

    @classmethod
    def expand(cls, data: object, info: ValidationInfo) -> object:
        if isinstance(data, str):
            if canonical(data) != "point":
                raise unknown_name("tool", data, ["point", "{box: ...}", "{mesh: ...}", "a list"])
            return {}
        if isinstance(data, Mapping):
            return data if not data or "parts" in map(canonical, data) else {"parts": [data]}
        return {"parts": data}

    def build(self) -> Polyhedra:
        return polyhedra([part.corners() for part in self.parts])
