"""A grid of heights as triangles."""

import numpy as np

from sim_nodes.core.jit import Array


def grid_triangles(grid: Array) -> Array:
    """Split each cell of `grid[east, north, ...]` in two, anticlockwise from above.

    The result is indexed by triangle, then by corner, and then as a point of the grid is.
    """
    a = grid[:-1, :-1]
    b = grid[1:, :-1]
    c = grid[1:, 1:]
    d = grid[:-1, 1:]
    return np.stack([a, b, c, a, c, d], axis=2).reshape(-1, 3, *grid.shape[2:])
