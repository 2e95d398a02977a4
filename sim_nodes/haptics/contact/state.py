"""The arrays that a haptic tick works on."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sim_nodes.core.jit import Array
from sim_nodes.core.nearest import Simplex, new_simplex
from sim_nodes.core.records import Quartet, Record, Rows, Triplet
from sim_nodes.haptics.geometry.cubes import Cube, PackedOctree, new_stack
from sim_nodes.haptics.geometry.material import Impedance, MaterialValues
from sim_nodes.haptics.geometry.octree import Octree
from sim_nodes.haptics.geometry.surface import Surface
from sim_nodes.haptics.geometry.tool import MAX_VERTICES, Polyhedra

TICK = 0.001  # s
MAX_CONTACTS = 64
MAX_FACETS = 4096  # near the tool at once
TOOL_VERTEX, SCENE_VERTEX, CROSSED_EDGES = range(3)


class SceneBody(Record):
    """An object of the scene."""

    root: int  # of its octree, among the cubes
    first_material: int
    half: float  # of the root cube's side, m
    mass: float  # 0 for a fixed object
    damping: float
    stiffness: float
    shift: Triplet  # from where it was built, m
    velocity: Triplet
    placed: Triplet  # the shift that the proxy has made way for
    force: Triplet  # from the tool, N


class ToolContact(Record):
    kind: int
    body: int
    material: int
    normal: Triplet  # out of the scene
    point: Triplet  # on the scene's surface
    arm: Triplet  # from the tool's origin to its own point of contact
    gap: float  # between the proxy and the surface
    depth: float  # of the tool
    force: float  # along the normal, N
    friction: Triplet


class NearPair(Record):
    """A convex part of the tool and a facet of the scene, at their nearest points."""

    part: int
    facet: int
    body: int
    kind: int
    distance: float
    normal: Triplet
    point: Triplet


class HeldTool(Record):
    """The tool, which sinks into the scene, and its proxy, which stays on the surface."""

    placed: bool
    listed: int  # facets near it
    contacts: int
    crowded: bool
    turn: Quartet
    proxy_turn: Quartet
    position: Triplet
    velocity: Triplet
    spin: Triplet
    proxy: Triplet
    force: Triplet  # of the scene on the tool, N
    torque: Triplet  # about its origin, N m
    low: Triplet  # corners of the box whose facets are listed
    high: Triplet


class PackedScene(NamedTuple):
    """Every object's octree, in one set of arrays."""

    tree: PackedOctree
    bodies: Rows[SceneBody]
    materials: Rows[MaterialValues]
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
    hold: Rows[HeldTool]  # one row
    contacts: Rows[ToolContact]
    vertices: Array  # the tool's, at the proxy's pose, relative to one object
    facets: Array  # those near the tool
    facet_bodies: Array
    pairs: Rows[NearPair]
    order: Array  # of the pairs, nearest first
    outline: Array  # two polygons of (x, y, z, cuts), for clipping
    stack: Array
    simplex: Simplex
    solver: Solver


def new_work(tool: Polyhedra) -> Work:
    square = (MAX_CONTACTS, MAX_CONTACTS)
    return Work(
        hold=HeldTool.zeros(1),
        contacts=ToolContact.zeros(MAX_CONTACTS),
        vertices=np.zeros_like(tool.vertices),
        facets=np.zeros(MAX_FACETS, np.int32),
        facet_bodies=np.zeros(MAX_FACETS, np.int32),
        pairs=NearPair.zeros(MAX_FACETS),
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


def pack_octrees(solids: Sequence[tuple[Octree, Impedance | None]]) -> PackedScene:
    """Join octrees, each with the impedance of its shift if it is movable."""
    bodies = SceneBody.zeros(len(solids))
    nodes = [np.zeros(0, Cube.layout)]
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
    tree = PackedOctree(np.concatenate(nodes).view(nodes[0].dtype), np.concatenate(listed), surface)
    table = MaterialValues.zeros(len(materials))
    table[:] = materials
    return PackedScene(tree, bodies, table, np.zeros(len(surface.normals), np.uint8))
