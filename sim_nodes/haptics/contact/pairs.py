"""The pairs of a tool's part and a scene's facet that are close, each with its separating plane."""

import math

from sim_nodes.core.jit import Array, subkernel
from sim_nodes.core.nearest import farthest, gap_between
from sim_nodes.core.vec import (
    Vec,
    add,
    dot,
    put,
    quat,
    rotate,
    scale,
    sub,
    vec,
)
from sim_nodes.haptics.contact.state import (
    CROSSED_EDGES,
    MAX_FACETS,
    SCENE_VERTEX,
    TOOL_VERTEX,
    PackedScene,
    Work,
)
from sim_nodes.haptics.geometry.cubes import facets_in_box
from sim_nodes.haptics.geometry.tool import Polyhedra

_ROOM = 0.002  # m listed beyond need, so that the list lasts for some ticks


@subkernel
def _pose_vertices(tool: Polyhedra, work: Work, origin: Vec) -> None:
    turn = quat(work.hold[0].proxy_turn)
    for i in range(len(tool.vertices)):
        put(work.vertices[i], add(origin, rotate(turn, vec(tool.vertices[i]))))


@subkernel
def _list_facets(world: PackedScene, tool: Polyhedra, work: Work, margin: float) -> None:
    hold = work.hold[0]
    _pose_vertices(tool, work, vec(hold.proxy))
    covered = hold.listed >= 0
    for k in range(3):
        low = math.inf
        high = -math.inf
        for vertex in work.vertices:
            low = min(low, vertex[k] - margin)
            high = max(high, vertex[k] + margin)
        covered = covered and hold.low[k] <= low and high <= hold.high[k]
        put(work.outline[0, k], (low - _ROOM, high + _ROOM))
    if covered:
        return
    for k in range(3):
        hold.low[k] = work.outline[0, k, 0]
        hold.high[k] = work.outline[0, k, 1]
    hold.listed = 0
    for index in range(len(world.bodies)):
        body = world.bodies[index]
        out = work.facets[hold.listed :]
        low_corner = sub(vec(hold.low), vec(body.placed))
        high_corner = sub(vec(hold.high), vec(body.placed))
        found = facets_in_box(
            world.tree, body.root, body.half, low_corner, high_corner, work.stack, world.seen, out
        )
        hold.crowded |= found > len(out)
        for _ in range(min(found, len(out))):
            work.facet_bodies[hold.listed] = index
            hold.listed += 1


@subkernel
def span(starts: Array, index: int) -> slice:
    return slice(starts[index], starts[index + 1])


@subkernel
def _witness_kind(work: Work, size: int) -> int:
    corners = work.simplex.corners
    one_of_tool = True
    one_of_scene = True
    for k in range(1, size):
        one_of_tool = one_of_tool and corners[k, 0] == corners[0, 0]
        one_of_scene = one_of_scene and corners[k, 1] == corners[0, 1]
    return TOOL_VERTEX if one_of_tool else SCENE_VERTEX if one_of_scene else CROSSED_EDGES


@subkernel
def find_pairs(world: PackedScene, tool: Polyhedra, work: Work, margin: float) -> tuple[int, bool]:
    """List the pairs within `margin`, nearest first. Return their count, and if any overlap."""
    _list_facets(world, tool, work, margin)
    surface = world.tree.surface
    hold = work.hold[0]
    count = 0
    posed_for = -1
    overlap = False
    for slot in range(hold.listed):
        facet = work.facets[slot]
        body = work.facet_bodies[slot]
        shift = vec(world.bodies[body].placed)
        if body != posed_for:
            _pose_vertices(tool, work, sub(vec(hold.proxy), shift))
            posed_for = body
        corners = surface.points[span(surface.starts, facet)]
        outward = vec(surface.normals[facet])
        for part in range(len(tool.vertex_starts) - 1):
            vertices = work.vertices[span(tool.vertex_starts, part)]
            lowest = vec(vertices[farthest(vertices, scale(outward, -1.0))])
            if dot(sub(lowest, vec(corners[0])), outward) > margin:
                continue
            gap = gap_between(vertices, corners, margin, work.simplex)
            overlap = overlap or gap.distance == 0
            from_behind = dot(gap.normal, outward) < -1e-6
            if not 0 < gap.distance <= margin or from_behind or count == MAX_FACETS:
                continue
            pair = work.pairs[count]
            pair.part = part
            pair.facet = facet
            pair.body = body
            pair.distance = gap.distance
            pair.kind = _witness_kind(work, gap.size)
            put(pair.normal, gap.normal)
            put(pair.point, add(gap.on_b, shift))
            place = count
            while place and work.pairs[work.order[place - 1]].distance > gap.distance:
                work.order[place] = work.order[place - 1]
                place -= 1
            work.order[place] = count
            count = count + 1
    return count, overlap
