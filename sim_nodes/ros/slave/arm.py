"""The rover's arm as the slave."""

import math
import time
from collections.abc import Callable
from functools import partial

import numpy as np
from geometry_msgs.msg import PoseStamped, WrenchStamped
from nav_msgs.msg import Odometry
from sensor_msgs.msg import PointCloud2
from std_msgs.msg import Float64MultiArray, String
from transforms3d.quaternions import rotate_vector

from sim_nodes.core.fields import MAP
from sim_nodes.core.jit import Array
from sim_nodes.core.vec import IDENTITY
from sim_nodes.ros.common import messages
from sim_nodes.ros.common.messages import OK, WARN
from sim_nodes.ros.common.node import LATCHED, SimNode
from sim_nodes.ros.common.parameters import SlaveParameters
from sim_nodes.ros.common.rover_messages import read_pose
from sim_nodes.rover.readings import Pose
from sim_nodes.teleop.arm.station import ArmLink, ArmStation, ArmTarget
from sim_nodes.teleop.link import USUAL_SIZE, DelayedLink

HAND_VALUES = ("hand_x", "hand_y", "hand_z", "hand_pitch")
"""On /diagnostics: the master's pose that matches the arm's, m and rad."""
_MOVED = 0.1  # m or rad by which the rover moves before the master's centre is placed anew
_STILL = 0.005  # m/s
# Of the master: how near the arm it takes hold, m, and how fast it can be trusted to move, m/s.
_NEAR = 0.02
_HAND_SPEED = 0.5
_SILENCE = 0.5  # s


class ArmSlave:
    """The master's centre is where the tool was when the rover came to rest."""

    def __init__(self, node: SimNode[SlaveParameters]) -> None:
        self._node = node
        params = node.params
        self._settings = params.part(ArmLink)
        self.link: DelayedLink[ArmTarget, Callable[[], None]] = DelayedLink(params, node.seconds())
        self._station: ArmStation | None = None
        self._base: Pose | None = None  # when the station was made
        self._tip: Array | None = None  # as last heard of
        self._sensed, self._force, self._felt = np.zeros((3, 3))
        self._cursor = np.zeros(3)  # the master's tool
        self._cursor_at = -math.inf
        self._arrivals = (-math.inf, -math.inf)  # of its last two messages, in real time
        self._engaged = False
        self._must_rest = False  # before it takes hold again
        self._turn = np.array(IDENTITY)  # of the arm's tool, as last heard of
        self.stopped = False
        self._out = node.advertise(
            {
                "arm/servo": PoseStamped,
                "arm/limits": Float64MultiArray,
                "haptic/external_force": WrenchStamped,
            }
        )
        self._out |= node.advertise({"haptic/ground": String}, qos=LATCHED)
        node.listen(WrenchStamped, "haptic/force", self._on_felt, 1)
        node.listen(Odometry, "haptic/tool", self._on_tool, 1)
        node.listen(WrenchStamped, "arm/wrench", self._on_wrench)
        node.listen(PoseStamped, "arm/pose", self._on_pose)
        node.listen(
            PointCloud2, "arm/cloud", lambda m: self._later(self._see, messages.read_cloud(m)), 1
        )
        node.listen(Odometry, "rover/ground_truth", lambda m: self._later(self._on_base, m), 1)
        node.listen(String, "haptic/mode", self._on_mode, LATCHED)
        node.every(0.02, self._tick)
        node.every(0.5, self._tell)

    def _later(self, action: Callable[..., None], *arguments: object) -> None:
        size = max(USUAL_SIZE, sum(getattr(each, "nbytes", 0) for each in arguments))
        self.link.back.send(self._node.seconds(), partial(action, *arguments), size)

    def _on_felt(self, message: WrenchStamped) -> None:
        self._felt = messages.xyz(message.wrench.force)

    def _on_wrench(self, message: WrenchStamped) -> None:
        self._sensed = messages.xyz(message.wrench.force)

    def _on_pose(self, message: PoseStamped) -> None:
        turn = messages.turn(message.pose.orientation)
        force = rotate_vector(self._sensed, turn)
        self._later(self._feel, messages.xyz(message.pose.position), turn, force)

    def _feel(self, tip: Array, turn: Array, force: Array) -> None:
        self._tip = tip
        self._turn = turn
        self._force = force
        if self._station:
            self._station.feel(tip, force)
        if self._settings.feedback == "direct" and self._engaged and self._base:
            turned = complex(*force[:2]) * np.exp(-1j * self._base.yaw)
            felt = np.array([turned.real, turned.imag, force[2]]) / self._settings.force_scale
            self._out["haptic/external_force"].publish(
                messages.wrench(self._node.stamp(), "slave", felt)
            )

    def _see(self, points: Array) -> None:
        if self._station:
            self._station.see(points[np.isfinite(points).all(axis=1)])

    def _on_base(self, message: Odometry) -> None:
        pose = read_pose(message.pose.pose)
        base = self._base
        if (
            base
            and max(
                math.dist(pose[:2], base[:2]), abs(math.remainder(pose.yaw - base.yaw, math.tau))
            )
            > _MOVED
        ):
            self._station = self._base = None
        twist = messages.read_twist(message.twist.twist)
        if not self._station and self._tip is not None and math.hypot(*twist) < _STILL:
            self._station = ArmStation(self._settings, self._tip, pose.yaw)
            self._base = pose
            self._engaged = False

    def _on_mode(self, _: String) -> None:
        if self._station:  # the bridge keeps the model only while it is in arm mode
            self._station.changed = True

    def halt(self) -> None:
        self.link.outward.clear()
        self._engaged = False
        self._must_rest = True

    def _on_tool(self, message: Odometry) -> None:
        """Orders begin when the master's tool is near the arm's, and end if it jumps."""
        now = self._node.seconds()
        position = messages.xyz(message.pose.pose.position)
        if not self._station or self._tip is None or message.header.frame_id != MAP:
            self._engaged = False
            return
        if self._has_jumped(position):
            self._engaged = False
        near = math.dist(position, self._tip) < _NEAR * self._settings.scale
        speed = math.hypot(*messages.xyz(message.twist.twist.linear)) / self._settings.scale
        if near and not self.stopped and (speed < _STILL or not self._must_rest):
            self._engaged = True
            self._must_rest = False
        if self._engaged and now > self._cursor_at:
            turn = messages.turn(message.pose.pose.orientation)
            self.link.outward.send(now, self._station.order(position, turn, self._felt))
        self._cursor = position
        self._cursor_at = now

    def _has_jumped(self, position: Array) -> bool:
        """A hand moves in real time, and the last message may have come late."""
        now = time.monotonic()
        gap = now - self._arrivals[0]
        self._arrivals = (self._arrivals[1], now)
        stride = _NEAR + (_HAND_SPEED * gap if gap < _SILENCE else 0)
        return math.dist(position, self._cursor) > stride * self._settings.scale

    def _tick(self) -> None:
        now = self._node.seconds()
        for action in self.link.back.receive(now):
            action()
        for order in self.link.outward.receive(now)[-1:]:
            self._out["arm/limits"].publish(
                Float64MultiArray(data=[float(value) for value in order[2:]])
            )
            self._out["arm/servo"].publish(messages.pose(self._node.stamp(), MAP, *order[:2]))

    def _tell(self) -> None:
        if self._station and self._station.changed:
            scene = self._station.scene().model_dump_json(exclude_defaults=True)
            self._out["haptic/ground"].publish(String(data=scene))
        text = "waiting for a rover at rest, with an arm"
        following = self._engaged and self._node.seconds() - self._cursor_at < _SILENCE
        if self._station and self._tip is not None:
            text = "waiting for a sound master in arm mode"
            if self._node.seconds() - self._cursor_at < _SILENCE:
                text = f"bring the tool to the arm, {math.dist(self._cursor, self._tip):.2f} m away"
        force = math.hypot(*self._force)
        delay = self._node.params.delay
        if following:
            text = f"following {delay:g} s late, with {force:.0f} N on the tool"
        if self.stopped:
            text = "stopped until it is released"
        values = {"force": force, **self.link.figures()}
        if self._station and self._tip is not None:
            place, pitch = self._station.hand_at(self._tip, self._turn)
            values |= dict(zip(HAND_VALUES, (*place, pitch), strict=True))
        self._node.diagnose(OK if following else WARN, text, values)
