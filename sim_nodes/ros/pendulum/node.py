"""The `pendulum` node."""

import math
import time
from collections import deque

import numpy as np
from geometry_msgs.msg import Point, PoseStamped, TransformStamped, WrenchStamped
from nav_msgs.msg import Odometry
from rclpy.subscription import Subscription
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64, Header
from transforms3d.euler import euler2quat
from transforms3d.quaternions import rotate_vector
from visualization_msgs.msg import MarkerArray

from sim_nodes.core.errors import SimulationError
from sim_nodes.core.fields import MAP
from sim_nodes.core.jit import Array
from sim_nodes.pendulum import Pendulum
from sim_nodes.ros.common import messages
from sim_nodes.ros.common.messages import ERROR, OK, WARN
from sim_nodes.ros.common.node import SimNode, run_node
from sim_nodes.ros.common.parameters import PendulumParameters
from sim_nodes.ros.common.rover_messages import read_pose
from sim_nodes.ros.pendulum.markers import FRAME, pendulum_markers
from sim_nodes.teleop import payload

_PERIOD = 0.02  # s
_DRAW_PERIOD = 0.05  # s
_LONGEST_CATCH_UP = 5.0  # s
_TOOL_GONE = 0.2  # real seconds without its pose
_MAST_GONE = 1.0  # likewise
_TRACE_POINTS = 160
# The master's workspace, twice life size, beside the hanging chain. The hand gets a fifth of the
# force, since a stiffer contact would buzz across the delay of two topics.
_TOUCH_SCALE = 2.0
_TOUCH_ASIDE = -0.07
_TOUCH_FORCE = 0.2
_COSMETIC = {"integrator", "trace", "position"}


class PendulumNode(SimNode[PendulumParameters]):
    def __init__(self) -> None:
        super().__init__("pendulum", PendulumParameters)
        topics = {"joint_states": JointState, "pivot": PoseStamped, "markers": MarkerArray}
        topics |= dict.fromkeys(
            ("energy", "kinetic_energy", "potential_energy", "energy_error"), Float64
        )
        self._out = self.advertise(topics, "pendulum/")
        self._reaction = self.create_publisher(WrenchStamped, "haptic/external_force", 10)
        self._inputs: list[Subscription] = []
        self._alone = self.every(_PERIOD, lambda: self._run_to(self.seconds()))
        self._start(self.params)
        self._pendulum.advance(0)  # compiles it now, and not in the first tick
        self.offer("pendulum/reset", lambda: self._start(self.params))
        self.every(_DRAW_PERIOD, self._draw)
        self.every(1.0, self._diagnose)

    def _start(self, params: PendulumParameters) -> None:
        self._pendulum = Pendulum(params.make_pendulum())
        self._first_energy = self._pendulum.energy
        self._mounted_at = -math.inf  # when the mast was last heard of, in real time
        self._fault = ""
        self._traces: list[deque[Point]] = [
            deque(maxlen=_TRACE_POINTS) for _ in params.lengths[-3:]
        ]
        self._now = self._touched = -math.inf
        self._pivot = np.array(params.position)
        self._heading = euler2quat(0, 0, 0)
        self._velocity = np.zeros(3)
        self._tool = np.zeros(2)
        self._last_tool = np.zeros(2)
        while self._inputs:
            self.destroy_subscription(self._inputs.pop())
        self._alone.reset()
        if params.on_rover:
            self._alone.cancel()
            self._inputs.append(self.listen(Odometry, "rover/payload_mount", self._on_mount))
        if params.touch:
            self._inputs.append(self.listen(PoseStamped, "haptic/pose", self._on_tool, 1))

    def reconfigure(self, params: PendulumParameters, given: set[str]) -> None:
        if any(getattr(params, name) != getattr(self.params, name) for name in given - _COSMETIC):
            self._start(params)
        self._pendulum.integrator = params.integrator
        if not params.on_rover:
            self._pivot = np.array(params.position)

    def _on_tool(self, message: PoseStamped) -> None:
        x, _, z = _TOUCH_SCALE * messages.xyz(message.pose.position)
        self._tool = np.array([_TOUCH_ASIDE + x, z - 0.7 * sum(self.params.lengths)])
        if time.monotonic() - self._touched > _TOOL_GONE:
            self._last_tool = self._tool
        self._touched = time.monotonic()

    def _on_mount(self, message: Odometry) -> None:
        """The chain swings in the upright plane along the mast's heading."""
        self._mounted_at = time.monotonic()
        pose = read_pose(message.pose.pose)
        now = messages.from_stamp(message.header.stamp)
        velocity = rotate_vector(
            messages.xyz(message.twist.twist.linear), messages.turn(message.pose.pose.orientation)
        )
        if 0 < now - self._now < _LONGEST_CATCH_UP:
            east, north, up = (velocity - self._velocity) / (now - self._now)
            self._pendulum.accelerate_pivot(
                east * math.cos(pose.yaw) + north * math.sin(pose.yaw), up
            )
        self._pivot = np.array(pose[:3])
        self._heading = euler2quat(0, 0, pose.yaw)
        self._velocity = velocity
        self._run_to(now)

    def _advance(self, seconds: float) -> None:
        if time.monotonic() - self._touched > _TOOL_GONE:
            payload.push_with_tool(self._pendulum, None)
            self._pendulum.advance(seconds)
            return
        count = math.ceil(seconds / payload.PERIOD)
        total = np.zeros(2)
        for tool in np.linspace(self._last_tool, self._tool, count + 1)[1:]:
            total += payload.push_with_tool(self._pendulum, tool)
            self._pendulum.advance(seconds / count)
        fx, fz = -_TOUCH_FORCE * total / count
        self._last_tool = self._tool
        self._reaction.publish(messages.wrench(self.stamp(), FRAME, (fx, 0, fz)))

    def _run_to(self, now: float) -> None:
        elapsed = now - self._now
        self._now = now
        if self._fault:
            return
        try:
            if 0 < elapsed < _LONGEST_CATCH_UP:
                self._advance(elapsed)
        except SimulationError as error:
            self._fault = f"{error}. It has stopped; `pendulum/reset` starts it again"
            self.get_logger().error(self._fault)
            return
        pendulum = self._pendulum
        stamp = messages.to_stamp(now)
        for trace, (x, z) in zip(
            self._traces, pendulum.points[-len(self._traces) :].tolist(), strict=True
        ):
            trace.append(Point(x=x, z=z))
        names = [f"pendulum_joint{i + 1}" for i in range(len(pendulum.angles))]
        state = JointState(header=Header(stamp=stamp), name=names)
        state.position = pendulum.angles.tolist()
        state.velocity = pendulum.rates.tolist()
        self._out["joint_states"].publish(state)
        for name in ("energy", "kinetic_energy", "potential_energy"):
            self._out[name].publish(Float64(data=getattr(pendulum, name)))
        self._out["energy_error"].publish(Float64(data=pendulum.energy - self._first_energy))

    def _transforms(self, joints: Array) -> list[TransformStamped]:
        stamp = self.stamp()
        angles = self._pendulum.angles
        links = [
            messages.transform(
                stamp, (FRAME, f"pendulum_link{i + 1}"), joints[i], euler2quat(0, angle, 0)
            )
            for i, angle in enumerate(angles)
        ]
        return [messages.transform(stamp, (MAP, FRAME), self._pivot, self._heading), *links]

    def _draw(self) -> None:
        joints = np.insert(self._pendulum.points, 1, 0, axis=1)
        self.broadcast(lambda: self._transforms(joints))
        self._out["pivot"].publish(messages.pose(self.stamp(), MAP, self._pivot, self._heading))
        if self._out["markers"].get_subscription_count():
            traces = self._traces if self.params.trace else []
            tool = self._tool if self.params.touch else None
            self._out["markers"].publish(pendulum_markers(joints, traces, tool))

    def _diagnose(self) -> None:
        values = {"integrator": self._pendulum.integrator, "time": self._pendulum.time}
        if self._fault:
            self.diagnose(ERROR, self._fault, values)
        elif self.params.on_rover and time.monotonic() - self._mounted_at > _MAST_GONE:
            self.diagnose(WARN, "frozen: it hangs on the mast, and no rover is running", values)
        else:
            self.diagnose(OK, "running", values)


def main() -> None:
    run_node(PendulumNode)
