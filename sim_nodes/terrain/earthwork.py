"""How wheels and tools move soil on the ground's grid. All that is cut is heaped, and slumps."""

import math
from typing import NamedTuple

from sim_nodes.core.jit import subkernel
from sim_nodes.terrain.memory import DEPTH, PRESSED, RUT_CELL, Ruts, cell_at, cell_index

HALF_DIAGONAL = 0.71 * RUT_CELL
"""The narrowest half-width of a rut. It holds every cell that its centre line crosses."""
_STEEP_BY = 0.001  # m beyond the angle of repose at which a cell slumps
_LONGEST_PILE = 40  # cells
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
    pressed: float  # the depth of the firm floor that it leaves


@subkernel
def _in_axes(ruts: Ruts, wheel: Imprint, i: int, j: int) -> tuple[float, float]:
    """Return how far a cell is ahead of or behind the axle, and beyond the wheel's sides."""
    dx = ruts.west + (i + 0.5) * RUT_CELL - wheel.x
    dy = ruts.south + (j + 0.5) * RUT_CELL - wheel.y
    along = dx * wheel.ahead_x + dy * wheel.ahead_y
    across = dy * wheel.ahead_x - dx * wheel.ahead_y
    return max(abs(along) - RUT_CELL / 2, 0.0), abs(across) - max(wheel.half_width, HALF_DIAGONAL)


@subkernel
def _bounds(ruts: Ruts, wheel: Imprint, margin: float) -> tuple[int, int, int, int]:
    long = wheel.radius + margin
    wide = max(wheel.half_width, HALF_DIAGONAL) + margin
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
                if along == 0:
                    ruts.pool[slot, u, v, PRESSED] = wheel.pressed
    return removed


@subkernel
def _cover(ruts: Ruts, i: int, j: int, height: float) -> None:
    """Put loose soil on a cell or, if `height` is negative, take some off."""
    slot, u, v = cell_at(ruts, i, j)
    ruts.pool[slot, u, v, DEPTH] -= height
    ruts.tallest[slot] = max(ruts.tallest[slot], -ruts.pool[slot, u, v, DEPTH])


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
    cell = cell_index(ruts, centre[0], centre[1])
    gathered = 0.0  # for that cell, since most samples fall in the same one as the last
    for row in range(rows):
        for column in range(columns):
            a = (2 * row + 1) / rows - 1
            b = (2 * column + 1) / columns - 1
            here = cell_index(
                ruts, centre[0] + a * long[0] + b * wide[0], centre[1] + a * long[1] + b * wide[1]
            )
            if here != cell:
                _cover(ruts, cell[0], cell[1], gathered)
                cell, gathered = here, 0.0
            gathered += amount / (rows * columns)
    _cover(ruts, cell[0], cell[1], gathered)


@subkernel
def _depth(ruts: Ruts, i: int, j: int) -> float:
    slot, u, v = cell_at(ruts, i, j)
    return float(ruts.pool[slot, u, v, DEPTH])


@subkernel
def slump(
    ruts: Ruts,
    wheel: Imprint,
    holds: bool,
    rise: tuple[float, float],
    tan_repose: float,
    tan_standing: float,
) -> None:
    """Let soil around a wheel run from each cell to its eight neighbours, down to the angle of
    repose.

    Args:
        ruts: The grid.
        wheel: Where to start.
        holds: Whether the wheel is there to keep soil out of the cells under it.
        rise: The undisturbed ground's gradient. Where that is steeper than repose, it is left so.
        tan_repose: The steepest that loose soil lies.
        tan_standing: The steepest that a cut in the ground stands.
    """
    west, south, east, north = _bounds(ruts, wheel, 3 * RUT_CELL)
    waiting = ruts.waiting
    count = 0
    last = len(ruts.slots) * ruts.pool.shape[1] - 1
    # Two cells that differ by less than this stand, however the ground leans.
    spare = RUT_CELL * (min(tan_repose, tan_standing) - math.sqrt(rise[0] ** 2 + rise[1] ** 2))
    for i in range(west, east):
        for j in range(south, north):
            own = _depth(ruts, i, j)
            # Of two that differ by more, one is at least half of that from the natural ground.
            if own != 0 and 2 * abs(own) > spare and count < len(waiting):
                waiting[count, 0] = i
                waiting[count, 1] = j
                count = count + 1
    for _ in range(_MOST_SLUMPS + count):
        if count == 0:
            return
        count -= 1
        i = waiting[count, 0]
        j = waiting[count, 1]
        own = _depth(ruts, i, j)
        for k in range(9):
            di = k // 3 - 1
            dj = k % 3 - 1
            if k == 4 or not (0 <= i + di <= last and 0 <= j + dj <= last):
                continue
            other = _depth(ruts, i + di, j + dj)
            if abs(other - own) <= spare:
                continue
            natural = -(di * rise[0] + dj * rise[1]) * RUT_CELL
            drop = natural + other - own
            run = RUT_CELL * (math.sqrt(2) if di and dj else 1.0)
            loose = -(own if drop > 0 else other)  # on the higher cell
            excess = max(
                abs(drop) - max(tan_standing * run, abs(natural)),
                min(abs(drop) - max(tan_repose * run, abs(natural)), 2 * loose),
            )
            if excess > _STEEP_BY:
                along, beyond = _in_axes(ruts, wheel, i + di * (drop > 0), j + dj * (drop > 0))
                if holds and beyond <= 0 and along < wheel.radius:
                    continue
                moved = math.copysign(excess / 2, drop)
                _cover(ruts, i, j, -moved)
                _cover(ruts, i + di, j + dj, moved)
                own += moved
                if count + 2 <= len(waiting):
                    waiting[count, 0] = i
                    waiting[count, 1] = j
                    waiting[count + 1, 0] = i + di
                    waiting[count + 1, 1] = j + dj
                    count += 2


class Edge(NamedTuple):
    """A tool's edge seen from above. It lies across its course."""

    x: float
    y: float
    course_x: float  # as a unit vector
    course_y: float
    width: float
    depth: float  # below the undisturbed ground


@subkernel
def _row_bounds(ruts: Ruts, edge: Edge) -> tuple[int, int, int, int]:
    outline = Imprint(edge.x, edge.y, edge.course_x, edge.course_y, 0.0, edge.width / 2, 0.0, 0.0)
    return _bounds(ruts, outline, RUT_CELL)


@subkernel
def _soil_in_row(ruts: Ruts, edge: Edge, i: int, j: int) -> tuple[float, float, float]:
    """Return the share of a cell that an edge covers, and the ground and the heap above the edge.

    Those two are depths over the whole cell, m. A cell that it covers in part is lowered in part.
    """
    dx = ruts.west + (i + 0.5) * RUT_CELL - edge.x
    dy = ruts.south + (j + 0.5) * RUT_CELL - edge.y
    along = dx * edge.course_x + dy * edge.course_y
    across = dy * edge.course_x - dx * edge.course_y
    share = min((edge.width / 2 - abs(across)) / RUT_CELL + 0.5, 1.0, edge.width / RUT_CELL)
    if not (share > 0 and -RUT_CELL / 2 < along <= RUT_CELL / 2):
        return 0.0, 0.0, 0.0
    lowered = _depth(ruts, i, j)
    intact = max(share * edge.depth - max(lowered, 0.0), 0.0)
    return share, intact, share * max(min(edge.depth, 0.0) - lowered, 0.0)


@subkernel
def soil_before(ruts: Ruts, edge: Edge) -> tuple[float, float]:
    """Return the mean depths of ground, and of loose soil on it, in an edge's row of cells, m."""
    west, south, east, north = _row_bounds(ruts, edge)
    covered = intact = loose = 0.0
    for i in range(west, east):
        for j in range(south, north):
            share, ground, heaped = _soil_in_row(ruts, edge, i, j)
            covered += share
            intact += ground
            loose += heaped
    if not covered:
        return max(edge.depth, 0.0), 0.0
    return intact / covered, loose / covered


@subkernel
def pile_ahead(ruts: Ruts, edge: Edge) -> float:
    """Return the volume of the heap that lies unbroken from an edge onwards, m³."""
    volume = 0.0
    for row in range(_LONGEST_PILE):
        x = edge.x + row * RUT_CELL * edge.course_x
        y = edge.y + row * RUT_CELL * edge.course_y
        further = Edge(x, y, edge.course_x, edge.course_y, edge.width, edge.depth)
        height = soil_before(ruts, further)[1]
        if height <= 0:
            break
        volume += height * edge.width * RUT_CELL
    return volume


@subkernel
def cut_row(ruts: Ruts, edge: Edge, height: float) -> float:
    """Cut away an edge's row of cells. Return the sum of what each cell lost, m.

    Of a heap, the tool takes only what is below its `height`. The rest flows over it.
    """
    west, south, east, north = _row_bounds(ruts, edge)
    removed = 0.0
    for i in range(west, east):
        for j in range(south, north):
            share, ground, heaped = _soil_in_row(ruts, edge, i, j)
            if ground + heaped > 0:
                taken = ground + min(heaped, share * max(height - max(edge.depth, 0.0), 0.0))
                slot, u, v = cell_at(ruts, i, j)
                ruts.pool[slot, u, v, DEPTH] += taken
                ruts.pool[slot, u, v, PRESSED] = 0.0
                removed += taken
    return removed
