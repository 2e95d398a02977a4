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


def move_costs(costs: Array | Sequence[Array]) -> Array:
    """Return the cost of each of `MOVES` from each cell, which is infinite if it is barred.

    Args:
        costs: For each of `MOVES`, the cost of going a cell's width that way, in each cell. It is
            infinite where that is barred.
    """
    rows, columns = costs[0].shape
    weights = np.zeros((len(MOVES), rows, columns))
    padded = np.full((rows + 4, columns + 4), np.inf)
    for (di, dj), cost, weight in zip(MOVES, costs, weights, strict=True):
        padded[2:-2, 2:-2] = cost
        # A knight's move passes two more cells, and must not jump a barrier one cell wide.
        half = (int(di / 2), int(dj / 2))
        passed = {(0, 0), (di, dj), half, (di - half[0], dj - half[1])}
        for i, j in passed:
            weight += padded[2 + i : 2 + i + rows, 2 + j : 2 + j + columns]
        weight *= math.hypot(di, dj) / len(passed)
    return weights


def move_offsets(columns: int) -> Array:
    """Return by how much each of `MOVES` changes a cell's flat index."""
    return np.asarray(np.array(MOVES) @ (columns, 1))


def move_graph(weights: Array) -> "scipy.sparse.csr_matrix":
    """Return `move_costs` as a graph of the cells' flat indices."""
    flat = np.ascontiguousarray(weights.reshape(len(MOVES), -1).T)
    allowed = np.isfinite(flat)
    offsets = move_offsets(weights.shape[2]).astype(np.int32)
    ends = np.arange(len(flat), dtype=np.int32)[:, None] + offsets
    starts = np.append(0, np.cumsum(np.count_nonzero(allowed, axis=1))).astype(np.int32)
    return scipy.sparse.csr_matrix((flat[allowed], ends[allowed], starts), shape=[len(flat)] * 2)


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
