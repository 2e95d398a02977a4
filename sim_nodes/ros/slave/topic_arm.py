"""An arm that is reached through the rover's topics."""

import math

import numpy as np
from geometry_msgs.msg import PoseStamped, WrenchStamped
from nav_msgs.msg import Odometry
from sensor_msgs.msg import PointCloud2
from std_msgs.msg import Float64MultiArray
from transforms3d.quaternions import rotate_vector

from sim_nodes.core.fields import MAP
from sim_nodes.core.jit import Array
from sim_nodes.ros.common import messages
from sim_nodes.ros.common.node import AnyNode
from sim_nodes.ros.common.rover_messages import read_pose
from sim_nodes.teleop.poses import pose_of, quaternion
from sim_nodes.teleop.slaves.base import Telemetry
from sim_nodes.teleop.slaves.rover_arm import ServoedArm


class TopicArm(ServoedArm):
    """Its force is heard too late to catch an impact, so the arm is always given a limit.

    Args:
        node: That carries the topics.
        speed: The fastest that it follows, m/s.
        least_limit: With which it may always press, N.
    """

    def __init__(self, node: AnyNode, speed: float, least_limit: float) -> None:
        super().__init__(np.zeros(6), speed)
        self._node = node
        self._least_limit = least_limit
        self._limit: float | None = None  # of a command that has not been sent
        self._in_tool_axes = np.zeros(3)
        self._posed = False
        self._base: tuple[float, ...] | None = None
        self._cloud: Array | None = None
        self._out = node.advertise({"arm/servo": PoseStamped, "arm/limits": Float64MultiArray})
        node.listen(WrenchStamped, "arm/wrench", self._on_wrench)
        node.listen(PoseStamped, "arm/pose", self._on_pose)
        node.listen(PointCloud2, "arm/cloud", self._on_cloud, 1)
        node.listen(Odometry, "rover/ground_truth", self._on_base, 1)

    def _on_wrench(self, message: WrenchStamped) -> None:
        self._in_tool_axes = messages.xyz(message.wrench.force)

    def _on_pose(self, message: PoseStamped) -> None:
        turn = messages.turn(message.pose.orientation)
        self.tool[:] = self._reached = pose_of(
            messages.xyz(message.pose.position), turn, self._reached
        )
        self.force[:] = self.sensed[:3] = rotate_vector(self._in_tool_axes, turn)
        self._posed = True

    def _on_cloud(self, message: PointCloud2) -> None:
        self._cloud = messages.read_cloud(message)

    def _on_base(self, message: Odometry) -> None:
        pose = read_pose(message.pose.pose)
        self._base = pose.x, pose.y, pose.yaw, math.hypot(*messages.read_twist(message.twist.twist))

    def _command(self, force_limit: float) -> None:
        self._limit = max(force_limit, self._least_limit)

    def send(self, led: bool) -> None:
        """Publish the newest command. Unless it is `led`, the arm's own time-out is to stop it."""
        if led and self._limit:
            self._out["arm/limits"].publish(Float64MultiArray(data=[self.speed, self._limit]))
            pose = self.pose[:3], quaternion(self.pose)
            self._out["arm/servo"].publish(messages.pose(self._node.stamp(), MAP, *pose))
        self._limit = None

    def telemetry(self) -> Telemetry:
        cloud, self._cloud = self._cloud, None
        return Telemetry(
            self.tool, self.force, cloud=cloud, base=self._base if self._posed else None
        )
