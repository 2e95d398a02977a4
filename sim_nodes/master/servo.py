"""One tick of the servo: read the master, touch the scene, send the force."""

import numpy as np

from sim_nodes.core.jit import Array, Record
from sim_nodes.haptics.contact.environment import CROWDED
from sim_nodes.haptics.rendering.coupling import Coupling
from sim_nodes.master.device import Device
from sim_nodes.master.exchange import (
    SHOWN_CONTACTS,
    Setup,
    Stage,
)
from sim_nodes.master.safety import STALE, Guard
from sim_nodes.master.stick import stick_force

NODE_PATIENCE = 1.0  # s: a node that is silent for longer could not pass on an emergency stop
_LATENCY_STEP, _LONGEST_LATENCY = 2e-5, 0.1  # s a tick, and s


class Servo:
    """One tick's work, for any device."""

    def __init__(self, setup: Setup, stage: Stage, device: Device, orders: Record) -> None:
        self._profile = setup.profile
        self._device = device
        self._orders = orders
        self._to_scene = setup.profile.to_scene()
        self._home = np.array(setup.profile.home)
        self.guard = Guard(setup.profile)
        self.coupling = Coupling(
            stage.world, setup.tool, setup.profile.stiffness, setup.profile.damping
        )
        self.button = False
        self.scenes = 0
        self._driving = False
        self._pressed = False
        self._readings = 0
        self._asked_at = self.latency = 0.0
        self._stage = stage
        self.position, self.force = np.zeros(3), np.zeros(3)
        self.set_stage(stage)

    def set_stage(self, stage: Stage) -> None:
        """Change the scene. Unless its frame has changed too, the tool stays where it is."""
        self._scale = stage.scale * self._profile.workspace_scale
        self.coupling.set_world(stage.world, self._scale)
        if not self.scenes or stage[1:] != self._stage[1:]:
            self._origin = np.array(stage.origin, float)
            self.position = self._origin + self._scale * self.guard.position
            self.coupling.put(self.position)
            self.guard.restart()
        self._stage, self.scenes = stage, self.scenes + 1

    def _stick_force(self, now: float) -> Array:
        drag = float(self._orders["drag"]) if now < self._orders["drag_until"] else 0.0
        return stick_force(self._profile, self.guard.position, self.guard.velocity, drag)

    def _scene_force(self, continuous: bool) -> Array:
        guard, wall = self.guard, self._orders["wall"]
        if self.button:  # indexing: the handle moves and the tool does not, nor pushes
            guard.restart()
            self._origin = self.position - self._scale * guard.position
        self.position = self._origin + self._scale * guard.position
        if not continuous:
            self.coupling.put(self.position)
        if wall[3] > 0 and len(self.coupling.world.bodies):
            self.coupling.follow_wall(*wall.tolist())
        return self.coupling.tick(self.position, guard.velocity * (self._scale * (not self.button)))

    def _measure_latency(self, now: float, continuous: bool) -> None:
        """Follow the median age of the position in use, which a rare hold-up does not move."""
        age = min(now - self._asked_at, _LONGEST_LATENCY)
        if not continuous:
            self.latency = age
        elif self.guard.state != STALE:
            self.latency += min(max(age - self.latency, -_LATENCY_STEP), _LATENCY_STEP)
        self.coupling.allow_for(self.latency)

    def tick(self, now: float) -> None:
        orders = self._orders
        guard = self.guard
        continuous = True
        if reading := self._device.read(now):
            continuous = guard.observe(now, self._to_scene @ (reading.position - self._home))
            self._pressed = reading.button
            self._readings += 1
            self._asked_at = now - reading.round_trip
        self._measure_latency(now, continuous)
        self.button = self._pressed or now < orders["button_until"]
        driving = bool(orders["driving"])
        if driving != self._driving:
            self._driving, continuous = driving, False
            guard.restart()
        force = self._stick_force(now) if driving else self._scene_force(continuous)
        if now < orders["outside_until"] and (driving or not self.button):
            force = force + orders["outside_force"]
        hold = self.coupling.hold
        stopped = orders["stopped"] or now - orders["heartbeat"] > NODE_PATIENCE or hold["crowded"]
        self.force = guard.limit(now, force, self.coupling.touching and not driving, bool(stopped))
        self._device.write(now, (self.force @ self._to_scene).tolist())

    def report(self, out: Record) -> None:
        hold = self.coupling.hold
        bodies = self.coupling.world.bodies[: len(out["shifts"])]
        touching = 0 if self._driving else hold["contacts"]
        values = {
            "state": self.guard.state,
            "button": self.button,
            "scenes": self.scenes,
            "handle": self.guard.position,
            "position": self.position,
            "force": self.force,
            "tool": hold["position"],
            "tool_turn": hold["turn"],
            "tool_velocity": hold["velocity"],
            "contact_force": hold["force"] if touching else 0,
            "torque": hold["torque"] if touching else 0,
            "contacts": touching,
            "contact_points": self.coupling.work.contacts["point"][:SHOWN_CONTACTS],
            "readings": self._readings,
            "link_errors": self._device.errors,
        }
        for name, value in values.items():
            out[name] = value
        out["shifts"][: len(bodies)] = bodies["shift"]
        out["problem"] = (CROWDED if hold["crowded"] else self._device.problem).encode()[:256]
        if hold["crowded"]:
            hold["crowded"], hold["listed"] = False, -1
