"""The soil's memory of what has driven on it, which all rovers of a world share.

Tiles near a rover are whole arrays in one pool. Elsewhere only cells with a mark take memory.
"""

import itertools
import math
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from typing_extensions import Self

from sim_nodes.core.jit import Array, subkernel

RUT_CELL = 0.05  # m
_TILE_BITS = 6
_TILE_CELLS = 2**_TILE_BITS
TILE = _TILE_CELLS * RUT_CELL
DEPTH = 0
PRESSED = 1
"""The layers: how far the ground has been lowered, which a heap makes negative, and how far
the last wheel left it compacted."""
Key = tuple[int, int]


class Ruts(NamedTuple):
    """One rover's view of the pool."""

    west: float  # m
    south: float
    slots: Array  # [east, north]: each tile's place in the pool
    pool: Array  # [slot, east, north, layer], m
    tallest: Array  # by slot: no heap on the tile is taller, m
    waiting: Array  # scratch: rows of cells that may slump


@subkernel
def cell_index(ruts: Ruts, x: float, y: float) -> tuple[int, int]:
    """Return a point's cell, counted from the window's corner and kept inside it."""
    last = len(ruts.slots) * _TILE_CELLS - 1
    u = (x - ruts.west) / RUT_CELL
    v = (y - ruts.south) / RUT_CELL
    return int(min(u, last) if u > 0 else 0), int(min(v, last) if v > 0 else 0)


@subkernel
def cell_at(ruts: Ruts, i: int, j: int) -> tuple[np.uint64, int, int]:
    """Return where in the pool a cell is."""
    # An index without a sign needs no test of whether it counts from the end.
    slot = np.uint64(ruts.slots[np.uint64(i >> _TILE_BITS), np.uint64(j >> _TILE_BITS)])
    return slot, i & _TILE_CELLS - 1, j & _TILE_CELLS - 1


@subkernel
def mark_at(ruts: Ruts, x: float, y: float) -> tuple[float, float]:
    """Return how far the ground at a point has been lowered, and how far compacted, m."""
    i, j = cell_index(ruts, x, y)
    slot, u, v = cell_at(ruts, i, j)
    return float(ruts.pool[slot, u, v, DEPTH]), float(ruts.pool[slot, u, v, PRESSED])


@subkernel
def tallest_heap(ruts: Ruts, x: float, y: float, reach: float) -> float:
    """Return a height that no heap passes, within `reach` of a point along either axis, m."""
    west, south = cell_index(ruts, x - reach, y - reach)
    east, north = cell_index(ruts, x + reach, y + reach)
    tallest = 0.0
    for i in range(west >> _TILE_BITS, (east >> _TILE_BITS) + 1):
        for j in range(south >> _TILE_BITS, (north >> _TILE_BITS) + 1):
            tallest = max(tallest, ruts.tallest[ruts.slots[i, j]])
    return tallest


@lru_cache(256)
def _tiles_of(centre: Key, span: int) -> list[Key]:
    east, north = (range(index - span, index + span) for index in centre)
    return list(itertools.product(east, north))


class SoilMemory:
    def __init__(self) -> None:
        self.pool = np.zeros((0, _TILE_CELLS, _TILE_CELLS, 2), np.float32)
        self._tallest = np.zeros(0, np.float32)
        self._waiting = np.zeros((2048, 2), np.int64)
        self._slots: dict[Key, int] = {}
        self._stored: dict[Key, tuple[Array, Array]] = {}

    def copy(self) -> Self:
        twin = type(self)()
        twin.pool = self.pool.copy()
        twin._tallest = self._tallest.copy()
        twin._slots = dict(self._slots)
        twin._stored = dict(self._stored)
        return twin

    def _marks(self, key: Key) -> tuple[Array, Array]:
        if key not in self._slots:
            return self._stored[key]
        tile = self.pool[self._slots[key]].reshape(-1, 2)
        cells = np.flatnonzero(tile.view(np.int64))
        return cells.astype(np.uint16), tile[cells]

    def load(self, windows: Iterable[tuple[Key, int]]) -> None:
        """Have in the pool the tiles of these (centre, span), and no others."""
        wanted: set[Key] = set().union(*itertools.starmap(_tiles_of, windows))
        for key in sorted(self._slots.keys() - wanted):
            if len((marks := self._marks(key))[0]):
                self._stored[key] = marks
            slot = self._slots.pop(key)
            self.pool[slot] = self._tallest[slot] = 0
        if (lacking := len(wanted) - len(self.pool)) > 0:
            lacking += len(self.pool) // 4  # since growing makes every rover take a new view
            self.pool, self._tallest = (
                np.concatenate([each, np.zeros((lacking, *each.shape[1:]), each.dtype)])
                for each in (self.pool, self._tallest)
            )
        free = sorted(set(range(len(self.pool))).difference(self._slots.values()))
        for key in sorted(wanted - self._slots.keys()):
            self._slots[key] = free.pop()
            if key in self._stored:
                cells, layers = self._stored.pop(key)
                self.pool[self._slots[key]].reshape(-1, 2)[cells] = layers
                self._tallest[self._slots[key]] = -layers[:, DEPTH].min(initial=0)

    def slots(self, centre: Key, span: int) -> Array:
        """Return where the pool holds the tiles of a window. They stay while it is loaded."""
        return np.array([self._slots[key] for key in _tiles_of(centre, span)]).reshape(2 * span, -1)

    def view(self, west: float, south: float, slots: Array) -> Ruts:
        """Return the kernels' view of a window, which holds for as long as `pool` is the same."""
        return Ruts(west, south, slots, self.pool, self._tallest, self._waiting)

    def marked(self, centre: tuple[float, float], reach: float) -> list[Key]:
        """Return the tiles with any mark, within `reach` metres of a place counted in tiles."""
        near = (
            key for key in (*self._stored, *self._slots) if math.dist(key, centre) * TILE <= reach
        )
        return [key for key in near if key in self._stored or self.pool[self._slots[key]].any()]

    def depths(self, key: Key) -> Array:
        """Return how far each cell of a marked tile has been lowered, m."""
        cells, layers = self._marks(key)
        (depths := np.zeros(_TILE_CELLS**2, np.float32))[cells] = layers[:, DEPTH]
        return depths.reshape(_TILE_CELLS, _TILE_CELLS)

    def changes(self, centre: Key, reach: float) -> Array:
        """Return a row of (x, y, depth) for each changed cell in tiles within `reach` metres."""
        rows = [np.zeros((0, 3))]
        for key in sorted({*self._stored, *self._slots}):
            if math.dist(key, centre) * TILE <= reach:
                cells, layers = self._marks(key)
                within = np.column_stack(np.divmod(cells, _TILE_CELLS)) + 0.5
                rows.append(
                    np.column_stack([np.array(key) * TILE + within * RUT_CELL, layers[:, DEPTH]])
                )
        return np.vstack(rows)
