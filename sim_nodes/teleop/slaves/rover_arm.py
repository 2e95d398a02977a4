"""A rover's arm as the slave. It works in the soil with its own tool, or carries a task's."""

import math
from abc import abstractmethod

import numpy as np
from transforms3d.quaternions import rotate_vector

from sim_nodes.core.jit import Array
from sim_nodes.haptics.contact.state import TICK
from sim_nodes.rover import Rover
from sim_nodes.teleop.poses import at_most, efforts_of, pose_of, quaternion, wrench_of
from sim_nodes.teleop.slaves.base import Slave, Telemetry
from sim_nodes.teleop.slaves.workcell import Workcell

_COMMAND_TICKS = 10
_TURN_RATE = 0.5  # rad/s
_LEAD = (0.03, 0.2)  # m and rad by which the wrist's target may be ahead of the arm
_TOUCHING = 1.0  # N
_FLANGE_SPEED = 0.25  # m/s, which leaves room for turning about the tool


class ServoedArm(Slave):
    """An arm that has its own servo for a pose and a force, as `Rover.reach` is.

    It is sent after the free mass, and gives way at the controller's force. So it stays stable on
    a rock, although it lags the mass by some 50 ms.

    Args:
        start: The tool's pose.
        speed: The fastest that it follows, m/s.
    """

    servo_stiffness = 20_000.0

    def __init__(self, start: Array, speed: float) -> None:
        super().__init__(start)
        self.speed = speed
        self._ticks = 0
        self._reached = self.pose.copy()

    @abstractmethod
    def _command(self, force_limit: float) -> None:
        """Send the arm after `pose`."""

    def step(self, efforts: Array | None, grip: bool) -> None:
        self._ticks += 1
        if efforts is None:
            self.pose[:] = self._reached
            self.rates[:] = 0.0
            return
        self.rates[:] = at_most(
            self.rates + (efforts + self.sensed) * self._gives, self.speed, _TURN_RATE
        )
        self.pose[:] = self._reached + at_most(
            self.pose + self.rates * TICK - self._reached, *_LEAD
        )
        if self._ticks % _COMMAND_TICKS == 1:
            self._command(max(math.hypot(*efforts[:3]), _TOUCHING))


class RoverArmSlave(ServoedArm):
    """The arm of a rover in this process, whose world it steps.

    Args:
        rover: With an arm.
        speed: The fastest that the tool follows, m/s.
        cell: A task's tool and solids. The tool's top is then fixed to the tip of the rover's own.
        origin: Of the task's frame, in the map, m.
    """

    def __init__(
        self, rover: Rover, speed: float, cell: Workcell | None = None, origin: Array | None = None
    ) -> None:
        self.rover = rover
        self.cell = cell
        self.joints = tuple(rover.mechanism.groups["arm"])
        links = {frame.joint: link for link, frame in rover.mechanism.frames.items()}
        self._links = [rover.mechanism.base, *(links[joint] for joint in self.joints)]
        self._origin = np.zeros(3) if origin is None else origin
        self._top = np.array([0.0, 0.0, cell.height if cell else 0.0])
        self._stride = max(round(rover.world.step / TICK), 1)
        super().__init__(self._wrist(np.zeros(6))[0], speed)
        self._before = self._reached
        if cell:
            self.servo_stiffness = Slave.servo_stiffness

    def _wrist(self, near: Array) -> tuple[Array, Array]:
        """Return the pose that the arm has given the tool, and the wrench on the rover's own."""
        tool = self.rover.tool
        place = tool.position - self._origin - rotate_vector(self._top, tool.turn)
        wrench = np.concatenate([tool.force, rotate_vector(tool.wrench[3:], tool.turn)])
        return pose_of(place, tool.turn, near), wrench

    def _command(self, force_limit: float) -> None:
        turn = quaternion(self.pose)
        tip = self.pose[:3] + self._origin + rotate_vector(self._top, turn)
        speed = max(self.speed, _FLANGE_SPEED) if self.cell else self.speed
        touching = math.hypot(*self.force) > _TOUCHING / 2
        self.rover.reach(tip, turn, speed, force_limit if touching else math.inf)

    def step(self, efforts: Array | None, grip: bool) -> None:
        super().step(efforts, grip)
        rover = self.rover
        if efforts is None and self._ticks % _COMMAND_TICKS == 1:
            rover.stop()
        if self._ticks % self._stride == 0:
            if self.cell:
                wrench = wrench_of(self._reached, self.sensed)
                lever = rotate_vector(self._top, quaternion(self._reached))
                wrench[3:] -= np.cross(lever, wrench[:3])
                rover.load_tool(wrench)
            rover.advance(self._stride * TICK)
            self._before = self._reached
            self._reached, wrench = self._wrist(self._reached)
            self.at_limit = self.joints.index(name) if (name := rover.arm_limit) else -1
            if not self.cell:
                self.tool[:] = self._reached
                self.sensed[:] = efforts_of(self._reached, wrench)
        if self.cell:  # one of the rover's steps behind it, so that the wrist moves smoothly
            rates = (self._reached - self._before) / (self._stride * TICK)
            pose = self._before + rates * (self._ticks % self._stride + 1) * TICK
            self.sensed[:] = self.cell.step(pose, rates, grip)
            self.tool[:] = self.cell.tool
        self.force[:] = self.sensed[:3]

    def telemetry(self) -> Telemetry:
        if not self.cell:
            return Telemetry(self.tool, self.force, at_limit=self.at_limit)
        joints = self.rover.anchors(self._links)
        telemetry = Telemetry(self.tool, self.force, joints - self._origin, at_limit=self.at_limit)
        return self.cell.add_to(telemetry)
