"""Small positive definite systems, for kernels, which may not allocate as LAPACK's wrappers do."""

import math

from sim_nodes.core.jit import Array, subkernel

_LEAST_PIVOT = 1e-13  # of its diagonal entry, so that rows which repeat each other stay finite


@subkernel
def solve_in_place(low: Array, x: Array, size: int) -> None:
    """Solve A x = b. The lower triangle of `low` goes from A to its factor, and `x` from b to x."""
    for i in range(size):
        for j in range(i + 1):
            entry = low[i, j]
            for k in range(j):
                entry -= low[i, k] * low[j, k]
            if j < i:
                low[i, j] = entry / low[j, j]
                x[i] -= low[i, j] * x[j]
            else:
                low[i, i] = math.sqrt(max(entry, _LEAST_PIVOT * low[i, i]))
        x[i] /= low[i, i]
    for i in range(size - 1, -1, -1):
        for j in range(i + 1, size):
            x[i] -= low[j, i] * x[j]
        x[i] /= low[i, i]
