"""A point that presses a level wall, as the slave."""

from geometry_msgs.msg import PoseStamped, WrenchStamped
from nav_msgs.msg import Odometry
from std_msgs.msg import Float64MultiArray

from sim_nodes.haptics.rendering.slave import WALL_VALUES, Slave, SlaveConfig, Wall
from sim_nodes.ros.common import messages
from sim_nodes.ros.common.node import SimNode
from sim_nodes.ros.common.parameters import SlaveParameters
from sim_nodes.ros.haptic_bridge.markers import FRAME
from sim_nodes.teleop.wall import WallScheme


class WallSlave:
    def __init__(self, node: SimNode[SlaveParameters]) -> None:
        self._node = node
        p = node.params
        wall = Wall(
            height=p.wall_height,
            mass=p.wall_mass,
            damping=p.wall_damping,
            stiffness=p.wall_stiffness,
        )
        start = (0.0, 0.0, max(p.wall_height, 0.0))
        slave = Slave(p.part(SlaveConfig), wall, Wall(height=p.model_height), start, p.seed)
        self.scheme = WallScheme(p, slave, p.feedback == "virtual", node.seconds())
        self._felt = 0.0
        self._heard = 0.0
        self._pose = self._node.create_publisher(PoseStamped, "slave/pose", 10)
        self._force = self._node.create_publisher(WrenchStamped, "slave/force", 10)
        self._estimate = self._node.create_publisher(Float64MultiArray, "haptic/wall", 10)
        self._feedback = self._node.create_publisher(WrenchStamped, "haptic/external_force", 10)
        self._node.listen(WrenchStamped, "haptic/contact_force", self._on_force)
        self._node.listen(Odometry, "haptic/tool", self._on_tool)
        self._node.every(0.01, self._tick)
        self._node.every(0.5, self._diagnose)

    def _on_force(self, message: WrenchStamped) -> None:
        self._felt = float(message.wrench.force.z)

    def _on_tool(self, message: Odometry) -> None:
        if self._node.seconds() == self._heard:  # the clock stands still
            return
        self._heard = self._node.seconds()
        motion = messages.xyz(message.pose.pose.position), messages.xyz(message.twist.twist.linear)
        self.scheme.order(self._heard, *motion, self._felt)

    def _diagnose(self) -> None:
        scheme = self.scheme
        force = scheme.slave.force
        wall = scheme.estimate
        delay = self._node.params.delay
        values: dict[str, object] = {**scheme.link.figures()}
        text = f"follows {delay:g} s late, and has not met the wall"
        if scheme.slave.estimator.has_met_wall:
            values |= zip(WALL_VALUES, wall.row(), strict=True)
            text = (
                f"follows {delay:g} s late, pressing with {force:.1f} N; takes the wall to be at "
                f"{1e3 * wall.height:.1f} mm, and {wall.stiffness:.0f} N/m"
            )
        if scheme.stopped:
            text = f"stopped until it is released, with {force:.1f} N on the wall"
        self._node.diagnose(messages.WARN if scheme.stopped else messages.OK, text, values)

    def _tick(self) -> None:
        now = self._node.seconds()
        stamp = self._node.stamp()
        slave = self.scheme.slave
        params = self._node.params
        if not self.scheme.advance_to(now):  # paused: a force sent now would be stale
            return
        self._pose.publish(messages.pose(stamp, FRAME, slave.position))
        self._force.publish(messages.wrench(stamp, FRAME, (0, 0, slave.force)))
        if not (report := self.scheme.newest_report(now)):
            return
        if params.feedback == "direct":
            self._feedback.publish(messages.wrench(stamp, "slave", (0, 0, report.force)))
        elif params.feedback == "virtual" and params.estimate:
            height, *material = report.wall.row()
            estimate = [height - params.model_height, *material]
            self._estimate.publish(Float64MultiArray(data=estimate))
