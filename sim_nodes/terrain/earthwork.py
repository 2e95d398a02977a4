"""How a wheel moves soil on the ground's grid. All that it cuts away is heaped, and heaps slump."""

import math
from typing import NamedTuple

from sim_nodes.core.jit import subkernel
from sim_nodes.terrain.memory import DEPTH, PRESSED, RUT_CELL, Ruts, cell_at, cell_index

_STEEP_BY = 0.001  # m beyond the angle of repose at which a cell slumps
_MOST_SLUMPS = 4000  # cells looked at for one mark


class Imprint(NamedTuple):
    """A wheel seen from above."""

    x: float
    y: float
    ahead_x: float  # its heading, as a unit vector
    ahead_y: float
    radius: float
    half_width: float
    depth: float  # of its rut's bottom, below the undisturbed ground
    pressed: float  # by how much the soil under that has been pressed


@subkernel
def _in_axes(ruts: Ruts, wheel: Imprint, i: int, j: int) -> tuple[float, float]:
    """Return how far a cell is ahead of or behind the axle, and beyond the wheel's sides."""
    dx, dy = ruts.west + (i + 0.5) * RUT_CELL - wheel.x, ruts.south + (j + 0.5) * RUT_CELL - wheel.y
    along, across = dx * wheel.ahead_x + dy * wheel.ahead_y, dy * wheel.ahead_x - dx * wheel.ahead_y
    return max(abs(along) - RUT_CELL / 2, 0.0), abs(across) - max(wheel.half_width, RUT_CELL / 2)


@subkernel
def _bounds(ruts: Ruts, wheel: Imprint, margin: float) -> tuple[int, int, int, int]:
    long, wide = wheel.radius + margin, wheel.half_width + margin
    east = abs(wheel.ahead_x) * long + abs(wheel.ahead_y) * wide
    north = abs(wheel.ahead_y) * long + abs(wheel.ahead_x) * wide
    west, south = cell_index(ruts, wheel.x - east, wheel.y - north)
    last_i, last_j = cell_index(ruts, wheel.x + east, wheel.y + north)
    return west, south, last_i + 1, last_j + 1


@subkernel
def carve(ruts: Ruts, wheel: Imprint) -> float:
    """Cut the ground down to the wheel's underside. Return the sum of what each cell lost, m."""
    west, south, east, north = _bounds(ruts, wheel, RUT_CELL / 2)
    removed = 0.0
    for i in range(west, east):
        for j in range(south, north):
            along, beyond = _in_axes(ruts, wheel, i, j)
            if beyond <= 0 and along < wheel.radius:
                slot, u, v = cell_at(ruts, i, j)
                underside = wheel.depth - wheel.radius + math.sqrt(wheel.radius**2 - along**2)
                if underside > ruts.pool[slot, u, v, DEPTH]:
                    removed += underside - ruts.pool[slot, u, v, DEPTH]
                    ruts.pool[slot, u, v, DEPTH] = underside
                    ruts.pool[slot, u, v, PRESSED] = max(
                        wheel.pressed - wheel.depth + underside, 0.0
                    )
    return removed


@subkernel
def _cover(ruts: Ruts, i: int, j: int, height: float) -> None:
    """Put loose soil on a cell or, if `height` is negative, take some off.

    Either leaves it softer.
    """
    slot, u, v = cell_at(ruts, i, j)
    ruts.pool[slot, u, v, DEPTH] -= height
    ruts.pool[slot, u, v, PRESSED] = max(ruts.pool[slot, u, v, PRESSED] - abs(height), 0.0)


@subkernel
def heap(
    ruts: Ruts,
    centre: tuple[float, float],
    long: tuple[float, float],
    wide: tuple[float, float],
    amount: float,
) -> None:
    """Spread what `carve` removed over a rectangle, given by its centre and two half-sides."""
    rows = int(4 * math.sqrt(long[0] ** 2 + long[1] ** 2) / RUT_CELL) + 1
    columns = int(4 * math.sqrt(wide[0] ** 2 + wide[1] ** 2) / RUT_CELL) + 1
    for row in range(rows):
        for column in range(columns):
            a, b = (2 * row + 1) / rows - 1, (2 * column + 1) / columns - 1
            i, j = cell_index(
                ruts, centre[0] + a * long[0] + b * wide[0], centre[1] + a * long[1] + b * wide[1]
            )
            _cover(ruts, i, j, amount / (rows * columns))


@subkernel
def _depth(ruts: Ruts, i: int, j: int) -> float:
    slot, u, v = cell_at(ruts, i, j)
    return float(ruts.pool[slot, u, v, DEPTH])


@subkernel
def slump(
    ruts: Ruts, wheel: Imprint, holds: bool, rise: tuple[float, float], tan_repose: float
) -> None:
    """Let soil around a wheel run from each cell to its eight neighbours, down to the angle of
    repose.

    Args:
        ruts: The grid.
        wheel: Where to start.
        holds: Whether the wheel is there to keep soil out of the cells under it.
        rise: The undisturbed ground's gradient. Where that is steeper than repose, it is left so.
        tan_repose: The steepest that loose soil lies.
    """
    west, south, east, north = _bounds(ruts, wheel, 3 * RUT_CELL)
    waiting, count, last = ruts.waiting, 0, len(ruts.slots) * ruts.pool.shape[1] - 1
    for i in range(west, east):
        for j in range(south, north):
            if _depth(ruts, i, j) != 0 and count < len(waiting):
                waiting[count, 0], waiting[count, 1], count = i, j, count + 1
    level = tan_repose * RUT_CELL
    for _ in range(_MOST_SLUMPS + count):
        if count == 0:
            return
        count -= 1
        i, j = waiting[count, 0], waiting[count, 1]
        own = _depth(ruts, i, j)
        for k in range(9):
            di, dj = k // 3 - 1, k % 3 - 1
            if k == 4 or not (0 <= i + di <= last and 0 <= j + dj <= last):
                continue
            natural = -(di * rise[0] + dj * rise[1]) * RUT_CELL
            drop = natural + _depth(ruts, i + di, j + dj) - own
            excess = abs(drop) - max(level * (math.sqrt(2) if di and dj else 1.0), abs(natural))
            if excess > _STEEP_BY:
                along, beyond = _in_axes(ruts, wheel, i + di * (drop > 0), j + dj * (drop > 0))
                if holds and beyond <= 0 and along < wheel.radius:
                    continue
                moved = math.copysign(excess / 2, drop)
                _cover(ruts, i, j, -moved)
                _cover(ruts, i + di, j + dj, moved)
                own += moved
                if count + 2 <= len(waiting):
                    waiting[count, 0], waiting[count, 1] = i, j
                    waiting[count + 1, 0], waiting[count + 1, 1] = i + di, j + dj
                    count += 2


@subkernel
def cut_row(
    ruts: Ruts,
    x: float,
    y: float,
    course: tuple[float, float],
    width: float,
    depth: float,
    cut: bool,
) -> tuple[float, float]:
    """Measure, and perhaps cut away, the row of cells that an edge across `course` is in.

    The edge is `depth` below the undisturbed ground. A cell that it covers in part is lowered in
    part. Return the mean depth of soil before the edge, and the sum of what each cell had, m.
    """
    edge = Imprint(x, y, course[0], course[1], RUT_CELL, width / 2, depth, 0.0)
    west, south, east, north = _bounds(ruts, edge, RUT_CELL)
    covered = found = 0.0
    for i in range(west, east):
        for j in range(south, north):
            dx, dy = ruts.west + (i + 0.5) * RUT_CELL - x, ruts.south + (j + 0.5) * RUT_CELL - y
            along, across = dx * course[0] + dy * course[1], dy * course[0] - dx * course[1]
            share = min((width / 2 - abs(across)) / RUT_CELL + 0.5, 1.0, width / RUT_CELL)
            if share > 0 and -RUT_CELL / 2 < along <= RUT_CELL / 2:
                lowered = _depth(ruts, i, j)
                soil = max(
                    share * depth - lowered if lowered >= 0 else share * (depth - lowered), 0.0
                )
                covered, found = covered + share, found + soil
                if cut:
                    _cover(ruts, i, j, -soil)
    return found / covered if covered else max(depth, 0.0), found
