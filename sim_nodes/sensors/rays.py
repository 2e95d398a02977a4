"""Turning many rays at once.

`@` would hand so long a product to BLAS, whose threads then spin on every other core, and which
waits for them when those cores are busy.
"""

import numpy as np

from sim_nodes.core.jit import Array, kernel


@kernel
def _multiply(matrix: Array, vectors: Array, out: Array) -> None:
    for row in range(len(vectors)):
        x = vectors[row, 0]
        y = vectors[row, 1]
        z = vectors[row, 2]
        for axis in range(3):
            out[row, axis] = matrix[axis, 0] * x + matrix[axis, 1] * y + matrix[axis, 2] * z


def turned(vectors: Array, matrix: Array) -> Array:
    """Return each row of (x, y, z) multiplied by the matrix's top left 3 × 3."""
    _multiply(matrix[:3, :3].copy(), vectors, out := np.empty(vectors.shape))
    return out
