"""Rocks and structures as a table of convex solids, which kernels can search."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sim_nodes.core.jit import Array, kernel
from sim_nodes.core.records import Record, Rows, Triplet
from sim_nodes.core.vec import dot, vec
from sim_nodes.terrain.structures import Structure

BLOCK = 32  # solids that share a bounding box


class Solid(Record):
    first_point: int
    end_point: int
    first_plane: int
    end_plane: int
    low: Triplet  # corners of its bounding box
    high: Triplet
    friction: float
    rock_height: float  # 0 for a structure


class Solids(NamedTuple):
    table: Rows[Solid]
    points: Array
    planes: Array
    blocks: Array  # [block, low or high, axis]


def _prisms(triangles: Array) -> Array:
    """Return five planes for each triangle: its two faces, and one through each edge."""
    edges = np.roll(triangles, -1, axis=1) - triangles
    face = np.cross(edges[:, :1], edges[:, 1:2])
    normals = np.concatenate([face, -face, np.cross(edges, face)], axis=1)
    normals /= np.linalg.norm(normals, axis=2, keepdims=True)
    offsets = -np.einsum("tpk,tck->tpc", normals, triangles).max(axis=2)
    return np.concatenate([normals, offsets[..., None]], axis=2)


def _in_neighbourhoods(centres: Array, members: Array) -> Array:
    """Order indices so that each run of BLOCK lies close together."""
    if len(members) <= BLOCK:
        return members
    members = members[
        np.argsort(centres[members, np.ptp(centres[members], axis=0).argmax()], kind="stable")
    ]
    half = BLOCK * math.ceil(len(members) / BLOCK / 2)
    return np.concatenate([_in_neighbourhoods(centres, part) for part in np.split(members, [half])])


def pack_solids(
    rocks: Sequence[tuple[Array, Array, float, float]],
    structures: Sequence[Structure],
    box: tuple[float, ...],
) -> Solids:
    """Pack rocks, and what of the structures reaches into `box`.

    Each rock is its corners, its planes, its friction and its height.
    """

    def inside(corners: Array) -> Array:
        return (
            (corners.max(axis=-2)[..., :2] > box[:2]) & (corners.min(axis=-2)[..., :2] < box[2:])
        ).all(axis=-1)

    # Each batch is solids of one size: [solid, point, axis] and [solid, plane, 4].
    batches = [
        (points[None], planes[None], friction, height) for points, planes, friction, height in rocks
    ]
    for surface, friction, convex, _ in structures:
        if not convex:
            triangles = surface.triangles[inside(surface.triangles)]
            batches.append((triangles, _prisms(triangles), friction, 0.0))
        elif inside(surface.points):
            batches.append((surface.points[None], surface.planes()[None], friction, 0.0))

    points = np.concatenate([np.zeros((0, 3)), *(batch[0].reshape(-1, 3) for batch in batches)])
    planes = np.concatenate([np.zeros((0, 4)), *(batch[1].reshape(-1, 4) for batch in batches)])
    kinds = np.reshape([(a.shape[1], b.shape[1], *rest) for a, b, *rest in batches], (-1, 4))
    rows = np.repeat(kinds, [len(batch[0]) for batch in batches], axis=0)
    table = Solid.zeros(len(rows))
    ends = np.cumsum(rows[:, :2], axis=0)
    table["first_point"], table["first_plane"] = (ends - rows[:, :2]).T
    table["end_point"], table["end_plane"] = ends.T
    table["friction"], table["rock_height"] = rows[:, 2:].T
    table["low"] = np.minimum.reduceat(points, table["first_point"])
    table["high"] = np.maximum.reduceat(points, table["first_point"])
    if len(table) > BLOCK:
        table = table[_in_neighbourhoods(table["low"] + table["high"], np.arange(len(table)))]
    starts = np.arange(0, len(table), BLOCK)
    boxes = np.minimum.reduceat(table["low"], starts), np.maximum.reduceat(table["high"], starts)
    return Solids(table, points, planes, np.stack(boxes, axis=1))


@kernel
def raise_to_tops(solids: Solids, x: Array, y: Array, heights: Array) -> None:
    """Raise each height to the top of the highest solid above or below its point."""
    for k in range(len(x)):
        for block in range(len(solids.blocks)):
            low = solids.blocks[block, 0]
            high = solids.blocks[block, 1]
            if not (low[0] <= x[k] <= high[0] and low[1] <= y[k] <= high[1]):
                continue
            for index in range(block * BLOCK, min((block + 1) * BLOCK, len(solids.table))):
                solid = solids.table[index]
                bottom = solid.low[2]
                top = solid.high[2]
                for plane in solids.planes[solid.first_plane : solid.end_plane]:
                    rest = plane[0] * x[k] + plane[1] * y[k] + plane[3]
                    if plane[2] > 1e-9:
                        top = min(top, -rest / plane[2])
                    elif plane[2] < -1e-9:
                        bottom = max(bottom, -rest / plane[2])
                    elif rest > 1e-9:
                        top = -math.inf
                    if top < bottom - 1e-6:
                        break
                else:
                    heights[k] = max(heights[k], top)


@kernel
def shade(planes: Array, points: Array, direction: Array, far: float, hidden: Array) -> None:
    """Mark the points from which a convex solid lies within `far`, in one direction."""
    for k in range(len(points)):
        enters = 0.0
        leaves = far
        for plane in planes:
            outside = dot(vec(plane), vec(points[k])) + plane[3]
            rate = dot(vec(plane), vec(direction))
            if rate > 1e-12:
                leaves = min(leaves, -outside / rate)
            elif rate < -1e-12:
                enters = max(enters, -outside / rate)
            elif outside > 0:
                leaves = -1.0
        hidden[k] |= enters <= leaves + 1e-9
