"""A solid as a sparse octree, whose boundary leaves keep the true surface."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from sim_nodes.core.errors import InputError
from sim_nodes.core.jit import Array, kernel
from sim_nodes.core.nearest import Gap, Simplex, gap_between, new_simplex
from sim_nodes.core.vec import ZERO, vec
from sim_nodes.haptics.geometry.builder import Paint, build_tree
from sim_nodes.haptics.geometry.cubes import PackedOctree, facets_in_box, new_stack, probe
from sim_nodes.haptics.geometry.material import Material
from sim_nodes.haptics.geometry.surface import Surface, halves

_CHILD_SIGNS = np.array([[(child >> axis & 1) * 2 - 1 for axis in range(3)] for child in range(8)])
_OFF_FACE = 1e-4  # of the resolution: how far beside a facet its two sides are sampled


class Leaves(NamedTuple):
    """The filled cubes."""

    centres: Array
    sides: Array
    materials: Array  # indices into `Octree.materials`
    on_surface: Array


class MassProperties(NamedTuple):
    volume: float  # m³
    mass: float  # kg
    centre: Array  # of mass, m
    inertia: Array  # about that centre, kg m²


@kernel
def _least_gap(tree: PackedOctree, facets: Array, shape: Array, best: Gap, simplex: Simplex) -> Gap:
    starts = tree.surface.starts
    for facet in facets:
        corners = tree.surface.points[starts[facet] : starts[facet + 1]]
        gap = gap_between(shape, corners, best.distance, simplex)
        best = gap if gap.distance < best.distance else best
    return best


class Octree:
    """Made by `SceneObject.build`, or from others by `|`, `&` and `-`.

    Its cubes lie on one lattice through the origin. A cube is filled if its centre is inside.

    Args:
        surface: The true boundary, as facets.
        resolution: The side of the smallest cubes, m.
        materials: Those that its cubes may have.
        paint: Gives each cube the index of its material.
    """

    def __init__(
        self, surface: Surface, resolution: float, materials: Sequence[Material], paint: Paint
    ) -> None:
        self.resolution = resolution
        self.materials = tuple(materials)
        self.tree, self.half = build_tree(surface, resolution, paint)
        self._seen = np.zeros(len(surface.normals), np.uint8)

    @property
    def nbytes(self) -> int:
        """Memory that the tree and its surface take."""
        return sum(array.nbytes for array in (*self.tree[:2], *self.tree.surface))

    def leaves(self, smallest: float = 0.0) -> Leaves:
        """Return the filled cubes' centres, sides and materials.

        Args:
            smallest: A side below which cubes are not divided, m.
        """
        index = np.zeros(1, int)
        centres = np.zeros((1, 3))
        side = 2 * self.half
        found = []
        while len(index):
            nodes = self.tree.nodes[index]
            split = (nodes["child"] > 0) & (side / 2 >= smallest)
            filled = ~split & (nodes["winding"] > 0)
            boundary = (nodes["count"] > 0) | (nodes["child"] > 0)
            sides = np.full(filled.sum(), side)
            found.append((centres[filled], sides, nodes["material"][filled], boundary[filled]))
            index = (nodes["child"][split, None] + np.arange(8)).ravel()
            centres = (centres[split, None] + _CHILD_SIGNS * side / 4).reshape(-1, 3)
            side /= 2
        return Leaves(*map(np.concatenate, zip(*found, strict=True)))

    def mass_properties(self) -> MassProperties:
        """Sum over the filled cubes."""
        centres, sides, materials, _ = self.leaves()
        masses = sides**3 * np.array([material.density for material in self.materials])[materials]
        centre = masses @ centres / max(masses.sum(), 1e-300)
        arms = centres - centre
        spread = arms.T @ (masses[:, None] * arms) + np.eye(3) * (masses @ sides**2) / 12
        inertia = np.trace(spread) * np.eye(3) - spread
        return MassProperties(float((sides**3).sum()), float(masses.sum()), centre, inertia)

    def _probe(self, points: ArrayLike) -> Array:
        rows = np.ascontiguousarray(points, float).reshape(-1, 3)
        out = np.empty((len(rows), 3))
        probe(self.tree, 0, self.half, rows, out)
        return out

    def contains(self, points: ArrayLike) -> Array:
        """Return whether each point is inside the true surface.

        Args:
            points: Rows of (x, y, z) in the scene, m.
        """
        return self._probe(points)[:, 0] > 0

    def _facets_near(self, shape: Array, reach: float) -> Array:
        out = np.empty(len(self._seen), np.int32)
        low = vec(shape.min(axis=0) - reach)
        high = vec(shape.max(axis=0) + reach)
        count = facets_in_box(self.tree, 0, self.half, low, high, new_stack(), self._seen, out)
        return out[:count]

    def distance(self, other: "Octree | ArrayLike") -> float:
        """Return the least distance, m, which is 0 if they overlap.

        Args:
            other: A point (x, y, z) of the scene, or another octree.
        """
        if isinstance(other, Octree):
            shapes = other.tree.surface.polygons()
            if other.contains(self.tree.surface.points).any():
                return 0.0
        else:
            shapes = [np.array(other, float).reshape(1, 3)]
        if not shapes or not len(self._seen):
            return math.inf
        if self.contains(np.vstack(shapes)).any():
            return 0.0
        best = math.inf
        corners = self.tree.surface.points
        low = corners.min(axis=0)
        high = corners.max(axis=0)
        bounds = [
            np.linalg.norm(np.maximum(low - s.max(0), s.min(0) - high).clip(0)) for s in shapes
        ]
        for i in np.argsort(bounds):
            if bounds[i] < best:
                best = self.gap(shapes[i], best).distance
        return best

    def gap(self, shape: Array, reach: float) -> Gap:
        """Measure from the surface to the hull of some points, or give `reach` if that is less."""
        facets = self._facets_near(shape, reach)
        return _least_gap(self.tree, facets, shape, Gap(reach, ZERO, ZERO, 0), new_simplex())

    def _cut_by(self, other: "Octree") -> Surface:
        """Return this surface in pieces that the other's does not cross."""
        theirs = other.tree.surface
        slack = _OFF_FACE * self.resolution / 10
        cutters = theirs.polygons()
        pieces = []
        for polygon in self.tree.surface.polygons():
            parts = [polygon]
            for facet in other._facets_near(polygon, other.resolution / 100):
                cutter = cutters[facet]
                normal = theirs.normals[facet]
                parts = [half for part in parts for half in halves(part, cutter, normal, slack)]
            pieces += parts
        return Surface.of(pieces)

    def _combine(self, other: "Octree", rule: Callable[[Array, Array], Array]) -> "Octree":
        """Keep each piece of either surface that has the result on exactly one side."""
        if not isinstance(other, Octree):
            raise InputError("an octree combines only with another octree")
        resolution = min(self.resolution, other.resolution)
        polygons = []
        for owner, cutter in ((self, other), (other, self)):
            pieces = owner._cut_by(cutter)
            listed = pieces.polygons()
            centres = np.array([polygon.mean(axis=0) for polygon in listed]).reshape(-1, 3)
            sides = [centres + sign * _OFF_FACE * resolution * pieces.normals for sign in (-1, 1)]
            behind, ahead = (rule(self.contains(side), other.contains(side)) for side in sides)
            keep = behind != ahead
            if owner is other:  # where the surfaces coincide, one copy is enough
                keep &= self.contains(sides[0]) == self.contains(sides[1])
            polygons += [listed[i][:: 1 if behind[i] else -1] for i in np.flatnonzero(keep)]
        takes_both = bool(rule(np.array(False), np.array(True)))

        def paint(centres: Array, half: float) -> tuple[Array, Array]:
            mine = self._probe(centres)
            theirs = other._probe(centres)
            borrowed = (
                takes_both & (mine[:, 0] == 0) & ((theirs[:, 0] > 0) | (theirs[:, 2] < mine[:, 2]))
            )
            material = np.where(borrowed, theirs[:, 1] + len(self.materials), mine[:, 1])
            return material, np.minimum(mine[:, 2], theirs[:, 2]) >= half * 0.999

        return Octree(Surface.of(polygons), resolution, self.materials + other.materials, paint)

    def __or__(self, other: "Octree") -> "Octree":
        return self._combine(other, np.logical_or)

    def __and__(self, other: "Octree") -> "Octree":
        return self._combine(other, np.logical_and)

    def __sub__(self, other: "Octree") -> "Octree":
        return self._combine(other, lambda mine, theirs: mine & ~theirs)
