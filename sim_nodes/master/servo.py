"""The 1 kHz loop, in a process of its own: read the master, touch the scene, send the force."""

import contextlib
import gc
import os
import select
import signal
import socket
import sys
import time
from collections.abc import Callable, Iterator

import numpy as np

from sim_nodes.haptics.coupling import Coupling
from sim_nodes.haptics.environment import CROWDED
from sim_nodes.haptics.state import TICK
from sim_nodes.jit import Array, Record
from sim_nodes.master.device import Device, SerialDevice
from sim_nodes.master.exchange import (
    LATENESS_BINS,
    SHOWN_CONTACTS,
    Setup,
    Stage,
    map_board,
    receive,
)
from sim_nodes.master.pty_master import PtyMaster
from sim_nodes.master.safety import Guard
from sim_nodes.master.simulated import SimulatedMaster

NODE_PATIENCE = 1.0  # s: a node that is silent for longer could not pass on an emergency stop
STICK_TRAVEL = 0.03  # m from the centre to full speed
_STICK_SHARE = 0.45  # of the most force, at full travel
_REPORT_EVERY = 4  # ticks
_CATCH_UP = 5  # ticks by which the loop may be late and still make them up


def metronome(lateness: Array) -> Iterator[tuple[float, int]]:
    """Yield the time, and the ticks missed so far, once a tick. Count each lateness by the µs."""
    with contextlib.suppress(PermissionError):
        os.sched_setscheduler(0, os.SCHED_FIFO, os.sched_param(10))
    due, missed = time.monotonic(), 0
    while True:
        due += TICK
        time.sleep(max(due - time.monotonic(), 0))
        now = time.monotonic()
        lateness[min(int((now - due) * 1e6), LATENESS_BINS - 1)] += 1
        if (behind := int((now - due) / TICK)) > _CATCH_UP:
            due, missed = due + behind * TICK, missed + behind
        yield now, missed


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
        profile, guard = self._profile, self.guard
        stiffness = min(_STICK_SHARE * profile.max_force / STICK_TRAVEL, profile.stiffness / 2)
        drag = float(self._orders["drag"]) if now < self._orders["drag_until"] else 0.0
        return -stiffness * guard.position - profile.damping * (0.2 + 0.6 * drag) * guard.velocity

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

    def tick(self, now: float) -> None:
        orders = self._orders
        guard = self.guard
        continuous = True
        if reading := self._device.read(now):
            continuous = guard.observe(now, self._to_scene @ (reading.position - self._home))
            self._pressed = reading.button
            self._readings += 1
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


def _loop(
    channel: socket.socket, board: Record, setup: Setup, device: Device, pty: PtyMaster | None
) -> None:
    orders = board["orders"]
    report = board["report"]
    ending = []
    servo = Servo(setup, receive(channel), device, orders)
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda *_: ending.append(True))
    gc.freeze()
    for ticks, (now, missed) in enumerate(metronome(board["lateness"]), 1):
        if ending:
            return
        servo.tick(now)
        if pty:
            if orders["hand_given"]:
                pty.master.target[:] = orders["hand"]
            elif setup.script and ticks % _REPORT_EVERY == 0:
                pty.master.target[:] = setup.script.positions(np.array(ticks * TICK))
            pty.tick()
        if ticks % _REPORT_EVERY == 0:
            board["edition"] += 1
            servo.report(report)
            report["time"] = now
            report["ticks"] = ticks
            report["missed"] = missed
            board["edition"] += 1
        elif select.select([channel], [], [], 0)[0]:
            servo.set_stage(receive(channel))


def main(make_device: Callable[[Setup], Device] | None = None) -> None:
    """Run until told to stop, or until the node has gone. Every way out zeroes the force."""
    channel = socket.socket(fileno=int(sys.argv[1]))
    board = map_board(int(sys.argv[2]))
    with contextlib.suppress(EOFError, KeyboardInterrupt):
        setup: Setup = receive(channel)
        pty = None
        device = make_device(setup) if make_device else None
        if device is None:
            if not setup.port:
                pty = PtyMaster(SimulatedMaster(setup.hand, setup.profile.max_force))
            device = SerialDevice(pty.path if pty else setup.port, setup.profile)
        with contextlib.closing(device):
            _loop(channel, board, setup, device, pty)


if __name__ == "__main__":
    main()
