"""One rover's topics and services, within the node that holds its world."""

import functools
from collections.abc import Callable
from typing import Any

from diagnostic_msgs.msg import DiagnosticStatus
from sensor_msgs.msg import JointState
from std_msgs.msg import String

from sim_nodes.ros.common import messages
from sim_nodes.ros.common.messages import ERROR, OK, WARN
from sim_nodes.ros.common.node import LATCHED, SimNode
from sim_nodes.ros.common.parameters import RoverParameters
from sim_nodes.ros.rover.markers import RoverMarkers
from sim_nodes.ros.rover.state import Names, RoverState
from sim_nodes.rover import Rover
from sim_nodes.rover.commander import Commander


class RoverPort:
    """`obeyed(port, message)` hears of each twist and joint command that was taken."""

    def __init__(
        self,
        node: SimNode[RoverParameters],
        rover: Rover,
        names: Names,
        obeyed: Callable[["RoverPort", Any], None],
    ) -> None:
        self.rover, self.names, self._node, self._obeyed = rover, names, node, obeyed
        self.commander = Commander(rover, self._tell_mode)
        self.state = RoverState(node, rover, names)
        self.markers = RoverMarkers(node, rover, names)
        prefix = names.topics
        self._mode_out = node.create_publisher(
            DiagnosticStatus, f"{prefix}rover/mode/status", LATCHED
        )
        node.listen(
            messages.twist_type(node.params.stamped_cmd_vel), f"{prefix}cmd_vel", self._on_twist
        )
        for group in rover.mechanism.groups:
            node.listen(
                JointState, f"{prefix}rover/cmd/{group}", functools.partial(self._on_joints, group)
            )
        node.listen(
            String, f"{prefix}rover/mode/command", lambda m: self.commander.start_mode(m.data)
        )
        node.offer(f"{prefix}rover/stop", self.commander.stop)
        self._tell_mode("", "idle", "idle", 0.0)
        for note in (*rover.mechanism.notes, *rover.config.cautions):
            node.get_logger().info(f"{rover.name}: {note}")

    def _tell_mode(self, name: str, state: str, text: str, progress: float) -> None:
        level = {"refused": ERROR, "failed": ERROR, "cancelled": WARN}.get(state, OK)
        self._mode_out.publish(
            messages.status(name, level, text, {"state": state, "progress": progress})
        )

    def _on_twist(self, message: Any) -> None:
        vx, vy, wz = messages.read_twist(message)
        self.commander.twist(vx, vy, wz)
        if vy and self.rover.mechanism.steering != "all":
            self._node.warn(
                f"{self.names.topics}cmd_vel", "linear.y is ignored: not all wheels steer"
            )
        self._obeyed(self, message)

    def _on_joints(self, group: str, message: Any) -> None:
        self.commander.joints(group, message)
        self._obeyed(self, message)

    def condition(self) -> tuple[bytes, str]:
        """Return what is amiss with the rover, if anything, and how badly."""
        if trouble := self.rover.trouble:
            return ERROR if trouble == "overturned" else WARN, trouble
        if (share := self.rover.twist_scale) < 0.99:
            return WARN, f"the twist is too fast for the motors, and is scaled to {share:.0%}"
        return OK, ""
