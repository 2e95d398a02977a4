"""The nearest points of two convex sets, by the method of Gilbert, Johnson and Keerthi."""

import math
from typing import NamedTuple

import numpy as np

from sim_nodes.core.jit import Array, subkernel
from sim_nodes.core.vec import ZERO, Vec, add_scaled, cross, dot, put, sub, vec

_MOST_ITERATIONS = 64
_TOUCHING = 1e-10  # m


class Simplex(NamedTuple):
    """Scratch, and afterwards the corners of each set that hold the nearest points."""

    points: Array  # differences, a - b
    corners: Array  # (index in a, index in b)
    weights: Array


class Gap(NamedTuple):
    distance: float  # 0 if the sets meet
    normal: Vec  # from b to a
    on_b: Vec
    size: int  # rows of the simplex in use


def new_simplex() -> Simplex:
    return Simplex(np.zeros((4, 3)), np.zeros((4, 2), np.int64), np.zeros(4))


@subkernel
def farthest(points: Array, direction: Vec) -> int:
    best = -math.inf
    index = 0
    for i in range(len(points)):
        along = dot(vec(points[i]), direction)
        if along > best:
            best = along
            index = i
    return index


@subkernel
def _on_segment(a: Vec, b: Vec) -> tuple[Vec, float]:
    edge = sub(b, a)
    share = min(max(-dot(a, edge) / max(dot(edge, edge), 1e-300), 0.0), 1.0)
    return add_scaled(a, edge, share), share


@subkernel
def _on_triangle(a: Vec, b: Vec, c: Vec) -> tuple[Vec, Vec]:
    """Return the triangle's nearest point to the origin, and its weights."""
    normal = cross(sub(b, a), sub(c, a))
    area = dot(normal, normal)
    wa = dot(cross(b, c), normal)
    wb = dot(cross(c, a), normal)
    wc = dot(cross(a, b), normal)
    if area > 1e-40 and min(wa, wb, wc) > 0:
        return add_scaled(ZERO, normal, dot(a, normal) / area), (wa / area, wb / area, wc / area)
    # The nearest point is on an edge that faces the origin.
    flat = not area > 1e-40
    best = (math.inf, 0.0, 0.0)
    weights = ZERO
    if flat or wc <= 0:
        best, t = _on_segment(a, b)
        weights = (1 - t, t, 0.0)
    if flat or wa <= 0:
        point, t = _on_segment(b, c)
        if dot(point, point) < dot(best, best):
            best = point
            weights = (0.0, 1 - t, t)
    if flat or wb <= 0:
        point, t = _on_segment(c, a)
        if dot(point, point) < dot(best, best):
            best = point
            weights = (t, 0.0, 1 - t)
    return best, weights


@subkernel
def reduce_simplex(simplex: Simplex, size: int) -> tuple[Vec, int]:
    """Find the simplex's nearest point to the origin, and drop the corners that it needs not."""
    p = simplex.points
    w = simplex.weights
    if size == 2:
        best, t = _on_segment(vec(p[0]), vec(p[1]))
        w[0] = 1 - t
        w[1] = t
    elif size == 3:
        best, weights = _on_triangle(vec(p[0]), vec(p[1]), vec(p[2]))
        put(w, weights)
    else:
        best = (math.inf, 0.0, 0.0)
        enclosed = True
        for skip in range(4):
            i = (skip + 1) % 4
            j = (skip + 2) % 4
            k = (skip + 3) % 4
            normal = cross(sub(vec(p[j]), vec(p[i])), sub(vec(p[k]), vec(p[i])))
            depth = dot(sub(vec(p[skip]), vec(p[i])), normal)
            flat = depth * depth < 1e-24 * dot(normal, normal)
            enclosed = enclosed and not flat and dot(vec(p[i]), normal) * depth < 0
            point, weights = _on_triangle(vec(p[i]), vec(p[j]), vec(p[k]))
            if dot(point, point) < dot(best, best):
                best = point
                w[skip] = 0.0
                w[i], w[j], w[k] = weights
        if enclosed:
            return ZERO, 0
    kept = 0
    for i in range(size):
        if w[i] > 0:
            put(p[kept], vec(p[i]))
            simplex.corners[kept, 0] = simplex.corners[i, 0]
            simplex.corners[kept, 1] = simplex.corners[i, 1]
            w[kept] = w[i]
            kept += 1
    return best, kept


@subkernel
def gap_between(a: Array, b: Array, beyond: float, simplex: Simplex) -> Gap:
    """Measure between the hulls of two point sets. Past `beyond`, the distance is infinite."""
    nearest = sub(vec(a[0]), vec(b[0]))
    size = 1
    put(simplex.points[0], nearest)
    simplex.corners[0, 0] = 0
    simplex.corners[0, 1] = 0
    simplex.weights[0] = 1.0
    squared = dot(nearest, nearest)
    for _ in range(_MOST_ITERATIONS):
        if squared < _TOUCHING**2:
            return Gap(0.0, ZERO, ZERO, 0)
        i = farthest(a, sub(ZERO, nearest))
        j = farthest(b, nearest)
        support = sub(vec(a[i]), vec(b[j]))
        bound = dot(support, nearest)
        if bound > beyond * math.sqrt(squared):
            return Gap(math.inf, ZERO, ZERO, 0)
        known = squared - bound <= 1e-11 * squared
        for k in range(size):
            known = known or (simplex.corners[k, 0] == i and simplex.corners[k, 1] == j)
        if known:
            break
        put(simplex.points[size], support)
        simplex.corners[size, 0] = i
        simplex.corners[size, 1] = j
        nearest, size = reduce_simplex(simplex, size + 1)
        before = squared
        squared = dot(nearest, nearest)
        if squared >= before:
            break
    on_b = ZERO
    for k in range(size):
        on_b = add_scaled(on_b, vec(b[simplex.corners[k, 1]]), simplex.weights[k])
    distance = math.sqrt(squared)
    return Gap(distance, add_scaled(ZERO, nearest, 1 / distance), on_b, size)
