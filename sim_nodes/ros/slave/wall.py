"""A point that presses a level wall, as the slave."""

from geometry_msgs.msg import PoseStamped, WrenchStamped
from nav_msgs.msg import Odometry
from std_msgs.msg import Float64MultiArray

from sim_nodes.haptics.contact.state import TICK
from sim_nodes.haptics.rendering.slave import WALL_VALUES, Slave, SlaveConfig, Target, Wall
from sim_nodes.ros.common import messages
from sim_nodes.ros.common.node import SimNode
from sim_nodes.ros.common.parameters import SlaveParameters
from sim_nodes.ros.haptic_bridge.markers import FRAME
from sim_nodes.teleop.link import DelayedLink

_LONGEST_CATCH_UP = 0.2  # s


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
        self._slave = Slave(p.part(SlaveConfig), wall, Wall(height=p.model_height), start, p.seed)
        self.link: DelayedLink[Target, tuple[float, Wall]] = DelayedLink(p, node.seconds())
        self.stopped = False
        self._led = False  # since the last halt
        self._now = self._node.seconds()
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
        self._felt = max(float(messages.xyz(message.wrench.force)[2]), 0.0)

    def halt(self) -> None:
        self.link.outward.clear()
        if self._led:
            self._slave.halt()
        self._led = False

    def _on_tool(self, message: Odometry) -> None:
        if self.stopped or self._node.seconds() == self._heard:  # or the clock stands still
            return
        self._led = True
        self._heard = self._node.seconds()
        motion = messages.xyz(message.pose.pose.position), messages.xyz(message.twist.twist.linear)
        felt = self._felt if self._node.params.feedback == "virtual" else None
        self.link.outward.send(self._heard, Target(*motion, felt))

    def _diagnose(self) -> None:
        force = self._slave.force
        wall = self._slave.estimator.wall
        delay = self._node.params.delay
        values: dict[str, object] = {**self.link.figures()}
        text = f"follows {delay:g} s late, and has not met the wall"
        if self._slave.estimator.has_met_wall:
            values |= zip(WALL_VALUES, wall.row(), strict=True)
            text = (
                f"follows {delay:g} s late, pressing with {force:.1f} N; takes the wall to be at "
                f"{1e3 * wall.height:.1f} mm, and {wall.stiffness:.0f} N/m"
            )
        if self.stopped:
            text = f"stopped until it is released, with {force:.1f} N on the wall"
        self._node.diagnose(messages.WARN if self.stopped else messages.OK, text, values)

    def _tick(self) -> None:
        now = self._node.seconds()
        stamp = self._node.stamp()
        slave = self._slave
        params = self._node.params
        self._now = min(max(self._now, now - _LONGEST_CATCH_UP), now)
        if now < self._now + TICK:  # paused: a force sent now would be stale
            return
        while self._now + TICK <= now:
            self._now += TICK
            for target in self.link.outward.receive(self._now):
                slave.command(target)
            slave.tick()
        self._pose.publish(messages.pose(stamp, FRAME, slave.position))
        self._force.publish(messages.wrench(stamp, FRAME, (0, 0, slave.force)))
        self.link.back.send(now, (slave.force, slave.estimator.wall))
        for force, wall in self.link.back.receive(now)[-1:]:
            if params.feedback == "direct":
                self._feedback.publish(messages.wrench(stamp, "slave", (0, 0, force)))
            elif params.feedback == "virtual" and params.estimate:
                height, *material = wall.row()
                estimate = [height - params.model_height, *material]
                self._estimate.publish(Float64MultiArray(data=estimate))
