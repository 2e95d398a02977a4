"""A master that has a ROS 2 driver of its own. As a program, this is the servo for it."""

import os
import time
from collections.abc import Sequence
from typing import Any

from geometry_msgs.msg import PoseStamped, WrenchStamped
from rclpy.duration import Duration
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy
from std_msgs.msg import Bool, Float64MultiArray

from sim_nodes.master import loop
from sim_nodes.master.codecs import NO_FORCE, Reading
from sim_nodes.master.profile import Profile
from sim_nodes.master.safety import LOST_AFTER
from sim_nodes.ros.common import messages
from sim_nodes.ros.common.context import ros_running
from sim_nodes.ros.common.node import LATCHED

_LEAST_ZERO, _UNCONFIRMED_ZERO, _MOST_ZERO = 0.2, 1.5, 4.0  # s for which the last zero is repeated
_REMIND_EVERY = 20  # forces


class ForceTopic:
    def __init__(self, node: Any, profile: Profile) -> None:
        self._node, self._size, self._sent = node, 6 if profile.max_torque else 3, 0
        self._as_array = profile.protocol == "ros_array"
        self._out = node.create_publisher(
            Float64MultiArray if self._as_array else WrenchStamped, profile.force_topic, 1
        )
        # Without this, a dVRK takes the force in its gripper's axes.
        body, found, _ = profile.force_topic.rpartition("body/servo_cf")
        topic = f"{body}body/set_cf_orientation_absolute"
        self._absolute = node.create_publisher(Bool, topic, LATCHED) if found else None

    def send(self, force: Sequence[float]) -> None:
        if self._absolute and self._sent % _REMIND_EVERY == 0:
            self._absolute.publish(Bool(data=True))
        values, self._sent = [*map(float, force), 0.0, 0.0, 0.0], self._sent + 1
        if self._as_array:
            self._out.publish(Float64MultiArray(data=values[: self._size]))
        else:
            stamp = messages.to_stamp(time.time())
            self._out.publish(messages.wrench(stamp, "", values[:3], values[3:6]))

    def zero(self) -> None:
        """Repeat a zero, since we will not be there to resend.

        A reliable driver confirms it. A best-effort one cannot, and so gets it for longer.
        """
        drivers = self._node.get_subscriptions_info_by_topic(self._out.topic_name)
        lossy = any(d.qos_profile.reliability == ReliabilityPolicy.BEST_EFFORT for d in drivers)
        start, confirmed, least = (
            time.monotonic(),
            False,
            _UNCONFIRMED_ZERO if lossy else _LEAST_ZERO,
        )
        while time.monotonic() - start < (least if confirmed else _MOST_ZERO):
            self.send(NO_FORCE)
            time.sleep(0.01)
            confirmed = self._out.wait_for_all_acked(Duration(seconds=0.1))
        if not confirmed:
            self._node.get_logger().error(
                "the driver has not confirmed a zero force: switch it off"
            )


class RosDevice:
    errors = 0

    def __init__(self, profile: Profile, namespace: str = "/") -> None:
        self._node = Node(
            f"haptic_servo_{os.getpid()}", namespace=namespace, start_parameter_services=False
        )
        self._force = ForceTopic(self._node, profile)
        newest = QoSProfile(depth=1, reliability=ReliabilityPolicy.BEST_EFFORT)
        poses = self._node.create_subscription(
            PoseStamped, profile.pose_topic, self._on_pose, newest
        )
        self._executor = SingleThreadedExecutor()
        self._executor.add_node(self._node)
        self._reading: Reading | None = None
        self._heard_at = -1e9
        self.problem = self._silence = f"nothing is heard on {poses.topic_name}"

    def _on_pose(self, message: Any) -> None:
        position = message.pose.position
        self._reading = Reading(
            (position.x, position.y, position.z),
            turn=messages.turn(message.pose.orientation).tolist(),
        )

    def read(self, now: float) -> Reading | None:
        self._reading = None
        self._executor.spin_once(0)
        self._heard_at = now if self._reading else self._heard_at
        self.problem = self._silence if now - self._heard_at > LOST_AFTER else ""
        return self._reading

    def write(self, now: float, force: Sequence[float]) -> None:
        self._force.send(force)

    def close(self) -> None:
        self._force.zero()
        self._node.destroy_node()


if __name__ == "__main__":
    with ros_running([]):
        loop.main(lambda setup: RosDevice(setup.profile, setup.namespace))
