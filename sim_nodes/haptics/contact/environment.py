"""A scene and the tool in it."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from sim_nodes.core.errors import InputError, SimulationError
from sim_nodes.core.jit import Array, specialise
from sim_nodes.core.outcome import Reason
from sim_nodes.core.vec import IDENTITY
from sim_nodes.haptics.contact.forces import TOO_CROWDED, lead
from sim_nodes.haptics.contact.parts import Parts
from sim_nodes.haptics.contact.state import (
    CROSSED_EDGES,
    MAX_FACETS,
    PackedScene,
    new_work,
    pack_octrees,
)
from sim_nodes.haptics.geometry.octree import Octree
from sim_nodes.haptics.geometry.scene import SceneObject
from sim_nodes.haptics.geometry.tool import Tool

CROWDED = f"over {MAX_FACETS} facets are near the tool: simplify the mesh, or coarsen the cloud"


class Contact(NamedTuple):
    kind: str  # "fv" or "ee"
    point: Array  # on the scene's surface, m
    normal: Array  # out of the scene
    depth: float  # m
    force: float  # along the normal, N


class Wrench(NamedTuple):
    """Of the scene on the tool, about the tool's origin, in the scene's axes."""

    force: Array
    torque: Array


def pack_scene(scene: Iterable[SceneObject | Octree]) -> PackedScene:
    return pack_octrees(
        [(o, None) if isinstance(o, Octree) else (o.build(), o.movable) for o in scene]
    )


class Environment:
    """Moves a tool through a scene, one millisecond at a time.

    Args:
        scene: The objects to touch.
        tool: Its shape; else a point.
    """

    def __init__(self, scene: Iterable[SceneObject | Octree], tool: Tool | None = None) -> None:
        self._world = pack_scene(scene)
        self._tool = (tool or Tool()).build()
        self._work = new_work(self._tool)
        self._hold = self._work.hold[0]
        self._pose = np.zeros(7)
        self._row = Parts(self._world, self._tool, self._work).row()
        self._position = self._pose[:3]
        self._turn = self._pose[3:]
        self._upright = False
        self._move = specialise(lead, self._row, self._pose, self._position, self._position)

    def move(self, position: ArrayLike, quaternion: ArrayLike = IDENTITY) -> Wrench:
        """Put the tool at a pose, one tick after the last, and return the scene's wrench on it.

        The first pose is taken at rest. The result has `force` in N, and `torque` about the tool's
        origin in N m, both in the scene's axes.

        Args:
            position: Of the tool's origin in the scene, m.
            quaternion: Its orientation, as (w, x, y, z).
        """
        self._position[:] = position
        if quaternion is not IDENTITY or not self._upright:  # copying a tuple is slow
            self._upright = False
            self._turn[:] = quaternion
            self._upright = quaternion is IDENTITY
        force = np.empty(3)
        torque = np.empty(3)
        if fault := self._move(self._row, self._pose, force, torque):
            if fault == TOO_CROWDED:
                raise SimulationError(CROWDED, Reason.TOO_MANY_CONTACTS)
            raise InputError(
                f"a pose needs a finite position and a unit quaternion, not {self._pose}"
            )
        return tuple.__new__(Wrench, (force, torque))  # in half the time of its constructor

    @property
    def contacts(self) -> list[Contact]:
        """Those of the last tick."""
        return [
            Contact(
                "ee" if c.kind == CROSSED_EDGES else "fv",
                c.point.copy(),
                c.normal.copy(),
                c.depth,
                c.force,
            )
            for c in self._work.contacts[: self._hold.contacts]
        ]

    @property
    def shifts(self) -> Array:
        """How far each object has moved, m."""
        return self._world.bodies["shift"].copy()

    @property
    def reactions(self) -> Array:
        """The tool's force on each object, N."""
        return self._world.bodies["force"].copy()
