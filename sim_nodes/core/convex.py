"""Convex solids, hulls or cylinders: how far apart two are, or how deep and where they overlap."""

import math
from typing import NamedTuple

import numpy as np

from sim_nodes.core.jit import Array, subkernel
from sim_nodes.core.nearest import Simplex, farthest, new_simplex, reduce_simplex
from sim_nodes.core.vec import (
    ZERO,
    Quat,
    Vec,
    add,
    add_scaled,
    dot,
    inverse,
    norm,
    put,
    rotate,
    scale,
    sub,
    unit,
    vec,
)

_MOST_ITERATIONS = 40
_TOLERANCE = 1e-7  # of the squared distance
_CLEARANCE_TOLERANCE = 0.1  # the same where it only tells when to look again
_APART = 0.01  # m by which overlapping solids are drawn apart to be measured


class Convex(NamedTuple):
    """The hull of `points` or, if `radius` is not zero, the cylinder between the two of them."""

    points: Array
    planes: Array  # of a hull: rows (n, d), with n·x + d ≤ 0 inside
    radius: float
    position: Vec
    turn: Quat


class Scratch(NamedTuple):
    simplex: Simplex
    visited: Array  # _MOST_ITERATIONS points of the second solid


def new_scratch() -> Scratch:
    return Scratch(new_simplex(), np.zeros((_MOST_ITERATIONS, 3)))


@subkernel
def _placed(solid: Convex, point: Vec) -> Vec:
    return add(solid.position, rotate(solid.turn, point))


@subkernel
def _rim_offset(solid: Convex, direction: Vec) -> Vec:
    """Return the step from a cylinder's axis to its rim, towards a direction in its own axes."""
    if not solid.radius:
        return ZERO
    axis = sub(vec(solid.points[1]), vec(solid.points[0]))
    radial = add_scaled(direction, axis, -dot(direction, axis) / max(dot(axis, axis), 1e-300))
    squared = max(dot(radial, radial), 1e-12 * dot(direction, direction), 1e-300)
    return scale(radial, solid.radius / math.sqrt(squared))


@subkernel
def support(solid: Convex, direction: Vec) -> Vec:
    """Return the solid's farthest point along a direction."""
    own = rotate(inverse(solid.turn), direction)
    return _placed(
        solid, add(vec(solid.points[farthest(solid.points, own)]), _rim_offset(solid, own))
    )


@subkernel
def _outside(solid: Convex, point: Vec) -> float:
    """Return about how far outside the solid a point is, or 0."""
    own = rotate(inverse(solid.turn), sub(point, solid.position))
    beyond = 0.0
    if solid.radius:
        span = sub(vec(solid.points[1]), vec(solid.points[0]))
        offset = sub(own, vec(solid.points[0]))
        axis = unit(span)
        along = dot(offset, axis)
        return max(
            norm(add_scaled(offset, axis, -along)) - solid.radius, -along, along - norm(span), 0.0
        )
    for i in range(len(solid.planes)):
        beyond = max(beyond, dot(vec(solid.planes[i]), own) + solid.planes[i, 3])
    return beyond


@subkernel
def _depth_along(a: Convex, b: Convex, normal: Vec) -> float:
    return dot(sub(support(b, normal), support(a, scale(normal, -1.0))), normal)


@subkernel
def _distance(
    a: Convex, b: Convex, shift: Vec, guess: Vec, tolerance: float, scratch: Scratch
) -> tuple[float, Vec, Vec]:
    """Return the distance from `b` to `a` moved by `shift`, its direction, and its end on `b`.

    This is Gilbert, Johnson and Keerthi's method. The distance is 0 if they meet, and else too
    long by at most the share `tolerance`.
    """
    simplex = scratch.simplex
    nearest = guess
    size = 0
    squared = math.inf
    for visit in range(_MOST_ITERATIONS):
        on_b = support(b, nearest)
        corner = sub(add(support(a, scale(nearest, -1.0)), shift), on_b)
        if size and squared - dot(corner, nearest) <= tolerance * squared:
            break
        put(scratch.visited[visit], on_b)
        put(simplex.points[size], corner)
        simplex.corners[size, 1] = visit
        simplex.weights[size] = 1.0
        nearest, size = reduce_simplex(simplex, size + 1) if size else (corner, 1)
        before = squared
        squared = dot(nearest, nearest)
        if squared < 1e-18 or size == 4:
            return 0.0, guess, ZERO
        if squared >= before:
            break
    on_b = ZERO
    for k in range(size):
        on_b = add_scaled(on_b, vec(scratch.visited[simplex.corners[k, 1]]), simplex.weights[k])
    return math.sqrt(squared), unit(nearest), on_b


@subkernel
def _shallowest_face(a: Convex, b: Convex, normal: Vec) -> Vec:
    least = _depth_along(a, b, normal)
    for i in range(len(b.planes)):
        face = rotate(b.turn, vec(b.planes[i]))
        depth = _depth_along(a, b, face)
        if depth < least:
            least = depth
            normal = face
    return normal


@subkernel
def overlap(
    a: Convex, b: Convex, normal: Vec, known: bool, scratch: Scratch
) -> tuple[float, Vec, Vec]:
    """Return the depth of `a` in `b`, the direction out of `b`, and a point of `b` where they meet.

    A negative depth is most of their distance. For an overlap, `a` is drawn clear along the present
    normal, and the direction of the gap is the next one. The depth never grows by that, and a
    face's normal is found at once. `known` says that `normal` is the last step's answer.
    """
    depth = _depth_along(a, b, normal)
    point = ZERO
    if not known or depth <= 0:
        gap, normal, point = _distance(a, b, ZERO, normal, _CLEARANCE_TOLERANCE, scratch)
        if gap > 0:
            return -gap * (1 - _CLEARANCE_TOLERANCE), normal, point
        normal = _shallowest_face(a, b, normal)
        depth = _depth_along(a, b, normal)
    for _ in range(6):
        shift = scale(normal, max(depth, 0.0) + _APART)
        _, better, point = _distance(a, b, shift, normal, _TOLERANCE, scratch)
        before = depth
        depth = _depth_along(a, b, better)
        normal = better
        if before - depth < 1e-5:
            break
    return depth, normal, point


@subkernel
def _weigh_corners(a: Convex, b: Convex, normal: Vec) -> tuple[Vec, float, float]:
    """Sum the corners of `a` that are in `b`, each by its depth. Return the sums, and the most."""
    level = dot(support(b, normal), normal)
    rim = _rim_offset(a, rotate(inverse(a.turn), scale(normal, -1.0)))
    moment = ZERO
    total = 0.0
    most = 0.0
    for i in range(len(a.points)):
        corner = _placed(a, add(vec(a.points[i]), rim))
        depth = level - dot(corner, normal)
        if depth > 0:
            weight = max(depth - _outside(b, add_scaled(corner, normal, depth)) / 2, 0.0)
            moment = add_scaled(moment, corner, weight)
            total = total + weight
            most = max(most, weight)
    return moment, total, most


@subkernel
def centre_of_pressure(a: Convex, b: Convex, normal: Vec, depth: float, witness: Vec) -> Vec:
    """Return a point of contact that moves smoothly as a face or a line rocks on a face.

    It is the mean of each solid's corners in the other, by depth. Where edges cross and no corner
    is in, it is `witness`.
    """
    moment_a, total_a, most_a = _weigh_corners(a, b, normal)
    moment_b, total_b, most_b = _weigh_corners(b, a, scale(normal, -1.0))
    rest = max(depth - max(most_a, most_b), 1e-6 * depth)
    return scale(add_scaled(add(moment_a, moment_b), witness, rest), 1 / (total_a + total_b + rest))
