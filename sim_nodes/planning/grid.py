"""The cheapest path over a grid, for the local planner and the traverse alike."""

import math
from collections.abc import Sequence

import numpy as np
import scipy

from sim_nodes.core.jit import Array

_ONE_WAY = ((1, 0), (0, 1), (1, 1), (1, -1), (2, 1), (1, 2), (2, -1), (1, -2))
MOVES = (*_ONE_WAY, *((-di, -dj) for di, dj in _ONE_WAY))
DIRECTIONS = np.array(MOVES) / np.hypot(*np.transpose(MOVES))[:, None]
Cell = tuple[int, int]


def _shifted(values: Array, di: int, dj: int) -> Array:
    """Return the value that lies this far from each cell, or infinity beyond the grid."""
    rows, columns = values.shape
    return np.pad(values, 2, constant_values=np.inf)[
        2 + di : 2 + di + rows, 2 + dj : 2 + dj + columns
    ]


def move_costs(costs: Array | Sequence[Array]) -> Array:
    """Return the cost of each of `MOVES` from each cell, which is infinite if it is barred.

    Args:
        costs: For each of `MOVES`, the cost of going a cell's width that way, in each cell. It is
            infinite where that is barred.
    """
    weights = []
    for (di, dj), cost in zip(MOVES, costs, strict=True):
        # A knight's move passes two more cells, and must not jump a barrier one cell wide.
        half = (int(di / 2), int(dj / 2))
        passed = {(0, 0), (di, dj), half, (di - half[0], dj - half[1])}
        weights.append(
            math.hypot(di, dj) * np.mean([_shifted(cost, *each) for each in passed], axis=0)
        )
    return np.array(weights)


def move_offsets(columns: int) -> Array:
    """Return by how much each of `MOVES` changes a cell's flat index."""
    return np.asarray(np.array(MOVES) @ (columns, 1))


def move_graph(weights: Array) -> "scipy.sparse.csr_matrix":
    """Return `move_costs` as a graph of the cells' flat indices."""
    flat = weights.reshape(len(MOVES), -1)
    moves, sources = np.nonzero(np.isfinite(flat))
    edges = sources, sources + move_offsets(weights.shape[2])[moves]
    return scipy.sparse.csr_matrix((flat[moves, sources], edges), shape=[flat.shape[1]] * 2)


def cheapest_path(costs: Array | Sequence[Array], first: Cell, last: Cell) -> Array | None:
    """Return rows of (i, j) from one cell to another, or None if there is no way.

    Args:
        costs: As for `move_costs`.
        first: Where it starts.
        last: Where it ends.
    """
    shape = costs[0].shape
    start, end = np.ravel_multi_index(np.transpose([first, last]), shape)
    graph = move_graph(move_costs(costs))
    _, before = scipy.sparse.csgraph.dijkstra(graph, True, start, return_predecessors=True)
    path = [end]
    while path[-1] != start:
        if before[path[-1]] < 0:
            return None
        path.append(before[path[-1]])
    return np.column_stack(np.unravel_index(path[::-1], shape))


def along(route: Array, spacing: float) -> Array:
    """Return a line's two ends, and points evenly between them, at most `spacing` apart."""
    distances = np.append(0, np.cumsum(np.hypot(*np.diff(route, axis=0).T)))
    marks = np.linspace(0, distances[-1], max(math.ceil(distances[-1] / spacing), 1) + 1)
    return np.column_stack([np.interp(marks, distances, axis) for axis in route.T])
