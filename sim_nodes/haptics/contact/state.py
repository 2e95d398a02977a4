"""The arrays that a haptic tick works on."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sim_nodes.core.jit import Array, records
from sim_nodes.core.nearest import Simplex, new_simplex
from sim_nodes.haptics.geometry.cubes import NODE, Tree, new_stack
from sim_nodes.haptics.geometry.material import MATERIAL, Impedance
from sim_nodes.haptics.geometry.octree import Octree
from sim_nodes.haptics.geometry.surface import Surface
from sim_nodes.haptics.geometry.tool import MAX_VERTICES, Polyhedra

TICK = 0.001  # s
MAX_CONTACTS = 64
MAX_FACETS = 4096  # near the tool at once
TOOL_VERTEX, SCENE_VERTEX, CROSSED_EDGES = range(3)
_VECTOR = ("f8", (3,))

BODY = np.dtype(
    [
        ("root", "i8"),
        ("first_material", "i8"),
        ("half", "f8"),
        ("mass", "f8"),  # 0 for a fixed object
        ("damping", "f8"),
        ("stiffness", "f8"),
        ("shift", *_VECTOR),  # from where it was built, m
        ("velocity", *_VECTOR),
        ("placed", *_VECTOR),  # the shift that the proxy has made way for
        ("force", *_VECTOR),  # from the tool, N
    ]
)
CONTACT = np.dtype(
    [
        ("kind", "i8"),
        ("body", "i8"),
        ("material", "i8"),
        ("normal", *_VECTOR),  # out of the scene
        ("point", *_VECTOR),  # on the scene's surface
        ("arm", *_VECTOR),  # from the tool's origin to its own point of contact
        ("gap", "f8"),  # between the proxy and the surface
        ("depth", "f8"),  # of the tool
        ("force", "f8"),  # along the normal, N
        ("friction", *_VECTOR),
    ]
)
PAIR = np.dtype(
    [(name, "i8") for name in ("part", "facet", "body", "kind")]
    + [("distance", "f8"), ("normal", *_VECTOR), ("point", *_VECTOR)]
)
HOLD = np.dtype(
    [(name, "i8") for name in ("placed", "listed", "contacts", "crowded")]
    + [(name, "f8", (4,)) for name in ("turn", "proxy_turn")]
    + [
        (name, *_VECTOR)
        for name in (
            *("position", "velocity", "spin"),  # of the tool, which sinks into the scene
            "proxy",  # of its twin, which stays on the surface
            *("force", "torque"),  # of the scene on the tool, about its origin
            *("low", "high"),  # corners of the box whose facets are listed
        )
    ]
)


class World(NamedTuple):
    """Every object's octree, in one set of arrays."""

    tree: Tree
    bodies: Array  # BODY
    materials: Array  # MATERIAL
    seen: Array  # scratch, for each facet


class Solver(NamedTuple):
    """Scratch for one linear complementarity problem."""

    matrix: Array
    demand: Array
    answer: Array
    active: Array
    factor: Array
    trial: Array


class Work(NamedTuple):
    hold: Array  # one HOLD
    contacts: Array  # CONTACT
    vertices: Array  # the tool's, at the proxy's pose, relative to one object
    facets: Array  # those near the tool
    facet_bodies: Array
    pairs: Array  # PAIR
    order: Array  # of the pairs, nearest first
    outline: Array  # two polygons of (x, y, z, cuts), for clipping
    stack: Array
    simplex: Simplex
    solver: Solver


def new_work(tool: Polyhedra) -> Work:
    square = (MAX_CONTACTS, MAX_CONTACTS)
    return Work(
        hold=records(1, HOLD),
        contacts=records(MAX_CONTACTS, CONTACT),
        vertices=np.zeros_like(tool.vertices),
        facets=np.zeros(MAX_FACETS, np.int32),
        facet_bodies=np.zeros(MAX_FACETS, np.int32),
        pairs=records(MAX_FACETS, PAIR),
        order=np.zeros(MAX_FACETS, np.int64),
        outline=np.zeros((2, 2 * MAX_VERTICES, 4)),
        stack=new_stack(),
        simplex=new_simplex(),
        solver=Solver(
            matrix=np.zeros(square),
            demand=np.zeros(MAX_CONTACTS),
            answer=np.zeros(MAX_CONTACTS),
            active=np.zeros(MAX_CONTACTS, np.int64),
            factor=np.zeros(square),
            trial=np.zeros(MAX_CONTACTS),
        ),
    )


def pack_world(solids: Sequence[tuple[Octree, Impedance | None]]) -> World:
    """Join octrees, each with the impedance of its shift if it is movable."""
    bodies = records(len(solids), BODY)
    nodes = [records(0, NODE)]
    listed = [np.zeros(0, np.int32)]
    points = [np.zeros((0, 3))]
    starts = [np.zeros(1, np.int64)]
    normals = [np.zeros((0, 3))]
    materials: list[tuple[float, ...]] = []
    for body, (solid, movable) in zip(bodies, solids, strict=True):
        body.root = sum(map(len, nodes))
        body.first_material = len(materials)
        body.half = solid.half
        if movable:
            body.mass = movable.mass
            body.damping = movable.damping
            body.stiffness = movable.stiffness
        moved = solid.tree.nodes.copy()
        moved["child"][moved["child"] > 0] += body.root
        moved["first"] += sum(map(len, listed))
        nodes.append(moved)
        listed.append(solid.tree.leaf_facets + np.int32(sum(map(len, normals))))
        starts.append(solid.tree.surface.starts[1:] + sum(map(len, points)))
        points.append(solid.tree.surface.points)
        normals.append(solid.tree.surface.normals)
        materials += [material.row() for material in solid.materials]
    surface = Surface(np.vstack(points), np.concatenate(starts), np.vstack(normals))
    tree = Tree(np.concatenate(nodes).view(nodes[0].dtype), np.concatenate(listed), surface)
    table = records(len(materials), MATERIAL)
    table[:] = materials
    return World(tree, bodies, table, np.zeros(len(surface.normals), np.uint8))
