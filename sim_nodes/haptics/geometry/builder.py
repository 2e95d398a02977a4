"""Build an octree from a closed surface, a level at a time, and merge its uniform regions."""

import math
from collections.abc import Callable

import numpy as np

from sim_nodes.core.errors import InputError
from sim_nodes.core.jit import Array, allocating_kernel
from sim_nodes.haptics.geometry.cubes import (
    MAX_DEPTH,
    Cube,
    Level,
    PackedOctree,
    root_winding,
    split_cubes,
)
from sim_nodes.haptics.geometry.surface import Surface

MAX_BOUNDARY_CELLS = 4_000_000
"""About 1 GB while building, and a quarter of that afterwards."""
_MOST_MERGED_FACETS = 256  # a leaf with more would slow every query that meets it
_ENOUGH_TO_JUDGE = 100_000  # cubes in a level, from which the finest one can be foretold

Paint = Callable[[Array, float], tuple[Array, Array]]
"""For cubes' centres and their half-side: each one's material, and whether it has only that."""


def refuse_too_fine(cells: float, resolution: float, extent: float) -> None:
    """Raise if about this many boundary cells, this far from the origin, would not fit."""
    needed = max(math.sqrt(cells / MAX_BOUNDARY_CELLS), extent / resolution / 2 ** (MAX_DEPTH - 1))
    if needed > 1:
        raise InputError(
            f"a resolution of {resolution:g} m is too fine for an object of this size and place "
            f"({cells:.2g} boundary cells, of at most {MAX_BOUNDARY_CELLS:.0e}; "
            f"{extent:.3g} m from the origin): {1.1 * needed * resolution:.2g} m would fit. "
            "Is the mesh's scale right?"
        )


@allocating_kernel
def _merge(nodes: Array) -> None:
    """Turn a node into a leaf where its children are leaves that agree. Children come later."""
    for index in range(len(nodes) - 1, -1, -1):
        node = nodes[index]
        if not node.child:
            continue
        model = nodes[node.child]
        alike = True
        listed = 0
        for child in range(node.child, node.child + 8):
            leaf = nodes[child]
            alike = alike and not leaf.child and (leaf.winding > 0) == (node.winding > 0)
            alike = alike and (
                leaf.material == model.material if leaf.winding > 0 else not leaf.count
            )
            listed += leaf.count
        if alike and (node.count <= _MOST_MERGED_FACETS or not listed):
            node.child = 0
            node.material = model.material


@allocating_kernel
def _compact(nodes: Array, facets: Array, kept: Array, kept_facets: Array) -> tuple[int, int]:
    """Copy the nodes that the root still reaches, and the facet lists of their leaves."""
    kept[0] = nodes[0]
    count = 1
    listed = 0
    index = 0
    while index < count:
        node = kept[index]
        if node.child:
            for child in range(8):
                kept[count + child] = nodes[node.child + child]
            node.child = count
            node.count = 0
            count = count + 8
        for i in range(node.count):
            kept_facets[listed + i] = facets[node.first + i]
        node.first = listed
        listed += node.count
        index += 1
    return count, listed


def build_tree(surface: Surface, resolution: float, paint: Paint) -> tuple[PackedOctree, float]:
    """Return the tree and its root's half-side. The root is centred on the origin."""
    extent = float(np.abs(surface.points).max(initial=0))
    cells = np.abs(surface.area_vectors()).sum() / resolution**2
    refuse_too_fine(float(cells), resolution, extent)
    depth = max(math.ceil(math.log2(extent / resolution + 1)), 0) + 1
    root_half = half = resolution * 2 ** (depth - 1)

    everything = np.arange(len(surface.normals), dtype=np.int32)
    winding = np.array([root_winding(surface, everything, half)], np.int16)
    level = Level(np.zeros((1, 3)), winding, np.array([0, len(everything)]), everything)
    rows = []
    lists = []
    made = 0
    listed = 0
    for remaining in range(depth, -1, -1):
        nodes = np.zeros(len(level.centres), Cube.layout)
        counts = np.diff(level.starts)
        solid = (counts > 0) | (level.windings > 0)
        nodes["material"][solid], uniform = paint(level.centres[solid], half)
        solid[solid] = (counts[solid] > 0) | ~uniform
        chosen = np.flatnonzero(solid & (remaining > 0))
        made += len(nodes)
        if len(chosen) > _ENOUGH_TO_JUDGE:  # the borders of materials add to the surface's cells
            refuse_too_fine(len(chosen) * 4.0 ** max(remaining - 1, 0) / 2, resolution, extent)
        nodes["child"][chosen] = made + 8 * np.arange(len(chosen))
        nodes["first"] = listed + level.starts[:-1]
        nodes["count"] = counts
        nodes["winding"] = level.windings
        rows.append(nodes)
        lists.append(level.facets)
        listed += len(level.facets)
        level = split_cubes(surface, level, chosen, half, 8 * int(counts[chosen].sum()))
        level = level._replace(facets=level.facets.copy())
        half /= 2

    nodes = np.concatenate(rows).view(rows[0].dtype)
    facets = np.concatenate(lists)
    _merge(nodes)
    kept = np.empty_like(nodes)
    kept_facets = np.empty_like(facets)
    count, listed = _compact(nodes, facets, kept, kept_facets)
    return PackedOctree(kept[:count].copy(), kept_facets[:listed].copy(), surface), root_half
