"""A master that has a ROS 2 driver of its own."""

import contextlib
import os
import time
from collections.abc import Callable, Sequence

import rclpy
from builtin_interfaces.msg import Time
from geometry_msgs.msg import PoseStamped, WrenchStamped
from rclpy.duration import Duration
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import Joy
from std_msgs.msg import Bool, Float64MultiArray

from sim_nodes.master.device import NO_FORCE, Device, Reading
from sim_nodes.master.profile import Profile
from sim_nodes.master.safety import LOST_AFTER
from sim_nodes.ros.common import messages
from sim_nodes.ros.common.context import ros_running
from sim_nodes.ros.common.node import LATCHED

_LEAST_ZERO = 0.2  # s for which the last zero is repeated
_UNCONFIRMED_ZERO = 1.5  # the same for a best-effort driver
_MOST_ZERO = 4.0  # and for one that does not confirm it
_REMIND_EVERY = 20  # forces


class ForceTopic:
    def __init__(self, node: Node, profile: Profile) -> None:
        self._node = node
        self._size = 6 if profile.max_torque else 3
        self._sent = 0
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
        values = [*map(float, force), 0.0, 0.0, 0.0]
        self._sent = self._sent + 1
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
        start = time.monotonic()
        confirmed = False
        least = _UNCONFIRMED_ZERO if lossy else _LEAST_ZERO
        while time.monotonic() - start < (least if confirmed else _MOST_ZERO):
            self.send(NO_FORCE)
            time.sleep(0.01)
            confirmed = self._out.wait_for_all_acked(Duration(seconds=0.1))
        if not confirmed:
            self._node.get_logger().error(
                "the driver has not confirmed a zero force: switch it off"
            )


def _quiet_node(name: str, namespace: str) -> Node:
    return Node(
        f"{name}_{os.getpid()}",
        namespace=namespace or "/",
        start_parameter_services=False,
        use_global_arguments=False,
    )


class RosDevice(Device):
    """Its `port` is the namespace of the driver's topics."""

    def __init__(self, port: str, profile: Profile) -> None:
        super().__init__(port, profile)
        self._ros = contextlib.ExitStack()
        if not rclpy.ok():
            self._ros.enter_context(ros_running([]))
        self._node = _quiet_node("haptic_servo", port)
        self._force = ForceTopic(self._node, profile)
        newest = QoSProfile(depth=1, reliability=ReliabilityPolicy.BEST_EFFORT)
        poses = self._node.create_subscription(
            PoseStamped, profile.pose_topic, self._on_pose, newest
        )
        if profile.button_topic:
            kind = Bool if profile.protocol == "ros_array" else Joy
            self._node.create_subscription(kind, profile.button_topic, self._on_button, 1)
        self._pressed = False
        self._stamp: Time | None = None  # of the last pose that had one
        self._follows_crtk = profile.pose_topic.endswith("measured_cp")
        self._executor = SingleThreadedExecutor()
        self._executor.add_node(self._node)
        self._reading: Reading | None = None
        self._heard_at = -1e9
        self.problem = self._silence = f"no valid pose has arrived on {poses.topic_name}"

    def _on_button(self, message: Bool | Joy) -> None:
        self._pressed = message.data if isinstance(message, Bool) else any(message.buttons[:1])

    def _is_valid(self, stamp: Time) -> bool:
        """CRTK marks an invalid pose by a zero stamp. Another driver may never stamp any."""
        if not (stamp.sec or stamp.nanosec):
            return not (self._follows_crtk or self._stamp)
        repeated = stamp == self._stamp
        self._stamp = stamp
        return not repeated

    def _on_pose(self, message: PoseStamped) -> None:
        if not self._is_valid(message.header.stamp):
            return
        position = message.pose.position
        self._reading = Reading(
            (position.x, position.y, position.z),
            self._pressed,
            turn=messages.turn(message.pose.orientation).tolist(),
        )

    def read(self, now: float) -> Reading | None:
        self._reading = None
        self._executor.spin_once(0)
        if self.profile.button_topic and not self._reading:  # that turn may have gone to the button
            self._executor.spin_once(0)
        self._heard_at = now if self._reading else self._heard_at
        lost = now - self._heard_at > LOST_AFTER
        self.problem = self._silence if lost else ""
        self._pressed = self._pressed and not lost  # its release may never be heard
        return self._reading

    def write(self, now: float, force: Sequence[float]) -> None:
        self._force.send(force)

    def close(self) -> None:
        self._force.zero()
        self._node.destroy_node()
        self._ros.close()

    @classmethod
    def prepare_zero(cls, port: str, profile: Profile) -> Callable[[], None]:
        """The publisher is made now, so that the driver has found it by the time it is needed."""
        return ForceTopic(_quiet_node("haptic_zero", port), profile).zero
