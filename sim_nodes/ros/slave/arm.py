"""The arm of the rover's node as the slave, and the rules by which the master takes hold of it.

The master's centre is where the tool was when the rover came to rest.
"""

import math
import time

import numpy as np
from geometry_msgs.msg import WrenchStamped
from nav_msgs.msg import Odometry
from std_msgs.msg import String
from transforms3d.euler import euler2mat, mat2euler
from transforms3d.quaternions import quat2mat

from sim_nodes.core.fields import MAP
from sim_nodes.core.jit import Array
from sim_nodes.haptics.geometry.scene import SceneFile
from sim_nodes.ros.common import messages
from sim_nodes.ros.common.messages import OK, WARN
from sim_nodes.ros.common.node import LATCHED, SimNode
from sim_nodes.ros.common.parameters import ArmLink, SlaveParameters
from sim_nodes.ros.slave.far_end import FarEnd
from sim_nodes.ros.slave.topic_arm import TopicArm
from sim_nodes.teleop.controllers import Movement
from sim_nodes.teleop.models.ground import GroundMap
from sim_nodes.teleop.poses import pose_of, quaternion, six
from sim_nodes.teleop.slaves.base import Telemetry

HAND_VALUES = ("hand_x", "hand_y", "hand_z", "hand_pitch")
"""On /diagnostics: the master's pose that matches the arm's, m and rad."""
_SILENCE = 0.5  # s after which the master may be anywhere
_MOVED = 0.1  # m or rad by which the rover moves before the master's centre is placed anew
_STILL = 0.005  # m/s
_STALE = 0.1  # s without a command, after which the arm is sent none
# Of the master: how near the arm it takes hold, m, and how fast it can be trusted to move, m/s.
_NEAR = 0.02
_HAND_SPEED = 0.5


class ArmEnd(FarEnd):
    def __init__(self, node: SimNode[SlaveParameters]) -> None:
        self._link = link = node.params.part(ArmLink)
        self._arm = TopicArm(node, link.arm_speed, min(link.force_margin, link.force_limit))
        scales = link.scale, link.force_scale
        super().__init__(node, self._arm, link.force_limit, link.force_margin, scales)
        self.loop.master.on_telemetry = self._on_telemetry
        self._seen: Telemetry | None = None
        self._ground: GroundMap | None = None
        self._origin = np.zeros(3)
        self._base = (0.0, 0.0, 0.0)  # x, y and yaw, when that map was begun
        self._arrivals = (-math.inf, -math.inf)  # of the master's last two poses, in real time
        self._must_rest = False  # before it takes hold again
        self._scene = node.create_publisher(String, "haptic/ground", LATCHED)
        node.listen(WrenchStamped, "haptic/force", self._on_felt, 1)
        node.listen(Odometry, "haptic/tool", self._on_tool, 1)
        node.listen(String, "haptic/mode", self._on_mode, LATCHED)
        node.every(0.02, self._tick)

    def halt(self) -> None:
        super().halt()
        self._must_rest = True

    def _on_felt(self, message: WrenchStamped) -> None:
        self._model.felt[:3] = self._link.force_scale * messages.xyz(message.wrench.force)

    def _on_mode(self, _: String) -> None:
        if self._ground:  # the bridge keeps the model only while it is in arm mode
            self._ground.changed = True

    def _on_telemetry(self, seen: Telemetry) -> None:
        if seen.base is None:
            return
        self._seen = seen
        x, y, yaw, speed = seen.base
        turned = abs(math.remainder(yaw - self._base[2], math.tau))
        if max(math.dist((x, y), self._base[:2]), turned) > _MOVED:
            self._ground = None
        if self._ground:
            self._ground.observe(seen)
            return
        self.leading = False
        if speed < _STILL:
            self._origin = seen.tool[:3]
            self._base = x, y, yaw
            self._ground = GroundMap(self._origin, self._link.scale, self._link.ground_stiffness)

    def _has_jumped(self, position: Array) -> bool:
        """The last pose may have come late, so the gap counts from the one before it."""
        now = time.monotonic()
        gap = now - self._arrivals[0]
        self._arrivals = (self._arrivals[1], now)
        stride = _NEAR + (_HAND_SPEED * gap if gap < _SILENCE else 0)
        return math.dist(position, self._hand.position[:3]) > stride * self._link.scale

    def _on_tool(self, message: Odometry) -> None:
        """It takes hold when it is near the arm's tool, and lets go if it jumps."""
        if message.header.frame_id != MAP or not (self._ground and self._seen):
            self.leading = False
            return
        tool = message.pose.pose
        position = messages.xyz(tool.position)
        velocity = messages.xyz(message.twist.twist.linear)
        if self._has_jumped(position):
            self.leading = False
        pose = pose_of(position, messages.turn(tool.orientation), self._seen.tool)
        self._hear(Movement(pose, six(velocity)))
        scale = self._link.scale
        near = math.dist(position, self._seen.tool[:3]) < _NEAR * scale
        calm = math.hypot(*velocity) < _STILL * scale or not self._must_rest
        if near and calm and not (self.leading or self.stopped):
            self._must_rest = False
            self._take_hold()

    def _tick(self) -> None:
        if self._advance(self._base[2]):
            self._arm.send(self._time - self.loop.far.heard_at < _STALE)

    def _send_model(self, ground: GroundMap) -> None:
        solids = ground.solids(self._link.force_scale)
        stage = {"origin": self._origin.tolist(), "scale": self._link.scale, "frame": MAP}
        stage |= {"yaw_deg": math.degrees(self._base[2]), "scene": solids * self.modelled}
        self._scene.publish(
            String(data=SceneFile.parse(stage).model_dump_json(exclude_defaults=True))
        )

    def _hand_at(self, tool: Array) -> tuple[float, ...]:
        """Return the master's position and pitch at which its tool has this pose."""
        unturn = euler2mat(0, 0, -self._base[2])
        pitch = mat2euler(unturn @ quat2mat(quaternion(tool)))[1]
        return *(unturn @ (tool[:3] - self._origin) / self._link.scale), pitch

    def _tell(self) -> None:
        if self._ground and self._ground.changed:
            self._send_model(self._ground)
        super()._tell()

    def _condition(self) -> tuple[bytes, str, dict[str, object]]:
        seen = self._seen
        force = math.hypot(*seen.force) if seen else 0.0
        values: dict[str, object] = {"force": force}
        text = "waiting for a rover at rest, with an arm"
        if self._ground and seen:
            values |= zip(HAND_VALUES, self._hand_at(seen.tool), strict=True)
            text = "waiting for a sound master in arm mode"
            if self.heard:
                apart = math.dist(self._hand.position[:3], seen.tool[:3])
                text = f"bring the tool to the arm, {apart:.2f} m away"
        following = self.leading and self.heard
        if following:
            text = f"following {self._node.params.delay:g} s late, with {force:.0f} N on the tool"
        if self.stopped:
            text = "stopped until it is released"
        return OK if following else WARN, text, values
