"""One rover's topics and services, within the node that holds its world."""

import functools
import math
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from diagnostic_msgs.msg import DiagnosticStatus
from sensor_msgs.msg import JointState
from std_msgs.msg import String

from sim_nodes.ros.common import messages
from sim_nodes.ros.common.messages import ERROR, OK, WARN
from sim_nodes.ros.common.node import LATCHED
from sim_nodes.ros.rover.control import ControlLayout
from sim_nodes.ros.rover.markers import RoverMarkers
from sim_nodes.ros.rover.outlet import Outlet
from sim_nodes.rover import Rover, commands
from sim_nodes.soil.cautions import speed_cautions
from sim_nodes.telemetry.sensors import sensor_topics
from sim_nodes.telemetry.state import Names, RoverState

if TYPE_CHECKING:
    from sim_nodes.ros.rover.node import RoverNode


class RoverPort:
    """`obeyed(port, message)` hears of each twist and joint command that was taken."""

    def __init__(
        self, node: "RoverNode", rover: Rover, obeyed: Callable[["RoverPort", Any], None]
    ) -> None:
        self.rover, self._node, self._obeyed = rover, node, obeyed
        self.names = names = Names.of(rover, node.params.frame_prefix)
        self._state = RoverState(rover, names)
        given = node.params.description_topic.lstrip("/") == "robot_description"
        fixed = (t for t in self._state.fixed if not (given and "robot_description" in t.name))
        self._fixed = Outlet(node, fixed)
        joints = next(
            topic for topic in self._state.changing if topic.name.endswith("joint_states")
        )
        mirrored = joints._replace(name=f"{names.topics}robot_joint_states")
        self._changing = Outlet(node, [mirrored, *self._state.changing])
        self.sensors: list[Outlet] = []
        for sensor in rover.mechanism.sensors.values():
            self.sensors.append(outlet := Outlet(node, sensor_topics(rover, names, sensor)))
            rover.world.every(1 / sensor.rate, outlet.publish)
        if rover.mechanism.arm:
            from sim_nodes.ros.rover.arm import ArmPort

            ArmPort(node, rover, names)
        self._control = ControlLayout(rover.mechanism)
        self.markers = RoverMarkers(node, rover, names)
        prefix = names.topics
        self._mode_out = node.create_publisher(
            DiagnosticStatus, f"{prefix}rover/mode/status", LATCHED
        )
        node.listen(
            messages.twist_type(node.params.stamped_cmd_vel), f"{prefix}cmd_vel", self._on_twist
        )
        held = functools.partial(self._on_twist, held=True)
        self._held = node.listen(
            messages.twist_type(node.params.stamped_cmd_vel), f"{prefix}cmd_vel_held", held
        )
        for group in rover.mechanism.groups:
            node.listen(
                JointState, f"{prefix}rover/cmd/{group}", functools.partial(self._on_joints, group)
            )
        node.listen(JointState, f"{prefix}robot_joint_commands", self._on_control)
        node.listen(
            String, f"{prefix}rover/mode/command", lambda m: self._obey(commands.Mode, step=m.data)
        )
        node.offer(f"{prefix}rover/stop", lambda: self._obey(commands.Stop))
        self.tell_mode("", "idle", "idle", 0.0)
        for note in (*rover.mechanism.notes, *rover.config.cautions):
            node.get_logger().info(f"{rover.name}: {note}")

    def describe(self, with_tf: bool) -> None:
        self._fixed.publish(with_tf)

    def publish(self) -> None:
        holding = self._node.dispatcher.commanders[self.rover.name].holds_twist
        if holding and not self._node.count_publishers(self._held.topic_name):
            self._obey(commands.Twist)
        self._state.with_map = self._node.params.publish_map_tf
        self._changing.publish(self._node.params.publish_tf)

    def _obey(self, kind: type[commands.Command], **fields: Any) -> None:
        self._node.obey(kind.parse(fields | {"rover": self.names.topics.rstrip("/")}))

    def tell_mode(self, name: str, state: str, text: str, progress: float) -> None:
        level = {"refused": ERROR, "failed": ERROR, "cancelled": WARN}.get(state, OK)
        self._mode_out.publish(
            messages.status(name, level, text, {"state": state, "progress": progress})
        )

    def _on_twist(self, message: Any, held: bool = False) -> None:
        vx, vy, wz = messages.read_twist(message)
        self._obey(commands.Twist, vx=vx, vy=vy, wz=wz, held=held)
        if vy and self.rover.mechanism.steering != "all":
            self._node.warn(
                f"{self.names.topics}cmd_vel", "linear.y is ignored: not all wheels steer"
            )
        self._obeyed(self, message)

    def _on_joints(self, group: str, message: Any) -> None:
        fields = {key: list(getattr(message, key)) for key in ("name", "position", "velocity")}
        self._obey(commands.Joints, group=group, **fields)
        self._obeyed(self, message)

    def _on_control(self, message: Any) -> None:
        self._obey(commands.Hold, **self._control.read(message))
        self._obeyed(self, message)

    def condition(self) -> tuple[bytes, str]:
        """Return what is amiss with the rover, if anything, and how badly."""
        if trouble := self.rover.trouble:
            return ERROR if trouble == "overturned" else WARN, trouble
        if (share := self.rover.twist_scale) < 0.99:
            return WARN, f"the twist is too fast for the motors, and is scaled to {share:.0%}"
        if too_fast := speed_cautions(math.hypot(*self.rover.twist[:2])):
            return WARN, too_fast[0]
        return OK, ""
