"""Kernels that split cubes against a surface and find their way down an octree."""

import math
from typing import Annotated, NamedTuple

import numpy as np

from sim_nodes.core.jit import Array, allocating_kernel, kernel, subkernel
from sim_nodes.core.records import Record
from sim_nodes.core.vec import Vec, add, add_scaled, cross, dot, put, scale, sub, vec
from sim_nodes.haptics.geometry.surface import Surface

MAX_DEPTH = 20
# A cube is sampled a hair off its centre, in a direction that no drawn edge will follow.
_ASKEW = (0.7548776662e-4, 0.5698402910e-4, 0.3819660113e-4)
_HAIR = 1e-7  # of a cube's side


class Cube(Record):
    """A node of an octree."""

    child: Annotated[int, "i4"]  # the first of eight, or 0 for a leaf
    first: Annotated[int, "i4"]  # of the leaf's facets, in `PackedOctree.leaf_facets`
    count: Annotated[int, "i4"]
    material: Annotated[int, "i2"]
    winding: Annotated[int, "i2"]  # of the surface around its sample point: filled if positive


class PackedOctree(NamedTuple):
    nodes: Array  # rows of `Cube`
    leaf_facets: Array
    surface: Surface


@subkernel
def child_centre(centre: Vec, half: float, child: int) -> Vec:
    signs = ((child & 1) * 2.0 - 1, (child & 2) - 1.0, (child & 4) / 2 - 1)
    return add_scaled(centre, signs, half / 2)


@subkernel
def _sample(centre: Vec, half: float) -> Vec:
    return add_scaled(centre, _ASKEW, half * (1 + 0.37 * math.sin(math.log(half))))


@subkernel
def _parted(surface: Surface, facet: int, centre: Vec, half: float, axis: Vec) -> bool:
    low = math.inf
    high = -math.inf
    for i in range(surface.starts[facet], surface.starts[facet + 1]):
        along = dot(sub(vec(surface.points[i]), centre), axis)
        low = min(low, along)
        high = max(high, along)
    reach = half * (abs(axis[0]) + abs(axis[1]) + abs(axis[2]))
    return low > reach or high < -reach


@subkernel
def touches(surface: Surface, facet: int, centre: Vec, half: float) -> bool:
    """Test by separating axes. A facet on a cube's wall belongs to the cube that it encloses."""
    normal = vec(surface.normals[facet])
    centre = add_scaled(centre, normal, 4 * _HAIR * half)
    half *= 1 - _HAIR
    axes = ((1.0, 0.0, 0.0), (0.0, 1.0, 0.0), (0.0, 0.0, 1.0))
    for axis in (normal, axes[0], axes[1], axes[2]):
        if _parted(surface, facet, centre, half, axis):
            return False
    last = vec(surface.points[surface.starts[facet + 1] - 1])
    for i in range(surface.starts[facet], surface.starts[facet + 1]):
        edge = sub(vec(surface.points[i]), last)
        for axis in axes:
            if _parted(surface, facet, centre, half, cross(edge, axis)):
                return False
        last = vec(surface.points[i])
    return True


@subkernel
def crossings(surface: Surface, facets: Array, start: Vec, end: Vec) -> int:
    """Return how often a segment enters through these facets, less how often it leaves."""
    total = 0
    path = sub(end, start)
    for facet in facets:
        first = surface.starts[facet]
        last = surface.starts[facet + 1] - 1
        normal = vec(surface.normals[facet])
        corner = vec(surface.points[last])
        outside = dot(sub(start, corner), normal) > 0
        if outside == (dot(sub(end, corner), normal) > 0):
            continue
        through = True
        for i in range(first, last + 1):
            following = vec(surface.points[i])
            side = dot(cross(sub(corner, start), sub(following, start)), path)
            through = through and (side <= 0 if outside else side >= 0)
            corner = following
        if through:
            total += 1 if outside else -1
    return total


class Level(NamedTuple):
    """Cubes of one size. Cube i touches the facets `facets[starts[i]:starts[i + 1]]`."""

    centres: Array
    windings: Array
    starts: Array
    facets: Array


@allocating_kernel
def split_cubes(surface: Surface, level: Level, chosen: Array, half: float, room: int) -> Level:
    """Return the eight children of each chosen cube. `room` bounds their facet lists."""
    count = 8 * len(chosen)
    centres = np.empty((count, 3))
    windings = np.empty(count, np.int16)
    starts = np.empty(count + 1, np.int64)
    facets = np.empty(room, np.int32)
    starts[0] = used = 0
    for slot in range(count):
        parent = chosen[slot // 8]
        above = vec(level.centres[parent])
        candidates = level.facets[level.starts[parent] : level.starts[parent + 1]]
        centre = child_centre(above, half, slot % 8)
        put(centres[slot], centre)
        entered = crossings(surface, candidates, _sample(above, half), _sample(centre, half / 2))
        windings[slot] = level.windings[parent] + entered
        for facet in candidates:
            if touches(surface, facet, centre, half / 2):
                facets[used] = facet
                used += 1
        starts[slot + 1] = used
    return Level(centres, windings, starts, facets[:used])


@kernel
def root_winding(surface: Surface, facets: Array, half: float) -> int:
    afar = scale((2.236067977, 1.414213562, 1.732050808), half)
    return crossings(surface, facets, afar, _sample((0.0, 0.0, 0.0), half))


@subkernel
def leaf_at(nodes: Array, root: int, half: float, point: Vec) -> tuple[int, Vec, float]:
    """Return the leaf that holds a point, or the nearest one, with its centre and half-side."""
    node = root
    centre = (0.0, 0.0, 0.0)
    while nodes[node].child:
        child = (point[0] > centre[0]) + 2 * (point[1] > centre[1]) + 4 * (point[2] > centre[2])
        node = nodes[node].child + child
        centre = child_centre(centre, half, child)
        half /= 2
    return node, centre, half


@subkernel
def is_inside(tree: PackedOctree, root: int, half: float, point: Vec) -> bool:
    """Test against the true surface, not against the cubes."""
    if max(abs(point[0]), abs(point[1]), abs(point[2])) >= half:
        return False
    point = add(point, scale(_ASKEW, 1e-7))
    node, centre, half = leaf_at(tree.nodes, root, half, point)
    leaf = tree.nodes[node]
    facets = tree.leaf_facets[leaf.first : leaf.first + leaf.count]
    return bool(leaf.winding + crossings(tree.surface, facets, _sample(centre, half), point) > 0)


@kernel
def probe(tree: PackedOctree, root: int, half: float, points: Array, out: Array) -> None:
    """Write (inside, material, half-side of the leaf) for each point."""
    for i in range(len(points)):
        node, _, size = leaf_at(tree.nodes, root, half, vec(points[i]))
        out[i, 0] = is_inside(tree, root, half, vec(points[i]))
        out[i, 1] = tree.nodes[node].material
        out[i, 2] = size


@kernel
def facets_in_box(
    tree: PackedOctree,
    root: int,
    half: float,
    low: Vec,
    high: Vec,
    stack: Array,
    seen: Array,
    out: Array,
) -> int:
    """List in `out` each facet of the leaves that reach into a box, and return how many there are.

    The count may pass `len(out)`. `seen` is scratch, a zero for each facet, and is left so.
    """
    count = 0
    top = 1
    put(stack[0], (float(root), 0.0, 0.0, 0.0, half))
    while top and count <= len(out):
        top -= 1
        node = tree.nodes[int(stack[top, 0])]
        centre = vec(stack[top, 1:])
        half = stack[top, 4]
        for i in range(node.first, node.first + node.count):
            facet = tree.leaf_facets[i]
            if not seen[facet]:
                if count < len(out):
                    seen[facet] = 1
                    out[count] = facet
                count += 1
        for child in range(8 if node.child else 0):
            below = tree.nodes[node.child + child]
            at = child_centre(centre, half, child)
            reaches = below.child != 0 or below.count != 0
            for k in range(3):
                reaches = reaches and low[k] - half / 2 <= at[k] <= high[k] + half / 2
            if reaches:
                put(stack[top], (float(node.child + child), at[0], at[1], at[2], half / 2))
                top += 1
    for i in range(min(count, len(out))):
        seen[out[i]] = 0
    return count


def new_stack() -> Array:
    return np.zeros((8 * (MAX_DEPTH + 1), 5))
