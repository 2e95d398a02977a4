"""One tick of the servo: read the master, touch the scene, send the force."""

import math
from collections.abc import Callable

import numpy as np
from transforms3d.euler import euler2quat
from transforms3d.quaternions import quat2mat

from sim_nodes.core.jit import Array, kernel
from sim_nodes.core.records import Quartet, Record, Rows, Triplet
from sim_nodes.core.vec import (
    IDENTITY,
    Quat,
    add,
    compose,
    inverse,
    limit,
    put,
    quat,
    rotate,
    scale,
    sub,
    turn_between,
    turned,
    vec,
)
from sim_nodes.haptics.contact.environment import CROWDED
from sim_nodes.haptics.contact.state import TICK
from sim_nodes.haptics.rendering.coupling import VirtualCoupling
from sim_nodes.master.device import Device, Reading
from sim_nodes.master.exchange import (
    SHOWN_CONTACTS,
    Handle,
    Remote,
    RemoteState,
    ServoCommands,
    ServoReport,
    Setup,
    Stage,
)
from sim_nodes.master.safety import ACTIVE, STALE, Guard
from sim_nodes.master.stick import stick_force

NODE_PATIENCE = 1.0  # s: a node that is silent for longer could not pass on an emergency stop
_UNATTENDED = f"no force: the bridge node was held up for over {NODE_PATIENCE:g} s"
_LATENCY_STEP = 2e-5  # s a tick
_KEYED_SPIN = 1.5  # rad/s
_LONGEST_LATENCY = 0.1  # s


class _Placing(Record):
    """How the master's workspace lies in the scene, and where that puts the handle."""

    origin: Triplet
    scale: float
    heading: Quartet
    grasp: Quartet  # from the handle's attitude to the tool's
    position: Triplet
    velocity: Triplet
    turn: Quartet


@kernel
def _place(
    row: Rows[_Placing],
    position: Array,
    velocity: Array,
    turn: Array,
    indexing: bool,
    regrasp: bool,
) -> None:
    """While indexing, the handle moves and the tool does not."""
    own = row[0]
    heading = quat(row[0].heading)
    handle = scale(rotate(heading, vec(position)), own.scale)
    attitude = compose(heading, quat(turn))
    if indexing:
        put(own.origin, sub(vec(own.position), handle))
    if indexing or regrasp:
        put(own.grasp, compose(inverse(attitude), quat(own.turn)))
    put(own.position, add(vec(own.origin), handle))
    put(own.velocity, scale(rotate(heading, vec(velocity)), 0.0 if indexing else own.scale))
    put(own.turn, compose(attitude, quat(own.grasp)))


@kernel
def _turn_towards(turn: Array, target: Array) -> None:
    put(turn, turned(quat(turn), limit(turn_between(quat(turn), quat(target)), _KEYED_SPIN * TICK)))


class Servo:
    """One tick's work, for any device."""

    def __init__(self, setup: Setup, stage: Stage, device: Device, commands: ServoCommands) -> None:
        self._profile = setup.profile
        self._device = device
        self._commands = commands
        self._as_stick = setup.profile.replace(axes=setup.profile.drive_axes or setup.profile.axes)
        self._axes = setup.profile
        self._to_scene = setup.profile.to_scene()
        self._home = np.array(setup.profile.home)
        self.guard = Guard(setup.profile)
        turning = setup.profile.turn_stiffness if setup.profile.max_torque else math.inf
        ratings = setup.profile.stiffness, setup.profile.damping, turning
        self.coupling = VirtualCoupling(stage.world, setup.tool, *ratings)
        self.remote = setup.remote(setup.profile) if setup.remote else None
        self._torque = np.zeros(3)  # for the hand, from a remote
        self._keyed_turn = np.array(IDENTITY)
        _turn_towards(self._keyed_turn, np.array(IDENTITY))  # loads it in good time
        self.busy: Callable[[bool], None] = lambda busy: None
        """Is told when a remote's tick begins and ends, since a user's controller may hang."""
        self._placing = _Placing.zeros(1)
        self._wall = commands.wall
        placing = self._placing[0]
        self.position = placing.position
        self._velocity = placing.velocity
        self.turn = placing.turn
        self.button = False
        self.scenes = 0
        self._driving = False
        self._pressed = False
        self._unattended = False
        self._readings = 0
        self._asked_at = self.latency = 0.0
        self._stage = stage
        self.force = np.zeros(3)
        self.set_stage(stage)

    def set_stage(self, stage: Stage) -> None:
        """Change the scene. Unless its frame has changed too, the tool stays where it is."""
        placing = self._placing[0]
        placing.scale = stage.scale * self._profile.workspace_scale
        self.coupling.set_world(stage.world, placing.scale)
        if not self.scenes or stage[1:] != self._stage[1:]:
            placing.origin = np.array(stage.origin)
            placing.heading = euler2quat(0, 0, stage.yaw)
            placing.turn = placing.heading
            self._to_map = quat2mat(placing.heading)
            self._follow_handle(False, True)
            self.coupling.put(self.position)
            self.guard.restart()
        self._stage = stage
        self.scenes = self.scenes + 1

    def state(self) -> RemoteState:
        """Return the master's place in the scene, and the tool's true pose and force."""
        if self.remote:
            return self.remote.state()
        hold = self.coupling.hold
        return RemoteState(
            self.position, hold.position, hold.turn, hold.force * self.coupling.touching
        )

    def _handle_turn(self, reading: Reading) -> Quat:
        """A device of three axes is turned by a gamepad or the console, and never at a jump."""
        if self._axes.orientation:
            return self._axes.turn_in_scene(reading.turn)
        if self._commands.hand_given:
            _turn_towards(self._keyed_turn, self._commands.hand_turn)
        w, x, y, z = self._keyed_turn.tolist()
        return w, x, y, z

    def _follow_handle(self, indexing: bool, regrasp: bool) -> None:
        guard = self.guard
        _place(self._placing, guard.position, guard.velocity, guard.turn, indexing, regrasp)

    def _stick_force(self, now: float) -> Array:
        drag = float(self._commands.drag) if now < self._commands.drag_until else 0.0
        guard = self.guard
        return stick_force(self._profile, guard.position, guard.velocity, drag, self.latency)

    def _scene_force(self, continuous: bool) -> Array:
        if self.button:  # indexing, which gives no force
            self.guard.restart()
        self._follow_handle(self.button, not continuous)
        if self.remote:
            return self._remote_force(self.remote, continuous)
        if not continuous:
            self.coupling.put(self.position)
        if self._wall[3] > 0 and len(self.coupling.world.bodies):
            self.coupling.follow_wall(*self._wall.tolist())
        return self.coupling.tick(self.position, self._velocity, self.turn).dot(self._to_map)

    def _remote_force(self, remote: Remote, continuous: bool) -> Array:
        """It takes hold only once the force has ramped in, or a passive controller would not be."""
        guard = self.guard
        sound = continuous and self._readings > 0 and guard.state in (ACTIVE, STALE)
        spin = self._to_map.dot(guard.spin) * (not self.button)
        hand = Handle(self.position, self._velocity, self.turn, spin)
        self.busy(True)
        wrench = remote.tick(hand, sound and (remote.engaged or guard.ramped_in), self.latency)
        self.busy(False)
        self._torque = wrench[3:].dot(self._to_map)
        return wrench[:3].dot(self._to_map)

    def _measure_latency(self, now: float, continuous: bool) -> None:
        """Follow the median age of the position in use, which a rare hold-up does not move."""
        age = min(now - self._asked_at, _LONGEST_LATENCY)
        if not continuous:
            self.latency = age
        elif self.guard.state != STALE:
            self.latency += min(max(age - self.latency, -_LATENCY_STEP), _LATENCY_STEP)
        self.coupling.allow_for(self.latency)

    def tick(self, now: float) -> None:
        commands = self._commands
        guard = self.guard
        driving = bool(commands.driving)
        continuous = True
        changed = driving != self._driving
        if changed:
            self._driving = driving
            self._axes = self._as_stick if driving else self._profile
            self._to_scene = self._axes.to_scene()
            guard.restart()
        if reading := self._device.read(now):
            turn = self._handle_turn(reading)
            continuous = guard.observe(now, self._to_scene.dot(reading.position - self._home), turn)
            self._pressed = reading.button
            self._readings += 1
            self._asked_at = now - reading.round_trip
        self._measure_latency(now, continuous)
        self.button = bool(self._pressed or now < commands.button_until)
        force = self._stick_force(now) if driving else self._scene_force(continuous and not changed)
        if now < commands.outside_until and (driving or not self.button):
            force = force + commands.outside_force
        self._unattended = now - commands.heartbeat > NODE_PATIENCE
        stopped = (
            commands.stopped
            or now < commands.stopped_until
            or self._unattended
            or self.coupling.crowded
        )
        touching = self.coupling.touching and not driving
        torque = self.coupling.torque.dot(self._to_map) if touching else None
        if self.remote and not driving:
            torque = self._torque
        self.force = guard.limit(now, force, touching, bool(stopped), torque)
        self._device.write(now, self._axes.to_device(self.force, guard.torque))

    def report(self, out: ServoReport) -> None:
        hold = self.coupling.hold
        bodies = self.coupling.world.bodies[: len(out.shifts)]
        touching = 0 if self._driving else hold.contacts
        values = {
            "state": self.guard.state,
            "button": self.button,
            "scenes": self.scenes,
            "handle": self.guard.position,
            "position": self.position,
            "turn": self.turn,
            "force": self._to_map @ self.force,
            "sent_torque": self._to_map @ self.guard.torque,
            "tool": hold.position,
            "tool_turn": hold.turn,
            "tool_velocity": hold.velocity,
            "contact_force": hold.force if touching else 0,
            "torque": hold.torque if touching else 0,
            "contacts": touching,
            "contact_points": self.coupling.work.contacts["point"][:SHOWN_CONTACTS],
            "readings": self._readings,
            "link_errors": self._device.errors,
            "latency": self.latency,
        }
        for name, value in values.items():
            out[name] = value
        out.shifts[: len(bodies)] = bodies["shift"]
        if self.remote:
            self.remote.report(out)
        problem = _UNATTENDED if self._unattended else self._device.problem
        out.problem = (CROWDED if hold.crowded else problem).encode()[:256]
        if hold.crowded:
            hold.crowded = False
            hold.listed = -1
