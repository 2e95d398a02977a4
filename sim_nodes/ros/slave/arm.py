"""The rover's arm as the slave."""

import math
import time

import numpy as np
from geometry_msgs.msg import PoseStamped, WrenchStamped
from nav_msgs.msg import Odometry
from sensor_msgs.msg import PointCloud2
from std_msgs.msg import Float64MultiArray, String
from transforms3d.quaternions import rotate_vector

from sim_nodes.core.fields import MAP
from sim_nodes.ros.common import messages
from sim_nodes.ros.common.messages import OK, WARN
from sim_nodes.ros.common.node import LATCHED, SimNode
from sim_nodes.ros.common.parameters import SlaveParameters
from sim_nodes.ros.common.rover_messages import read_pose
from sim_nodes.teleop.arm.scheme import SILENCE, ArmScheme
from sim_nodes.teleop.arm.station import ArmLink

HAND_VALUES = ("hand_x", "hand_y", "hand_z", "hand_pitch")
"""On /diagnostics: the master's pose that matches the arm's, m and rad."""


class ArmSlave:
    """Passes messages to and from the scheme."""

    def __init__(self, node: SimNode[SlaveParameters]) -> None:
        self._node = node
        self.scheme = ArmScheme(node.params, node.params.part(ArmLink), node.seconds())
        self._sensed = np.zeros(3)
        self._felt = np.zeros(3)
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
        node.listen(PointCloud2, "arm/cloud", self._on_cloud, 1)
        node.listen(Odometry, "rover/ground_truth", self._on_base, 1)
        node.listen(String, "haptic/mode", self._on_mode, LATCHED)
        node.every(0.02, self._tick)
        node.every(0.5, self._tell)

    def _on_felt(self, message: WrenchStamped) -> None:
        self._felt = messages.xyz(message.wrench.force)

    def _on_wrench(self, message: WrenchStamped) -> None:
        self._sensed = messages.xyz(message.wrench.force)

    def _on_pose(self, message: PoseStamped) -> None:
        turn = messages.turn(message.pose.orientation)
        tip = messages.xyz(message.pose.position)
        self.scheme.report_tool(self._node.seconds(), tip, turn, rotate_vector(self._sensed, turn))

    def _on_cloud(self, message: PointCloud2) -> None:
        self.scheme.report_cloud(self._node.seconds(), messages.read_cloud(message))

    def _on_base(self, message: Odometry) -> None:
        speed = math.hypot(*messages.read_twist(message.twist.twist))
        self.scheme.report_base(self._node.seconds(), read_pose(message.pose.pose), speed)

    def _on_mode(self, _: String) -> None:
        if self.scheme.station:  # the bridge keeps the model only while it is in arm mode
            self.scheme.station.changed = True

    def _on_tool(self, message: Odometry) -> None:
        if message.header.frame_id != MAP:
            self.scheme.engaged = False
            return
        tool = message.pose.pose
        pose = messages.xyz(tool.position), messages.turn(tool.orientation)
        speed = math.hypot(*messages.xyz(message.twist.twist.linear))
        self.scheme.lead(self._node.seconds(), time.monotonic(), pose, speed, self._felt)

    def _tick(self) -> None:
        now = self._node.seconds()
        stamp = self._node.stamp()
        scheme = self.scheme
        if scheme.deliver_reports(now) and (felt := scheme.direct_force()) is not None:
            self._out["haptic/external_force"].publish(messages.wrench(stamp, "slave", felt))
        for order in scheme.link.outward.receive(now)[-1:]:
            limits = [float(order.speed), float(order.force_limit)]
            self._out["arm/limits"].publish(Float64MultiArray(data=limits))
            self._out["arm/servo"].publish(messages.pose(stamp, MAP, order.position, order.turn))

    def _tell(self) -> None:
        scheme = self.scheme
        station = scheme.station
        if station and station.changed:
            scene = station.scene().model_dump_json(exclude_defaults=True)
            self._out["haptic/ground"].publish(String(data=scene))
        heard = self._node.seconds() - scheme.cursor_at < SILENCE
        force = math.hypot(*scheme.force)
        values = {"force": force, **scheme.link.figures()}
        text = "waiting for a rover at rest, with an arm"
        if station and scheme.tip is not None:
            place, pitch = station.hand_at(scheme.tip, scheme.orientation)
            values |= dict(zip(HAND_VALUES, (*place, pitch), strict=True))
            text = "waiting for a sound master in arm mode"
            if heard:
                apart = math.dist(scheme.cursor, scheme.tip)
                text = f"bring the tool to the arm, {apart:.2f} m away"
        following = scheme.engaged and heard
        if following:
            text = f"following {self._node.params.delay:g} s late, with {force:.0f} N on the tool"
        if scheme.stopped:
            text = "stopped until it is released"
        self._node.diagnose(OK if following else WARN, text, values)
