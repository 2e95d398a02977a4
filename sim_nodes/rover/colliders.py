"""A mechanism's collision shapes as convex colliders, and as faces for the soil to press on."""

import itertools
import math
from functools import cache

import numpy as np

from sim_nodes.core.hulls import Hull, spread_directions
from sim_nodes.core.jit import Array
from sim_nodes.mechanism import Mechanism
from sim_nodes.mechanism.urdf.shapes import Shape, transformed
from sim_nodes.rover.kernels.state import (
    BodyContact,
    ColliderState,
    CollisionState,
    Face,
    FaceState,
)
from sim_nodes.rover.multibody import ApparentMass

_MOST_CORNERS = 60
_MOST_CONTACTS = 48
_FACES_ACROSS = 14  # over the rover's reach
_AROUND = 12  # faces around a cylinder


def _hull(shape: Shape) -> Hull:
    points = shape.points()
    if len(points) > _MOST_CORNERS:
        squared = (points - points.mean(axis=0)) / np.maximum(np.ptp(points, axis=0), 1e-9)
        directions = np.vstack([spread_directions(_MOST_CORNERS), np.eye(3), -np.eye(3)])
        points = points[np.unique((squared @ directions.T).argmax(axis=0))]
    return Hull.around(points)


def _prism(shape: Shape) -> Hull:
    angles = np.arange(_AROUND) * math.tau / _AROUND
    unit = [(math.cos(angle), math.sin(angle), z) for angle in angles for z in (-1, 1)]
    return Hull.around(transformed(shape.pose, np.array(unit) * shape.size / 2))


@cache
def _lattice(steps: int) -> tuple[Array, Array]:
    """Return a triangle's lattice as whole barycentric weights, and each point's share of area."""
    pairs = itertools.product(range(steps + 1), repeat=2)
    lattice = np.array([(i, j, steps - i - j) for i, j in pairs if i + j <= steps])
    return lattice, np.array([1.0, 3.0, 6.0])[np.count_nonzero(lattice, axis=1) - 1]


def _faces(hull: Hull, spacing: float) -> Array:
    """Return rows of (point, normal, area) that cover a hull, its corners and edges included.

    Points on a lattice over each triangle are merged by place and normal. The outermost of each
    group stands for it, so that no corner enters the soil unseen.
    """
    rows = []
    for corners, area in zip(hull.triangles, hull.area_vectors(), strict=True):
        longest = np.linalg.norm(corners - np.roll(corners, 1, axis=0), axis=1).max()
        steps = math.ceil(2 * longest / spacing)
        size = np.linalg.norm(area) + 1e-30
        lattice, shares = _lattice(steps)
        points = lattice @ corners / steps
        rows.append(
            np.column_stack(
                [points, np.outer(shares / shares.sum(), area), size * shares / shares.sum()]
            )
        )
    points, areas, sizes = np.split(np.vstack(rows), [3, 6], axis=1)
    offsets = points - (hull.points.max(axis=0) + hull.points.min(axis=0)) / 2
    cell = np.minimum(spacing, np.ptp(hull.points, axis=0).max() / 2)
    keys = np.column_stack([np.rint(offsets / cell), np.rint(areas / sizes)]) + 0.0
    order = np.argsort(-np.linalg.norm(offsets, axis=1), kind="stable")
    _, outermost, group = np.unique(keys[order], axis=0, return_index=True, return_inverse=True)
    summed = np.zeros((len(outermost), 3))
    np.add.at(summed, group.ravel(), areas[order])
    area = np.linalg.norm(summed, axis=1, keepdims=True) + 1e-30
    return np.column_stack([points[order][outermost], summed / area, area])


def build_colliders(mechanism: Mechanism, apparent: ApparentMass) -> tuple[CollisionState, Array]:
    """Return the colliders, without stiffness or damping, and each collider's apparent mass, kg."""
    colliders = ColliderState.zeros(len(mechanism.colliders))
    masses = []
    pools: dict[str, list[Array]] = {"point": [], "plane": [], "face": []}
    for index, (body, shape, friction, glides) in enumerate(mechanism.colliders):
        collider = colliders[index]
        anchor = mechanism.bodies[body].anchor
        round_ = shape.kind == "cylinder"
        hull = _prism(shape) if round_ else _hull(shape)
        masses.append(
            apparent.at(
                body, hull.points[np.append(hull.points.argmin(axis=0), hull.points.argmax(axis=0))]
            )
        )
        hull = hull._replace(points=hull.points - anchor)
        ends = transformed(shape.pose, np.array([(0, 0, -0.5), (0, 0, 0.5)]) * shape.size) - anchor
        own = {
            "point": ends if round_ else hull.points,
            "plane": np.zeros((0, 4)) if round_ else hull.planes(),
            "face": _faces(hull, mechanism.reach / _FACES_ACROSS),
        }
        for name, rows in own.items():
            first = sum(map(len, pools[name]))
            colliders[f"first_{name}"][index] = first
            colliders[f"end_{name}"][index] = first + len(rows)
            pools[name].append(rows)
        collider.body = body + 1
        collider.friction = min(friction, 1e3)
        collider.glides = glides
        collider.radius = shape.size[0] / 2 * round_
        collider.centre = (hull.points.max(axis=0) + hull.points.min(axis=0)) / 2
        collider.outline = (
            abs(hull.area_vectors() @ spread_directions(50).T).sum(axis=0) / 2
        ).max()
        collider.bound = np.linalg.norm(hull.points - collider.centre, axis=1).max()
    points, planes, rows = (np.vstack(pool) for pool in pools.values())
    faces = Face.zeros(len(rows))
    contacts = BodyContact.zeros(_MOST_CONTACTS)
    faces["point"] = rows[:, :3]
    faces["normal"] = rows[:, 3:6]
    faces["area"] = rows[:, 6]
    contacts["age"] = 2
    states = FaceState.zeros(len(faces))
    return CollisionState(colliders, points, planes, faces, states, contacts), np.array(masses)


def reach_and_levers(mechanism: Mechanism, collision: CollisionState) -> tuple[float, Array]:
    """Bound how far a collider can be from the base, and from each joint that carries it, m.

    A wheel's own joint has no lever, since turning leaves its cylinder where it was.
    """
    bodies = mechanism.bodies
    beyond = np.zeros(len(bodies))
    for collider in collision.colliders:
        extent = np.linalg.norm(collider.centre) + collider.bound
        beyond[collider.body - 1] = max(beyond[collider.body - 1], extent)
    for index in range(len(bodies) - 1, 0, -1):
        body = bodies[index]
        stroke = max(map(abs, body.limits)) if body.slides and body.limits else 0.0
        arm = np.linalg.norm(body.anchor - bodies[body.parent].anchor) + min(stroke, 3.0)
        beyond[body.parent] = max(beyond[body.parent], arm + beyond[index])
    levers = np.where([body.slides for body in bodies], 1.0, beyond)
    levers[[mechanism.body_of(wheel.joint) for wheel in mechanism.wheels]] = 0.0
    return float(beyond[0]), levers[1:]
