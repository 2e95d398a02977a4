"""The cheapest path over a grid, for the local planner and the traverse alike."""

import math
from collections.abc import Sequence

import numpy as np
import scipy

from sim_nodes.core.jit import Array

_ONE_WAY = ((1, 0), (0, 1), (1, 1), (1, -1), (2, 1), (1, 2), (2, -1), (1, -2))
MOVES = (*_ONE_WAY, *((-di, -dj) for di, dj in _ONE_WAY))
Cell = tuple[int, int]


def _shifted(values: Array, di: int, dj: int) -> Array:
    """Return the value that lies this far from each cell, or infinity beyond the grid."""
    rows, columns = values.shape
    return np.pad(values, 2, constant_values=np.inf)[
        2 + di : 2 + di + rows, 2 + dj : 2 + dj + columns
    ]


def cheapest_path(costs: Array | Sequence[Array], first: Cell, last: Cell) -> Array | None:
    """Return rows of (i, j) from one cell to another, or None if there is no way.

    Args:
        costs: For each of `MOVES`, the cost of going a cell's width that way, in each cell. It is
            infinite where that is barred.
        first: Where it starts.
        last: Where it ends.
    """
    shape = costs[0].shape
    sources = []
    targets = []
    weights = []
    for (di, dj), cost in zip(MOVES, costs, strict=True):
        # A knight's move passes two more cells, and must not jump a barrier one cell wide.
        passed = {
            (0, 0),
            (di, dj),
            (int(di / 2), int(dj / 2)),
            (di - int(di / 2), dj - int(dj / 2)),
        }
        weight = math.hypot(di, dj) * np.mean([_shifted(cost, *each) for each in passed], axis=0)
        sources.append(np.flatnonzero(np.isfinite(weight)))
        targets.append(sources[-1] + di * shape[1] + dj)
        weights.append(weight.ravel()[sources[-1]])
    edges = (np.concatenate(sources), np.concatenate(targets))
    size = math.prod(shape)
    graph = scipy.sparse.csr_matrix((np.concatenate(weights), edges), shape=(size, size))
    start, end = np.ravel_multi_index(np.transpose([first, last]), shape)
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
