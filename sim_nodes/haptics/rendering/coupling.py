"""Joins a master to the tool by a spring that the device can render, and keeps the pair passive."""

import math

import numpy as np

from sim_nodes.core.jit import Array, kernel, specialise, subkernel
from sim_nodes.core.records import Record, Rows, Triplet
from sim_nodes.core.vec import IDENTITY, Vec, add_scaled, dot, norm, put, quat, scale, sub, vec
from sim_nodes.haptics.contact.forces import Spring, drag
from sim_nodes.haptics.contact.parts import Parts, parts_at
from sim_nodes.haptics.contact.state import TICK, PackedScene, new_work
from sim_nodes.haptics.geometry.tool import Polyhedra

# Shares of the device's ratings. The rest of its damping is kept for the passivity guard.
STIFFNESS_SHARE = 0.75
DAMPING_SHARE = 0.8
_RATED_LATENCY = 0.005  # s up to which the spring is whole
_DAMPER_LATENCY = 0.010  # the same for the damper
_LEVEL = np.array(IDENTITY)
_TOOL_MASS = 0.002  # kg
_FADE_TICKS = 300  # over which the force passes from an old scene to a new one
_WALL_SPEED = 0.005  # m/s at which a modelled wall follows its estimate
_MATERIAL_TIME = 0.5  # s, the same for its material


class _Link(Record):
    stiffness: float  # these four are a `Spring`
    damping: float
    mass: float
    lever: float
    scale: float
    most_guard: float  # N s/m
    faded: int  # ticks since the scene changed
    energy: float  # that the contact has taken from the hand, J
    last: Triplet  # position of the master
    fading: Triplet  # the force when the scene changed
    fading_torque: Triplet
    force: Triplet
    torque: Triplet


@subkernel
def _guard_damping(link: _Link, proxy: Vec, position: Vec, velocity: Vec) -> float:
    """Return the damping that takes back any energy that the contact has made.

    Old dissipation is forgotten, or a long press would pay for a long buzz after it.
    """
    stored = norm(vec(link.force)) * norm(sub(proxy, position))
    link.energy = min(link.energy - dot(vec(link.force), sub(position, vec(link.last))), stored)
    if link.energy >= 0:
        return 0.0
    return min(-link.energy / (TICK * dot(velocity, velocity) + 1e-18), link.most_guard)


@kernel
def _tick(row: Array, links: Rows[_Link], place: Array, rate: Array, turn: Array) -> None:
    world, tool, work = parts_at(row)
    link = links[0]
    position = vec(place)
    velocity = vec(rate)
    spring = Spring(link.stiffness, link.damping, link.mass, link.lever)
    hold = work.hold[0]
    drag(world, tool, work, spring, position, velocity, quat(turn))
    force = vec(hold.force)
    if hold.contacts:
        force = add_scaled(
            force, velocity, -_guard_damping(link, vec(hold.proxy), position, velocity)
        )
    else:
        link.energy = 0.0
    link.faded = min(link.faded + 1, _FADE_TICKS)
    share = link.faded / _FADE_TICKS
    put(link.force, add_scaled(force, sub(vec(link.fading), force), 1 - share))
    torque = scale(vec(hold.torque), 1 / link.scale)
    put(link.torque, add_scaled(torque, sub(vec(link.fading_torque), torque), 1 - share))
    put(link.last, position)


def softening(latency: float) -> tuple[float, float]:
    """Return the shares of a rated spring and damper that a link with this round trip bears.

    A spring k that acts T late is a damper of −k T, so k T must stay below the damping. A late
    damper itself shakes a light grip unless it falls as 1 / T.
    """
    damper = _DAMPER_LATENCY / max(latency, _DAMPER_LATENCY)
    return damper * _RATED_LATENCY / max(latency, _RATED_LATENCY), damper


class VirtualCoupling:
    """Positions are in the scene, which is `scale` times the size of the master's workspace."""

    def __init__(
        self,
        world: PackedScene,
        tool: Polyhedra,
        stiffness: float,
        damping: float,
        turn_stiffness: float = math.inf,
    ) -> None:
        self._ratings = (stiffness, damping, turn_stiffness)
        self._latency = _RATED_LATENCY
        self.tool = tool
        self.work = new_work(tool)
        self._links = _Link.zeros(1)
        self.hold = self.work.hold[0]
        self._link = self._links[0]
        self.hold.turn[:] = self.hold.proxy_turn[:] = IDENTITY
        self.position: Array = self.hold.position
        """Of the tool."""
        self.torque = self._link.torque
        self._force = self._link.force
        """For the master, as of the last tick."""
        self._contacts = self.work.hold["contacts"]
        self._crowded = self.work.hold["crowded"]
        self.set_world(world, 1.0)
        self._link.faded = _FADE_TICKS
        specialise(_tick, self._row, self._links, _LEVEL, _LEVEL, _LEVEL)  # loads it in good time

    def set_world(self, world: PackedScene, scale: float) -> None:
        """Change the scene. The force fades from what it was to what the new scene gives."""
        self.world = world
        self._row = Parts(world, self.tool, self.work).row()
        self._link.scale = scale
        self._link.fading = self._force
        self._link.faded = 0
        self._link.fading_torque = self.torque
        self._tune()
        self.hold.placed = False

    def allow_for(self, latency: float) -> None:
        """Soften the spring and the damper for a link with this round trip, s."""
        if (latency := max(latency, _RATED_LATENCY)) != self._latency:
            self._latency = latency
            self._tune()

    def _tune(self) -> None:
        stiffness, damping, turning = self._ratings
        link = self._link
        spring, kept = softening(self._latency)
        zoom = link.scale
        link.most_guard = (1 - DAMPING_SHARE) * kept * damping / zoom
        link.stiffness = STIFFNESS_SHARE * stiffness * spring / zoom
        link.damping = DAMPING_SHARE * damping * kept / zoom
        link.mass = _TOOL_MASS / zoom
        link.lever = max(min(2 * self.tool.radius, zoom * math.sqrt(turning / stiffness)), 1e-3)

    def put(self, position: Array, turn: Array | None = None) -> None:
        """Put the tool down at rest, without passing through the way there."""
        self.hold.position = self.hold.proxy = self._link.last = position
        if turn is not None:
            self.hold.turn = self.hold.proxy_turn = turn
        self.hold.velocity[:] = self.hold.spin[:] = self._link.energy = 0.0
        self._link.faded = _FADE_TICKS
        self.hold.placed = False

    @property
    def touching(self) -> bool:
        return bool(self._contacts.item())

    @property
    def crowded(self) -> bool:
        """Whether too many facets have been near the tool, since this was last cleared."""
        return bool(self._crowded.item())

    def follow_wall(self, rise: float, mass: float, damping: float, stiffness: float) -> None:
        """Take the first object a tick's way towards an estimate of where and what it is."""
        shift = self.world.bodies[0].shift
        material = self.world.materials[0]
        shift[2] += min(max(rise - shift[2], -_WALL_SPEED * TICK), _WALL_SPEED * TICK)
        for name, value in (("mass", mass), ("damping", damping), ("stiffness", stiffness)):
            material[name] += (value - material[name]) * TICK / _MATERIAL_TIME

    def tick(self, position: Array, velocity: Array, turn: Array = _LEVEL) -> Array:
        """Return the force for the master, which is exactly zero in free space."""
        _tick(self._row, self._links, position, velocity, turn)
        return self._force.copy()
