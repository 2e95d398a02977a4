"""Chen and Huang's model: the octree of `haptics`, with the tool coupled to the master."""

from typing import NamedTuple

import numpy as np
from transforms3d.quaternions import qinverse, qmult, quat2mat

from sim_nodes.core.errors import SimulationError
from sim_nodes.core.jit import Array
from sim_nodes.core.outcome import Reason
from sim_nodes.haptics.contact.environment import CROWDED
from sim_nodes.haptics.contact.state import PackedScene
from sim_nodes.haptics.geometry.surface import Surface
from sim_nodes.haptics.geometry.tool import Polyhedra
from sim_nodes.haptics.rendering.coupling import VirtualCoupling
from sim_nodes.master.profile import Ratings
from sim_nodes.teleop.poses import LEVER, efforts_of, pose_of, quaternion, rates_of, six
from sim_nodes.teleop.slaves.base import Telemetry


class Model:
    """What a controller's master side may touch: the far end, as it is believed to be.

    Attributes:
        pose: Of the tool, which sinks in as the material yields: a position and a rotation vector.
        rates: Of those six.
        shift: By which the model's solids are now believed to be out of place, m. A controller
            that finds this out sets it, and the screen draws them there.
        RIGID: Whether that shift is all that can be corrected. Else the slave's reports do it.
    """

    RIGID = False

    def __init__(self) -> None:
        self.pose = np.zeros(6)
        self.rates = np.zeros(6)
        self.shift = np.zeros(3)

    @property
    def position(self) -> Array:
        """Of the tool's origin, where it rests on the surface, m."""
        return self.pose[:3]

    @property
    def velocity(self) -> Array:
        """Of the tool's origin, m/s."""
        return self.rates[:3]

    @property
    def orientation(self) -> Array:
        """Of the tool, as a quaternion (w, x, y, z)."""
        return quaternion(self.pose)

    def put(self, position: Array) -> None:
        """Put the tool down, at rest.

        Args:
            position: Three coordinates, for an upright tool, or six.
        """
        self.pose = six(np.array(position))
        self.rates = np.zeros(6)

    def step(self, position: Array, velocity: Array) -> Array:
        """Advance a millisecond, and return the force on the hand, N, with any torque.

        Args:
            position: Of the master, in three coordinates or six.
            velocity: Their rates.
        """
        return self._touch(six(position), six(velocity))[: len(position)]

    def _touch(self, pose: Array, rates: Array) -> Array:
        raise NotImplementedError

    def observe(self, telemetry: Telemetry) -> None:
        """Take a report that has arrived."""

    def allow_for(self, latency: float) -> None:
        """Soften what the hand feels for a device with this round trip, s."""


class OctreeModel(Model):
    """`ratings` are the master's, at the tool's scale."""

    def __init__(self, scene: PackedScene, tool: Polyhedra, ratings: Ratings) -> None:
        super().__init__()
        self._ratings = ratings
        self._couple(scene, tool)

    def _couple(self, scene: PackedScene, tool: Polyhedra) -> None:
        ratings = self._ratings
        turning = min(ratings.turn_stiffness, ratings.stiffness * LEVER**2)
        self.coupling = VirtualCoupling(scene, tool, ratings.stiffness, ratings.damping, turning)

    @property
    def position(self) -> Array:
        return self.coupling.hold.proxy if self.coupling.touching else self.pose[:3]

    def put(self, position: Array) -> None:
        super().put(position)
        self.coupling.put(self.pose[:3], quaternion(self.pose))

    def _touch(self, pose: Array, rates: Array) -> Array:
        coupling = self.coupling
        hold = coupling.hold
        force = coupling.tick(pose[:3], rates[:3], quaternion(pose))
        if coupling.crowded:
            raise SimulationError(CROWDED, Reason.TOO_MANY_CONTACTS)
        self.pose = pose_of(hold.position, hold.turn, pose)
        self.rates = rates_of(self.pose, np.concatenate([hold.velocity, hold.spin]))
        return efforts_of(pose, np.concatenate([force, coupling.torque]))

    def allow_for(self, latency: float) -> None:
        self.coupling.allow_for(latency)


class WallModel(OctreeModel):
    """A level wall, which follows the slave's estimates of its height and its material."""

    _estimate: tuple[float, ...] | None = None

    def observe(self, telemetry: Telemetry) -> None:
        self._estimate = telemetry.wall

    def _touch(self, pose: Array, rates: Array) -> Array:
        if self._estimate:
            self.coupling.follow_wall(*self._estimate)
        return super()._touch(pose, rates)


class Laden(NamedTuple):
    """A gripper with one loose body, whose parts are the last ones and are in its own frame."""

    shape: Polyhedra
    gripper_parts: int


class SolidsModel(OctreeModel):
    """A task's rigid solids. A body that the gripper is seen to hold becomes part of the tool."""

    RIGID = True

    def __init__(
        self, scene: PackedScene, tool: Polyhedra, ratings: Ratings, laden: list[Laden]
    ) -> None:
        super().__init__(scene, tool, ratings)
        self._bare = tool
        self._laden = laden
        self._held = -1

    def observe(self, telemetry: Telemetry) -> None:
        if telemetry.held != self._held:
            self._held = telemetry.held
            tool = self._bare if self._held < 0 else self._holding(telemetry)
            self._couple(self.coupling.world, tool)
            self.put(self.pose)

    def _holding(self, telemetry: Telemetry) -> Polyhedra:
        assert telemetry.bodies is not None
        shape, own = self._laden[self._held]
        body = telemetry.bodies[self._held]
        hand = quaternion(telemetry.tool)
        turn = quat2mat(qmult(qinverse(hand), body[3:]))
        offset = (body[:3] - telemetry.tool[:3]) @ quat2mat(hand)

        def moved(rows: Array, first: int, by: Array | float) -> Array:
            return np.vstack([rows[:first], rows[first:] @ turn.T + by])

        faces = shape.faces
        face = shape.face_starts[own]
        vertices = moved(shape.vertices, shape.vertex_starts[own], offset)
        points = moved(faces.points, faces.starts[face], offset)
        return shape._replace(
            vertices=vertices,
            faces=Surface(points, faces.starts, moved(faces.normals, face, 0.0)),
            radius=float(np.linalg.norm(vertices, axis=1).max()),
        )
