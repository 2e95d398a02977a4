"""A point that presses a level wall, as the slave."""

import numpy as np
from geometry_msgs.msg import PoseStamped, WrenchStamped
from nav_msgs.msg import Odometry
from std_msgs.msg import Float64MultiArray

from sim_nodes.haptics.geometry.material import WALL_VALUES, Wall
from sim_nodes.ros.common import messages
from sim_nodes.ros.common.node import SimNode
from sim_nodes.ros.common.parameters import SlaveParameters
from sim_nodes.ros.haptic_bridge.markers import FRAME
from sim_nodes.ros.slave.far_end import FarEnd
from sim_nodes.teleop.controllers import Movement
from sim_nodes.teleop.controllers.names import BY_FEEDBACK, DEFAULT, controller_name
from sim_nodes.teleop.poses import six
from sim_nodes.teleop.slaves.wall import SlaveConfig, WallSlave

_TOPICS = {
    "slave/pose": PoseStamped,
    "slave/force": WrenchStamped,
    "slave/telemetry": PoseStamped,
    "haptic/wall": Float64MultiArray,
}


class WallEnd(FarEnd):
    def __init__(self, node: SimNode[SlaveParameters]) -> None:
        p = node.params
        wall = Wall(
            height=p.wall_height,
            mass=p.wall_mass,
            damping=p.wall_damping,
            stiffness=p.wall_stiffness,
        )
        start = np.array([0.0, 0.0, max(p.wall_height, 0.0)])
        config = p.part(SlaveConfig)
        foreseen = controller_name(p.choice or BY_FEEDBACK[p.feedback]) == DEFAULT
        slave = WallSlave(config, wall, Wall(height=p.model_height), start, p.seed, foreseen)
        super().__init__(node, slave, config.force_limit, config.force_margin)
        self._believed = slave.estimate
        self._out = node.advertise(_TOPICS)
        node.listen(WrenchStamped, "haptic/contact_force", self._on_force)
        node.listen(Odometry, "haptic/tool", self._on_tool)
        node.every(0.01, self._tick)

    def _on_force(self, message: WrenchStamped) -> None:
        self._model.felt[2] = max(message.wrench.force.z, 0.0)

    def _on_tool(self, message: Odometry) -> None:
        position = messages.xyz(message.pose.pose.position)
        self._hear(Movement(six(position), six(messages.xyz(message.twist.twist.linear))))
        if not (self.leading or self.stopped):
            self._take_hold()

    def _condition(self) -> tuple[bytes, str, dict[str, object]]:
        screen = self.loop.master.screen
        force = screen.force[2] if screen else 0.0
        delay = self._node.params.delay
        values: dict[str, object] = {}
        text = f"follows {delay:g} s late, and has not met the wall"
        if screen and screen.wall:
            values |= zip(WALL_VALUES, screen.wall, strict=True)
            text = (
                f"follows {delay:g} s late, pressing with {force:.1f} N; takes the wall to be at "
                f"{1e3 * screen.wall[0]:.1f} mm, and {screen.wall[3]:.0f} N/m"
            )
        if self.stopped:
            return (
                messages.WARN,
                f"stopped until it is released, with {force:.1f} N on the wall",
                values,
            )
        return messages.OK, text, values

    def _tick(self) -> None:
        if not self._advance():
            return
        stamp = self._node.stamp()
        params = self._node.params
        slave = self.loop.far.slave
        self._out["slave/pose"].publish(messages.pose(stamp, FRAME, slave.tool[:3]))
        self._out["slave/force"].publish(messages.wrench(stamp, FRAME, slave.force))
        if not (screen := self.loop.master.screen):
            return
        self._out["slave/telemetry"].publish(messages.pose(stamp, FRAME, screen.tool[:3]))
        if self.modelled and params.estimate:
            height, *material = screen.wall or self._believed
            estimate = [height - params.model_height, *material]
            self._out["haptic/wall"].publish(Float64MultiArray(data=estimate))
