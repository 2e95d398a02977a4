"""Splits a solid into convex parts, exactly, since a peg's clearance is a fraction of a millimetre.

An approximate decomposition, such as CoACD's, would fill that clearance. Here each cut is along
the plane of a face that has the solid on both of its sides.
"""

from typing import TYPE_CHECKING

import numpy as np

from sim_nodes.core.errors import InputError
from sim_nodes.core.jit import Array
from sim_nodes.haptics import SceneObject

if TYPE_CHECKING:
    from manifold3d import Manifold

MOST_PARTS = 500
_MOST_TRIANGLES = 20_000
_FLAT = 2e-6  # m of a hollow that does not count
_SLIVER = 1e-5  # m: thinner parts are left out
_CANDIDATES = 48  # planes that are compared for a cut


def solid_of(triangles: Array) -> "Manifold":
    from manifold3d import Manifold, Mesh64

    if len(triangles) > _MOST_TRIANGLES:
        raise InputError(f"has {len(triangles)} triangles, of at most {_MOST_TRIANGLES}")
    corners, faces = np.unique(triangles.reshape(-1, 3).round(9), axis=0, return_inverse=True)
    mesh = Mesh64(corners, faces.reshape(-1, 3).astype(np.uint64))
    mesh.merge()
    solid = Manifold(mesh)
    if solid.is_empty() or solid.volume() <= 0:
        raise InputError("is not a closed solid whose faces point outward: repair its mesh")
    return solid


def exact_solid(item: SceneObject) -> "Manifold":
    """Return an object with all that is joined to it and cut from it."""
    if item.points or item.octomap:
        raise InputError("a scan is no true solid: give it under `model`, and a mesh here")
    solid = solid_of(item.triangles())
    for other in item.union:
        solid += exact_solid(other)
    for other in item.intersect:
        solid ^= exact_solid(other)
    for other in item.subtract:
        solid -= exact_solid(other)
    return solid


def triangles_of(solid: "Manifold") -> Array:
    mesh = solid.to_mesh64()
    return np.asarray(mesh.vert_properties)[:, :3][np.asarray(mesh.tri_verts, int)]


def _cut(triangles: Array) -> tuple[Array, float] | None:
    """Return the plane that parts the hollow faces most evenly, or None if it has none."""
    normals = np.cross(triangles[:, 1] - triangles[:, 0], triangles[:, 2] - triangles[:, 0])
    sizes = np.linalg.norm(normals, axis=1)
    longest = np.linalg.norm(triangles - np.roll(triangles, 1, axis=1), axis=2).max(axis=1)
    sound = sizes > _SLIVER * longest
    normals = normals[sound] / sizes[sound, None]
    centres = triangles[sound].mean(axis=1)
    offsets = (normals * centres).sum(axis=1)
    corners = np.unique(triangles.reshape(-1, 3), axis=0)
    beyond = np.array([(corners @ normal).max() for normal in normals]) - offsets
    if not len(hollow := np.flatnonzero(beyond > _FLAT)):
        return None
    tried = hollow[np.argsort(-sizes[sound][hollow])[:_CANDIDATES]]
    sides = np.einsum("ijk,lk->lij", triangles[sound][hollow], normals[tried])
    sides -= offsets[tried, None, None]
    split = ((sides.max(axis=2) > _FLAT) & (sides.min(axis=2) < -_FLAT)).sum(axis=1)
    best = tried[split.argmin()]
    return normals[best], float(offsets[best])


def convex_parts(solid: "Manifold", most: int = MOST_PARTS) -> list[Array]:
    """Return the corners of each part. Raises InputError if there would be too many."""
    parts: list[Array] = []
    waiting = solid.decompose()
    for _ in range(20 * most):
        if not waiting:
            return parts
        if len(parts) > most:
            break
        piece = waiting.pop()
        if piece.volume() < _SLIVER * piece.surface_area() / 2:
            continue
        if plane := _cut(triangles_of(piece)):
            halves = piece.split_by_plane(plane[0].tolist(), plane[1] + _FLAT / 4)
            waiting += [part for half in halves for part in half.decompose()]
        else:
            parts.append(np.unique(triangles_of(piece.hull()).reshape(-1, 3), axis=0))
    raise InputError(f"has over {most} convex parts: simplify its mesh")
