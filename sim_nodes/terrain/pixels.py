"""From points of the map to a height map's pixels, and the heights between those."""

import math

from sim_nodes.core.jit import Array, kernel, subkernel
from sim_nodes.core.vec import clamp


@kernel
def locate(
    to_pixels: Array, size: Array, x: Array, y: Array, pixels: Array
) -> tuple[float, float, float, float]:
    """Fill in each point's (column, row), or NaN off the map. Return the least, and the most."""
    left = top = math.inf
    right = bottom = -math.inf
    for k in range(len(x)):
        column = to_pixels[0, 0] * x[k] + to_pixels[0, 1] * y[k] + (size[0] - 1) / 2
        row = to_pixels[1, 0] * x[k] + to_pixels[1, 1] * y[k] + (size[1] - 1) / 2
        if 0 <= column <= size[0] - 1 and 0 <= row <= size[1] - 1:
            left, right = min(left, column), max(right, column)
            top, bottom = min(top, row), max(bottom, row)
        else:
            column = row = math.nan
        pixels[k, 0], pixels[k, 1] = column, row
    return left, top, right, bottom


@subkernel
def _between(place: float, span: int, count: int) -> tuple[int, int, float]:
    """Return the samples on either side of a place, and its share of the way between them.

    On a sample both are that one, so that a hole beside it does not count.
    """
    if span != count:
        place = clamp((place + 0.5) * count / span - 0.5, 0.0, count - 1.0)
    return int(place), math.ceil(place), place - int(place)


@kernel
def interpolate(
    block: Array, first: tuple[int, int], spans: tuple[int, int], pixels: Array, heights: Array
) -> None:
    """Fill in the height at each pixel that is not NaN, from a block that may have been thinned."""
    for k in range(len(pixels)):
        if not math.isnan(pixels[k, 0]):
            left, right, u = _between(pixels[k, 0] - first[0], spans[0], block.shape[1])
            top, bottom, v = _between(pixels[k, 1] - first[1], spans[1], block.shape[0])
            upper = block[top, left] + u * (block[top, right] - block[top, left])
            lower = block[bottom, left] + u * (block[bottom, right] - block[bottom, left])
            heights[k] = upper + v * (lower - upper)
