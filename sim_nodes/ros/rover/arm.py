"""An arm's topics."""

from geometry_msgs.msg import PoseStamped
from sensor_msgs.msg import PointCloud2
from std_msgs.msg import Float64MultiArray

from sim_nodes.core.errors import InputError
from sim_nodes.core.fields import MAP
from sim_nodes.ros.common import messages
from sim_nodes.ros.rover.host import WorldHost
from sim_nodes.ros.rover.outlet import Outlet
from sim_nodes.rover import Rover
from sim_nodes.rover.control import commands
from sim_nodes.telemetry.arm import ARM_PERIOD, arm_topics
from sim_nodes.telemetry.state import Names
from sim_nodes.teleop.slaves.depth import depth_camera, ground_cloud

_CLOUD_PERIOD = 1.0  # s


class ArmPort:
    def __init__(self, node: WorldHost, rover: Rover, names: Names) -> None:
        self._node = node
        self._rover = rover
        self._own = {"rover": names.topics.rstrip("/")}
        self._limits: dict[str, float] = {}
        rover.world.every(ARM_PERIOD, Outlet(node, arm_topics(rover, names)).publish)
        node.listen(Float64MultiArray, f"{names.topics}arm/limits", self._on_limits)
        node.listen(PoseStamped, f"{names.topics}arm/target", self._on_target)
        node.listen(PoseStamped, f"{names.topics}arm/servo", lambda m: self._on_target(m, False))
        if depth_camera(rover):
            self._cloud = node.create_publisher(PointCloud2, f"{names.topics}arm/cloud", 1)
            rover.world.every(_CLOUD_PERIOD, self._publish_cloud)

    def _on_limits(self, message: Float64MultiArray) -> None:
        if len(message.data) != 2 or not min(message.data) > 0:
            raise InputError("needs a speed and a force, both above 0")
        self._limits = dict(zip(("speed", "force_limit"), message.data, strict=True))

    def _on_target(self, message: PoseStamped, held: bool = True) -> None:
        if message.header.frame_id not in ("", MAP):
            raise InputError(f"must be in the frame {MAP}")
        pose = {
            "position": messages.xyz(message.pose.position).tolist(),
            "turn": messages.turn(message.pose.orientation).tolist(),
            "held": held,
        }
        self._node.obey(commands.Aim.parse(self._own | self._limits | pose))

    def _publish_cloud(self) -> None:
        if self._cloud.get_subscription_count():
            self._cloud.publish(
                messages.cloud(self._node.stamp(), MAP, "xyz", ground_cloud(self._rover))
            )
