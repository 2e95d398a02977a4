"""The proxy: a twin of the tool that follows it as closely as it can without entering the scene.

It is the contacts' memory. However deep or fast the tool goes, the proxy stays on the side that it
came from, because it moves no farther in a step than it has looked.
"""

import itertools
import math

import numpy as np

from sim_nodes.core.jit import subkernel
from sim_nodes.core.vec import (
    ZERO,
    Vec,
    add,
    add_scaled,
    cross,
    dot,
    norm,
    put,
    quat,
    rotate,
    scale,
    sub,
    turn_between,
    turned,
    vec,
)
from sim_nodes.haptics.contact.contacts import find_contacts
from sim_nodes.haptics.contact.lcp import solve_lcp
from sim_nodes.haptics.contact.pairs import find_pairs
from sim_nodes.haptics.contact.state import PackedScene, Work
from sim_nodes.haptics.geometry.cubes import is_inside
from sim_nodes.haptics.geometry.tool import Polyhedra

SKIN = 2e-5  # m that the proxy keeps from every surface
_MOST_STEPS = 24
_SHORTEST_LOOK = 2.5e-4  # m
_ARRIVED = 2e-7  # m; a longer step would stop short of a seam, as if it had friction
# The proxy keeps the tool's orientation, unless it is wedged, as a tilted peg is in its hole.
# Otherwise it would back out of the hole to make the turn.
_STIFF_LEVER = 1000.0  # radii of travel that a turn of one radian costs, when it is not wedged
_WEDGED = 4.0  # ratio of the contacts' pushes to their resultant
# Along each axis, upwards first, and then towards the corners of a cube.
_WAYS_OUT = np.array(
    [sign * axis for axis in np.eye(3)[[2, 0, 1]] for sign in (1, -1)]
    + [np.array(corner) / math.sqrt(3) for corner in itertools.product((1, -1), repeat=3)]
)


@subkernel
def _plan_step(
    world: PackedScene, work: Work, slide: Vec, turn: Vec, lever: float
) -> tuple[Vec, Vec]:
    """Return the motion nearest to (slide, turn) that keeps every contact's gap above the skin."""
    solver = work.solver
    count = work.hold[0].contacts
    for i in range(count):
        a = work.contacts[i]
        normal = vec(a.normal)
        moment = cross(vec(a.arm), vec(a.normal))
        advance = sub(vec(world.bodies[a.body].shift), vec(world.bodies[a.body].placed))
        solver.demand[i] = SKIN - a.gap - dot(normal, sub(slide, advance)) - dot(moment, turn)
        for j in range(i + 1):
            b = work.contacts[j]
            shared = (
                dot(normal, vec(b.normal))
                + dot(moment, cross(vec(b.arm), vec(b.normal))) / lever**2
            )
            solver.matrix[i, j] = solver.matrix[j, i] = shared
        solver.matrix[i, i] += 1e-12
    solve_lcp(solver, count, 1e-9)
    for i in range(count):
        a = work.contacts[i]
        slide = add_scaled(slide, vec(a.normal), solver.answer[i])
        turn = add_scaled(turn, cross(vec(a.arm), vec(a.normal)), solver.answer[i] / lever**2)
    return slide, turn


@subkernel
def _is_wedged(work: Work) -> bool:
    pushes = 0.0
    resultant = ZERO
    for i in range(work.hold[0].contacts):
        pushes += work.solver.answer[i]
        resultant = add_scaled(resultant, vec(work.contacts[i].normal), work.solver.answer[i])
    return pushes > _WEDGED * norm(resultant)


@subkernel
def _make_way(world: PackedScene, work: Work, share: float) -> float:
    """Move each object a share of the way to its shift. Return the most that any has left."""
    left = 0.0
    for body in world.bodies:
        advance = sub(vec(body.shift), vec(body.placed))
        if share > 0 and norm(advance) > 0:
            partway = add_scaled(vec(body.placed), advance, share)
            put(body.placed, partway if share < 1 else vec(body.shift))
            work.hold[0].listed = -1
        left = max(left, (1 - share) * norm(advance))
    return left


@subkernel
def follow_tool(world: PackedScene, tool: Polyhedra, work: Work, expected: float) -> None:
    """Move the proxy towards the tool, and leave its contacts in `work`.

    `expected` is about how far it will have to go, which sets how far it looks at first.
    """
    hold = work.hold[0]
    radius = max(tool.radius, 1e-9)
    # A longer turn would stray from its tangent by more than a part of the skin.
    most_turn = math.sqrt(SKIN / radius)
    look = max(_SHORTEST_LOOK, 1.5 * (expected + _make_way(world, work, 0.0)))
    lever = _STIFF_LEVER * radius
    for _ in range(_MOST_STEPS):
        find_contacts(world, tool, work, look + 2 * SKIN)
        to_go = sub(vec(hold.position), vec(hold.proxy))
        to_turn = turn_between(quat(hold.proxy_turn), quat(hold.turn))
        slide, turn = _plan_step(world, work, to_go, to_turn, lever)
        if lever > radius and _is_wedged(work):
            lever = radius  # for the rest of this tick, or the two plans would undo each other
            slide, turn = _plan_step(world, work, to_go, to_turn, lever)
        travel = norm(slide) + norm(turn) * radius + _make_way(world, work, 0.0)
        if travel < _ARRIVED:
            return
        share = min(1.0, look / travel)
        if hold.contacts:
            share = min(share, most_turn / max(norm(turn), 1e-300))
        put(hold.proxy, add_scaled(vec(hold.proxy), slide, share))
        put(hold.proxy_turn, turned(quat(hold.proxy_turn), scale(turn, share)))
        _make_way(world, work, share)
        if share == 1 and not hold.contacts:
            return
        look = _SHORTEST_LOOK if share == 1 else max(_SHORTEST_LOOK, min(2 * look, travel))
    find_contacts(world, tool, work, _SHORTEST_LOOK)


@subkernel
def _is_clear(world: PackedScene, tool: Polyhedra, work: Work) -> bool:
    hold = work.hold[0]
    corner = add(vec(hold.proxy), rotate(quat(hold.proxy_turn), vec(tool.vertices[0])))
    for body in world.bodies:
        if is_inside(world.tree, body.root, body.half, sub(corner, vec(body.placed))):
            return False
    count, overlap = find_pairs(world, tool, work, SKIN / 4)
    return not count and not overlap


@subkernel
def place_proxy(world: PackedScene, tool: Polyhedra, work: Work) -> None:
    """Put the proxy at its own place or, if that is in a solid, at a clear one close by."""
    hold = work.hold[0]
    start = vec(hold.proxy)
    reach = 2 * SKIN
    hold.placed = True
    hold.listed = -1
    while not _is_clear(world, tool, work):
        for way in _WAYS_OUT:
            put(hold.proxy, add_scaled(start, vec(way), reach))
            if _is_clear(world, tool, work):
                return
        reach *= 2 if reach < 1e-3 else 1.4
