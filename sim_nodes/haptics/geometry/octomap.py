"""OctoMap's binary `.bt` files.

After a text header, each inner node is two bytes, depth first. They hold two bits for each child:
00 unknown, 01 free, 10 occupied and 11 an inner node. The root is 2^16 cells wide, and centred.
"""

import re
import struct
from pathlib import Path
from typing import NamedTuple

import numpy as np

from sim_nodes.core.errors import InputError
from sim_nodes.core.jit import Array
from sim_nodes.haptics.geometry.builder import MAX_BOUNDARY_CELLS

_FREE = 1
_OCCUPIED = 2
_INNER = 3
_ROOT_SIDE = 2**16
_MAX_BYTES = 20_000_000


class OctoMap(NamedTuple):
    resolution: float
    nodes: int
    free_leaves: int
    occupied: Array  # a row of (x, y, z, side) for each leaf: its lowest corner, in cells

    def cells(self) -> Array:
        """Return the lattice coordinates of every finest cell that is occupied."""
        blocks = []
        for side in np.unique(self.occupied[:, 3]):
            within = np.indices((side,) * 3).reshape(3, -1).T
            blocks.append(
                (self.occupied[self.occupied[:, 3] == side, None, :3] + within).reshape(-1, 3)
            )
        return np.vstack(blocks)


def read_octomap(path: Path) -> OctoMap:
    if path.stat().st_size > _MAX_BYTES:
        raise InputError(f"{path}: an OctoMap file may have at most {_MAX_BYTES} bytes")
    header, _, body = path.read_bytes().partition(b"\ndata\n")
    resolution = re.search(rb"^res (\d*\.?\d+(e-?\d+)?)\s*$", header, re.MULTILINE)
    if not header.startswith(b"# Octomap OcTree binary file") or not resolution:
        raise InputError(
            f"{path}: not an OctoMap .bt file; convert an .ot file with convert_octree"
        )
    words = struct.iter_unpack("<H", body[: len(body) // 2 * 2])
    pending = [(*[-_ROOT_SIDE // 2] * 3, _ROOT_SIDE)]
    occupied: list[tuple[int, ...]] = []
    nodes = 1
    free = 0
    while pending:
        x, y, z, side = pending.pop()
        (word,) = next(words, (None,))
        if word is None or side < 2:
            raise InputError(f"{path}: is cut short or damaged")
        side //= 2
        for child in range(7, -1, -1):
            if kind := word >> 2 * child & 3:
                cube = (
                    x + side * (child & 1),
                    y + side * (child >> 1 & 1),
                    z + side * (child >> 2),
                    side,
                )
                nodes = nodes + 1
                free = free + (kind == _FREE)
                if kind != _FREE:
                    (pending if kind == _INNER else occupied).append(cube)
    if not 0 < sum(cube[3] ** 3 for cube in occupied) <= MAX_BOUNDARY_CELLS:
        raise InputError(f"{path}: must have from 1 to {MAX_BOUNDARY_CELLS} occupied cells")
    return OctoMap(float(resolution[1]), nodes, free, np.array(occupied))
