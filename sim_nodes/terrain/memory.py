"""The soil's memory of what has driven on it, which all rovers of a world share.

Tiles near a rover are whole arrays in one pool. Elsewhere only cells with a mark take memory.
"""

import itertools
import math
from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from sim_nodes.core.jit import Array, subkernel

RUT_CELL = 0.05  # m
_TILE_CELLS = 64
TILE = _TILE_CELLS * RUT_CELL
Key = tuple[int, int]


class Ruts(NamedTuple):
    """One rover's view of the pool."""

    west: float  # m
    south: float
    slots: Array  # [east, north]: each tile's place in the pool
    pool: Array  # [slot, east, north]: depth, m


@subkernel
def _cell(ruts: Ruts, x: float, y: float) -> tuple[int, int, int]:
    last = len(ruts.slots) * _TILE_CELLS - 1
    u, v = (x - ruts.west) / RUT_CELL, (y - ruts.south) / RUT_CELL
    i, j = int(min(u, last) if u > 0 else 0), int(min(v, last) if v > 0 else 0)
    return ruts.slots[i // _TILE_CELLS, j // _TILE_CELLS], i % _TILE_CELLS, j % _TILE_CELLS


@subkernel
def rut_at(ruts: Ruts, x: float, y: float) -> float:
    return float(ruts.pool[_cell(ruts, x, y)])


@subkernel
def press_rut(ruts: Ruts, x: float, y: float, depth: float) -> None:
    cell = _cell(ruts, x, y)
    ruts.pool[cell] = max(ruts.pool[cell], depth)


class SoilMemory:
    def __init__(self) -> None:
        self.pool = np.zeros((0, _TILE_CELLS, _TILE_CELLS), np.float32)
        self._slots: dict[Key, int] = {}
        self._stored: dict[Key, tuple[Array, Array]] = {}

    def copy(self) -> Self:
        twin = type(self)()
        twin.pool, twin._slots, twin._stored = (
            self.pool.copy(),
            dict(self._slots),
            dict(self._stored),
        )
        return twin

    def _marks(self, key: Key) -> tuple[Array, Array]:
        if key not in self._slots:
            return self._stored[key]
        tile = self.pool[self._slots[key]]
        cells = np.flatnonzero(tile)
        return cells.astype(np.uint16), tile.flat[cells]

    def load(self, windows: Sequence[tuple[Key, int]]) -> list[Array]:
        """Have in the pool the tiles of these (centre, span), and return the slots of each."""
        keys = [
            list(itertools.product(range(i - span, i + span), range(j - span, j + span)))
            for (i, j), span in windows
        ]
        wanted = dict.fromkeys(itertools.chain(*keys))
        for key in [key for key in self._slots if key not in wanted]:
            if len((marks := self._marks(key))[0]):
                self._stored[key] = marks
            self.pool[self._slots.pop(key)] = 0
        if (lacking := len(wanted) - len(self.pool)) > 0:
            self.pool = np.pad(self.pool, [(0, lacking), (0, 0), (0, 0)])
        free = sorted(set(range(len(self.pool))) - set(self._slots.values()))
        for key in [key for key in wanted if key not in self._slots]:
            self._slots[key] = free.pop()
            if key in self._stored:
                cells, depths = self._stored.pop(key)
                self.pool[self._slots[key]].flat[cells] = depths
        return [
            np.array([self._slots[key] for key in own]).reshape(math.isqrt(len(own)), -1)
            for own in keys
        ]

    def ruts(self, centre: Key, reach: float) -> Array:
        """Return a row of (x, y, depth) for each rutted cell in tiles within `reach` metres."""
        rows = [np.zeros((0, 3))]
        for key in sorted({*self._stored, *self._slots}):
            if math.dist(key, centre) * TILE <= reach:
                cells, depths = self._marks(key)
                within = np.column_stack(np.divmod(cells, _TILE_CELLS)) + 0.5
                rows.append(np.column_stack([np.array(key) * TILE + within * RUT_CELL, depths]))
        return np.vstack(rows)
