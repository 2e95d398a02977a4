"""Joins the servo to the loop: the master's workspace, its scales, and taking hold."""

import copy
import math

import mujoco
import numpy as np
from transforms3d.quaternions import qinverse, qmult

from sim_nodes.core.jit import Array
from sim_nodes.haptics.contact.state import TICK
from sim_nodes.master.exchange import Handle, Remote, RemoteState, ServoCommands, ServoReport
from sim_nodes.master.profile import Ratings
from sim_nodes.teleop.controllers.base import Movement
from sim_nodes.teleop.loop import BilateralLoop
from sim_nodes.teleop.poses import pose_of, quaternion, rates_of, six, wrench_of
from sim_nodes.teleop.slaves.base import Telemetry

BEGUN = 0.002  # m by which the master has moved when a trial begins


def at_tool_scale(master: Ratings, scale: float, force_scale: float) -> Ratings:
    """Return what a master can render, in the tool's metres and newtons."""
    return Ratings.model_construct(
        max_force=master.max_force * force_scale,
        stiffness=master.stiffness * force_scale / scale,
        damping=master.damping * force_scale / scale,
        max_torque=master.max_torque * force_scale * scale,
        turn_stiffness=master.turn_stiffness * force_scale * scale,
    )


class LoopRemote(Remote):
    """Wherever the master is when it takes hold stands for where the slave is, so nothing jumps.

    Args:
        loop: What it steps.
        scale: Metres of the tool for each of the master.
        force_scale: Newtons on the tool for each on the hand.

    Attributes:
        cursor: The master's pose, in the task's frame.
        time: Since it first took hold, s.
    """

    def __init__(self, loop: BilateralLoop, scale: float = 1.0, force_scale: float = 1.0) -> None:
        self.scale = scale
        self.force_scale = force_scale
        self._to_hand = np.repeat([1 / force_scale, 1 / (force_scale * scale)], 3)
        self.grip = False
        self.paused = False
        self._start_with(loop)

    def _start_with(self, loop: BilateralLoop) -> None:
        self.loop = loop
        self.cursor = loop.far.slave.pose.copy()
        self._first = self.cursor[:3].tolist()
        self._begun_at: float | None = None
        self._ticks = 0
        loop.master.screen = copy.deepcopy(loop.far.slave.telemetry())  # known beforehand

    @property
    def time(self) -> float:
        return self._ticks * TICK

    @property
    def engaged(self) -> bool:
        return self.loop.engaged

    @property
    def screen(self) -> Telemetry:
        """The newest that has arrived."""
        assert self.loop.master.screen
        return self.loop.master.screen

    @property
    def shown_tool(self) -> Array:
        """The pose of the tool that the operator leads: the model's, or else the master's own."""
        if not (models := self.loop.master.models):
            return self.cursor
        return models[0].pose + six(models[0].shift)

    def _take_hold(self, position: Array, turn: Array) -> None:
        pose = self.loop.far.slave.pose
        self._offset = pose[:3] - self.scale * position
        self._grasp = qmult(qinverse(turn), quaternion(pose))
        self.cursor = pose.copy()
        self.loop.engage(pose)

    def tick(self, hand: Handle, led: bool, latency: float) -> Array:
        loop = self.loop
        if self.paused:
            loop.halt()
            return np.zeros(6)
        if led and not loop.engaged:
            self._take_hold(hand.position, hand.turn)
        elif loop.engaged and not led:
            loop.halt()
        if not (led or self._ticks):
            return np.zeros(6)
        now = self.time
        self._ticks += 1
        if not led:
            return loop.tick(now, None)
        mujoco.mju_mulQuat(turn := np.empty(4), hand.turn, self._grasp)
        self.cursor = pose = pose_of(self.scale * hand.position + self._offset, turn, self.cursor)
        rates = rates_of(pose, np.concatenate([self.scale * hand.velocity, hand.spin]))
        if self._begun_at is None and math.dist(pose[:3], self._first) > BEGUN:
            self._begun_at = now
            if loop.link.outward.start == math.inf:
                loop.link.outward.start = loop.link.back.start = now
        for model in loop.master.models:
            model.allow_for(latency)
        return wrench_of(pose, loop.tick(now, Movement(pose, rates), self.grip)) * self._to_hand

    def obey(self, commands: ServoCommands) -> None:
        self.grip = bool(commands.grip)
        self.paused = bool(commands.paused)

    def state(self) -> RemoteState:
        slave = self.loop.far.slave
        screen = self.screen
        tool = slave.tool[:3], quaternion(slave.tool), slave.force
        return RemoteState(self.cursor[:3], *tool, self.loop.far.progress, screen.progress)

    def report(self, out: ServoReport) -> None:
        screen = self.screen
        shown = self.shown_tool
        out.position, out.turn = self.cursor[:3], quaternion(self.cursor)
        out.tool, out.tool_turn = screen.tool[:3], quaternion(screen.tool)
        out.contact_force = screen.force
        far = out.far
        far.led_tool = np.concatenate([shown[:3], quaternion(shown)])
        far.opening, far.at_limit, far.progress = screen.opening, screen.at_limit, screen.progress
        far.engaged = self.engaged
        far.delay = self.loop.link.outward.config.delay
        far.seconds = 0.0 if self._begun_at is None else self.time - self._begun_at
        if models := self.loop.master.models:
            out.shifts[:] = models[0].shift
        if screen.arm is not None:
            far.arm[: len(screen.arm)] = screen.arm
            far.arm_count = len(screen.arm)
        if screen.bodies is not None:
            far.bodies[: len(screen.bodies)] = screen.bodies
