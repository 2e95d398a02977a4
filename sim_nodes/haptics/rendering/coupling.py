"""Joins a master to the tool by a spring that the device can render, and keeps the pair passive."""

import math

import numpy as np

from sim_nodes.core.jit import Array, specialise
from sim_nodes.core.vec import IDENTITY, ZERO, Vec
from sim_nodes.haptics.contact.forces import Spring, drag
from sim_nodes.haptics.contact.state import TICK, World, new_work
from sim_nodes.haptics.geometry.tool import Polyhedra

# Shares of the device's ratings. The rest of its damping is kept for the passivity guard.
_STIFFNESS_SHARE, _DAMPING_SHARE = 0.75, 0.8
_RATED_LATENCY, _DAMPER_LATENCY = 0.005, 0.010  # s up to which the spring and the damper are whole
_TOOL_MASS = 0.002  # kg
_FADE_TICKS = 300  # over which the force passes from an old scene to a new one
_WALL_SPEED = 0.005  # m/s at which a modelled wall follows its estimate
_MATERIAL_TIME = 0.5  # s, the same for its material


class Coupling:
    """Positions are in the scene, which is `scale` times the size of the master's workspace."""

    def __init__(self, world: World, tool: Polyhedra, stiffness: float, damping: float) -> None:
        self._ratings, self._latency = (stiffness, damping), _RATED_LATENCY
        self.tool, self.work = tool, new_work(tool)
        self.hold = self.work.hold[0]
        self.hold["turn"] = self.hold["proxy_turn"] = IDENTITY
        self._force: Array = self.hold["force"]
        self._output, self._last = np.zeros(3), np.zeros(3)
        self._energy = 0.0
        self.set_world(world, 1.0)
        self._faded = _FADE_TICKS
        self._drag = specialise(drag, world, tool, self.work, self._spring, ZERO, ZERO, IDENTITY)

    def set_world(self, world: World, scale: float) -> None:
        """Change the scene. The force fades from what it was to what the new scene gives."""
        self.world, self._scale = world, scale
        self._tune()
        self._fading, self._faded = self._output.copy(), 0
        self.hold["placed"] = False

    def allow_for(self, latency: float) -> None:
        """Soften the spring and the damper for a link with this round trip, s.

        A spring k that acts T late is a damper of −k T, so k T must stay below the damping. A late
        damper itself shakes a light grip unless it falls as 1 / T.
        """
        if (latency := max(latency, _RATED_LATENCY)) != self._latency:
            self._latency = latency
            self._tune()

    def _tune(self) -> None:
        (stiffness, damping), scale = self._ratings, self._scale
        kept = min(_DAMPER_LATENCY / self._latency, 1.0)
        self._most_guard = (1 - _DAMPING_SHARE) * kept * damping / scale
        self._spring = Spring(
            _STIFFNESS_SHARE * stiffness * kept * (_RATED_LATENCY / self._latency) / scale,
            _DAMPING_SHARE * damping * kept / scale,
            _TOOL_MASS / scale,
            max(2 * self.tool.radius, 1e-3),
        )

    def put(self, position: Array) -> None:
        """Put the tool down at rest, without passing through the way there."""
        self.hold["position"] = self.hold["proxy"] = self._last[:] = position
        self.hold["velocity"] = self.hold["spin"] = self._energy = 0.0
        self._faded = _FADE_TICKS
        self.hold["placed"] = False

    @property
    def touching(self) -> bool:
        return bool(self.hold["contacts"])

    def follow_wall(self, rise: float, mass: float, damping: float, stiffness: float) -> None:
        """Take the first object a tick's way towards an estimate of where and what it is."""
        shift = self.world.bodies[0]["shift"]
        material = self.world.materials[0]
        shift[2] += min(max(rise - shift[2], -_WALL_SPEED * TICK), _WALL_SPEED * TICK)
        for name, value in (("mass", mass), ("damping", damping), ("stiffness", stiffness)):
            material[name] += (value - material[name]) * TICK / _MATERIAL_TIME

    def tick(self, position: Array, velocity: Array) -> Array:
        """Return the force for the master, which is exactly zero in free space."""
        goal: Vec = tuple(position.tolist())
        self._drag(
            self.world, self.tool, self.work, self._spring, goal, tuple(velocity.tolist()), IDENTITY
        )
        force = self._force.copy()
        if self.hold["contacts"]:
            force -= self._guard_damping(position, velocity) * velocity
        else:
            self._energy = 0.0
        if self._faded < _FADE_TICKS:
            self._faded += 1
            force += (self._fading - force) * (1 - self._faded / _FADE_TICKS)
        self._last[:], self._output = position, force
        return force

    def _guard_damping(self, position: Array, velocity: Array) -> float:
        """Return the damping that takes back any energy that the contact has made.

        Old dissipation is forgotten, or a long press would pay for a long buzz after it.
        """
        stretch = math.dist(self.hold["proxy"], position)
        stored = math.hypot(*self._output) * stretch
        self._energy = min(self._energy - float(self._output @ (position - self._last)), stored)
        if self._energy >= 0:
            return 0.0
        return min(-self._energy / (TICK * float(velocity @ velocity) + 1e-18), self._most_guard)
