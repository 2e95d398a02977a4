"""One rover's topics and services, within the node that holds its world."""

import functools
import math
from collections.abc import Callable

from diagnostic_msgs.msg import DiagnosticStatus
from geometry_msgs.msg import Twist, TwistStamped
from sensor_msgs.msg import JointState
from std_msgs.msg import String

from sim_nodes.ros.common import messages
from sim_nodes.ros.common.messages import ERROR, OK, WARN
from sim_nodes.ros.common.node import LATCHED
from sim_nodes.ros.common.stacks import with_topic_system
from sim_nodes.ros.rover.host import WorldHost
from sim_nodes.ros.rover.markers import RoverMarkers
from sim_nodes.ros.rover.outlet import Outlet
from sim_nodes.ros.rover.ros2_control import ControlLayout
from sim_nodes.rover import Rover
from sim_nodes.rover.control import commands
from sim_nodes.rover.control.arbiter import IDLE, ModeStatus
from sim_nodes.soil.cautions import speed_cautions
from sim_nodes.telemetry.sensors import sensor_topics
from sim_nodes.telemetry.state import Names, RoverState


class RoverPort:
    """`obeyed(port, message)` is called for each twist and joint command that was taken."""

    def __init__(
        self, node: WorldHost, rover: Rover, obeyed: Callable[["RoverPort", object], None]
    ) -> None:
        self.rover = rover
        self._node = node
        self._obeyed = obeyed
        self.names = names = Names.of(rover, node.params.frame_prefix)
        self._state = state = RoverState(rover, names)
        if node.params.ros2_control:
            state.description = with_topic_system(rover.mechanism, state.description)
        self._control = ControlLayout(rover.mechanism, state.description)
        given = node.params.description_topic.lstrip("/") == "robot_description"
        fixed = (t for t in self._state.fixed if not (given and "robot_description" in t.name))
        self._fixed = Outlet(node, fixed)
        joints = next(
            topic for topic in self._state.changing if topic.name.endswith("joint_states")
        )
        mirrored = joints._replace(
            name=f"{names.topics}robot_joint_states",
            make=lambda stamp: self._control.states(joints.make(stamp)),
        )
        self._changing = Outlet(node, [mirrored, *self._state.changing])
        self.sensors: list[Outlet] = []
        for sensor in rover.mechanism.sensors.values():
            self.sensors.append(outlet := Outlet(node, sensor_topics(rover, names, sensor)))
            rover.world.every(1 / sensor.rate, outlet.publish)
        if rover.mechanism.arm:
            from sim_nodes.ros.rover.arm import ArmPort

            ArmPort(node, rover, names)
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
        self.publish_mode(IDLE)
        for note in (*rover.mechanism.notes, *rover.config.cautions):
            node.get_logger().info(f"{rover.name}: {note}")

    def describe(self, with_tf: bool) -> None:
        self._fixed.publish(with_tf)

    def publish(self) -> None:
        holding = self._node.control.arbiters[self.rover.name].holds_twist
        if holding and not self._node.count_publishers(self._held.topic_name):
            self._obey(commands.Twist)
        self._state.with_map = self._node.params.publish_map_tf
        self._changing.publish(self._node.params.publish_tf)

    def _obey(self, kind: type[commands.Command], **fields: object) -> None:
        self._node.obey(kind.parse(fields | {"rover": self.names.topics.rstrip("/")}))

    def publish_mode(self, mode: ModeStatus) -> None:
        level = {"refused": ERROR, "failed": ERROR, "cancelled": WARN}.get(mode.state, OK)
        values = {"state": mode.state, "progress": mode.progress}
        self._mode_out.publish(messages.status(mode.name, level, mode.text, values))

    def _on_twist(self, message: Twist | TwistStamped, held: bool = False) -> None:
        vx, vy, wz = messages.read_twist(message)
        self._obey(commands.Twist, vx=vx, vy=vy, wz=wz, held=held)
        if vy and self.rover.mechanism.steering != "all":
            self._node.warn(
                f"{self.names.topics}cmd_vel", "linear.y is ignored: not all wheels steer"
            )
        self._obeyed(self, message)

    def _on_joints(self, group: str, message: JointState) -> None:
        fields = {key: list(getattr(message, key)) for key in ("name", "position", "velocity")}
        # A message that was copied from a state may have efforts that it does not mean, or NaN.
        if not fields["velocity"] and all(map(math.isfinite, message.effort)):
            fields["effort"] = list(message.effort)
        self._obey(commands.JointCommand, group=group, **fields)
        self._obeyed(self, message)

    def _on_control(self, message: JointState) -> None:
        self._obey(commands.Hold, **self._control.read(message))
        self._obeyed(self, message)

    def condition(self) -> tuple[bytes, str]:
        """Return what is amiss with the rover, if anything, and how badly."""
        if trouble := self.rover.trouble:
            return ERROR if trouble == "overturned" else WARN, trouble
        if self._node.control.stopped:
            return WARN, "stopped until it is released"
        if (share := self.rover.twist_scale) < 0.99:
            return WARN, f"the twist is too fast for the motors, and is scaled to {share:.0%}"
        if too_fast := speed_cautions(math.hypot(*self.rover.twist[:2])):
            return WARN, too_fast[0]
        return OK, ""
