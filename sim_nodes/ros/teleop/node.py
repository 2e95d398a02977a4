"""The `teleop` node: both ends of the delayed link between the operator and the rover."""

import math
import time
from functools import partial

import numpy as np
from geometry_msgs.msg import PoseStamped, Twist, WrenchStamped
from nav_msgs.msg import Odometry
from sensor_msgs.msg import JointState, Joy
from std_msgs.msg import Bool, Float64, Float64MultiArray, String
from visualization_msgs.msg import MarkerArray

from sim_nodes.core.errors import InputError, SimNodesError
from sim_nodes.ros.common import messages
from sim_nodes.ros.common.node import LATCHED, SimNode, run_node
from sim_nodes.ros.common.parameters import TeleopParameters
from sim_nodes.ros.common.rover_messages import map_pose, read_pose, read_wheels, read_world
from sim_nodes.ros.rover.markers import ghost_markers
from sim_nodes.rover import RoverConfig
from sim_nodes.rover.readings import Pose
from sim_nodes.teleop import ghost
from sim_nodes.teleop.driving import PERIOD, compile_hazards, drag_share, stick_twist
from sim_nodes.teleop.ghost import STOP, Telemetry
from sim_nodes.teleop.link import DelayedLink
from sim_nodes.teleop.probe import probe_scene
from sim_nodes.teleop.station import Station

_OPERATOR_TIMEOUT = 0.35  # real seconds
_REPROBE = 1.0  # m of travel after which the probe gets new ground
_NOWHERE = (math.inf, math.inf)


class TeleopNode(SimNode[TeleopParameters]):
    def __init__(self) -> None:
        super().__init__("teleop", TeleopParameters)
        self._world: RoverConfig | None = None
        self._station: Station | None = None  # from the first telemetry on
        self.link: DelayedLink[ghost.Twist, Telemetry] = DelayedLink(self.params, self.seconds())
        self._wish = STOP
        self._wished_at = -math.inf
        self._held = self._locked = False  # the dead-man button, and whether it must be let go
        self._sending = False
        self._stopped = False  # by the rover's emergency stop
        self._mode = "touch"
        self._probed_at = _NOWHERE
        self._wheels = {"slip": np.zeros(1), "sinkage": np.zeros(1)}
        self._adjusters: tuple[float, ...] = (0.0, 0.0)
        self._ticked = -math.inf
        compile_hazards()

        topics = {
            "cmd_vel": messages.twist_type(self.params.stamped_cmd_vel),
            "teleop/ghost": PoseStamped,
            "teleop/telemetry": PoseStamped,
            "teleop/markers": MarkerArray,
            "haptic/external_force": WrenchStamped,
            "haptic/drag": Float64,
        }
        self._out = self.advertise(topics) | self.advertise({"haptic/ground": String}, qos=LATCHED)
        self.listen(String, "rover/world", self._on_world, LATCHED)
        self.listen(String, "haptic/mode", self._on_mode, LATCHED)
        self.listen(Joy, "haptic/stick", self._on_stick)
        self.listen(Twist, "teleop/cmd_vel", lambda m: self._want(messages.read_twist(m)))
        self.listen(Odometry, "rover/ground_truth", self._on_truth, 1)
        self.listen(JointState, "joint_states", self._on_joints, 1)
        for name in self._wheels:
            self.listen(Float64MultiArray, f"rover/{name}", partial(self._on_wheels, name), 1)
        self.listen(Bool, "rover/stopped", self._on_stopped, LATCHED)
        self.offer("teleop/stop", self._stop)
        self.every(0.5, self._diagnose)

    def reconfigure(self, params: TeleopParameters, given: set[str]) -> None:
        timing = ("delay", "return_delay", "prediction")
        if any(getattr(params, name) != getattr(self.params, name) for name in timing):
            self._stop()
        self.link.configure(params)
        if self._station:
            self._station.configure(params)

    def _stop(self) -> None:
        """Drop all that is in flight. A real link could not, but a stop button here should."""
        if self._sending or self.link.outward.busy:
            self._deliver(STOP)
        self.link.clear()
        self._locked = self._held
        self._wished_at = -math.inf
        self._sending = False
        self._station = None

    def _on_stopped(self, message: Bool) -> None:
        if message.data != self._stopped:
            self._stopped = message.data
            self._stop()

    def _diagnose(self) -> None:
        delay = self.params.delay
        if self._locked:
            self.diagnose(messages.WARN, "let go of the stick's button to drive again", {})
        else:
            self.diagnose(messages.OK, f"driving is {delay:g} s late", self.link.figures())

    def _on_world(self, message: String) -> None:
        self._world = read_world(message)
        self._stop()

    def _on_mode(self, message: String) -> None:
        self._mode = message.data
        self._probed_at = _NOWHERE
        if self._mode != "drive":
            self._held = self._locked = False

    def _on_joints(self, message: JointState) -> None:
        angles = dict(zip(message.name, message.position, strict=False))
        adjusters = self._world.mechanism.groups["adjusters"] if self._world else ()
        self._adjusters = tuple(angles.get(joint, 0.0) for joint in adjusters)

    def _on_wheels(self, name: str, message: Float64MultiArray) -> None:
        self._wheels[name] = read_wheels(message)

    def _want(self, twist: ghost.Twist) -> None:
        if not self._stopped:
            self._wish = twist
            self._wished_at = time.monotonic()

    def _on_stick(self, message: Joy) -> None:
        if len(message.axes) < 2 or not message.buttons or not np.isfinite(message.axes).all():
            raise InputError("needs two finite axes and a button")
        self._held = bool(message.buttons[0])
        self._locked = (self._locked or self._stopped) and self._held
        if self._held and not self._locked:
            self._want(stick_twist(self.params, message.axes[0], message.axes[1]))

    def _deliver(self, twist: ghost.Twist) -> None:
        stamp = self.stamp() if self.params.stamped_cmd_vel else None
        self._out["cmd_vel"].publish(messages.twist(twist, stamp))

    def _on_truth(self, message: Odometry) -> None:
        """The rover's messages are the heartbeat, so that the link keeps simulated time."""
        now = messages.from_stamp(message.header.stamp)
        if self._world and not 0 <= now - self._ticked < 0.75 * PERIOD:
            self._ticked = now
            self._relay_telemetry(self._world, now, read_pose(message.pose.pose))
            twist = self._command(now)
            if self._station:
                self._assist(self._world, self._station, now, twist)
        for twist in self.link.outward.receive(now):
            self._deliver(twist)

    def _relay_telemetry(self, world: RoverConfig, now: float, pose: Pose) -> None:
        drag = drag_share(
            self._wheels["slip"], self._wheels["sinkage"], world.mechanism.wheel.radius
        )
        self.link.back.send(now, Telemetry(now, pose, self._adjusters, drag))
        for telemetry in self.link.back.receive(now):
            self._station = self._station or Station(self.params, world, telemetry)
            self._station.telemetry = telemetry

    def _command(self, now: float) -> ghost.Twist:
        """Send the operator's wish, and one stop when it ends, so that others may use `cmd_vel`."""
        fresh = time.monotonic() - self._wished_at < _OPERATOR_TIMEOUT
        twist = self._wish if fresh else STOP
        if fresh or self._sending:
            self.link.outward.send(now, twist)
        self._sending = fresh
        return twist

    def _assist(self, world: RoverConfig, station: Station, now: float, twist: ghost.Twist) -> None:
        try:
            station.command(now, twist)
        except SimNodesError as error:
            self.warn("teleop/ghost", f"no prediction: {error}")
        stamp = messages.to_stamp(now)
        out = self._out
        shown = station.pose
        out["teleop/telemetry"].publish(map_pose(stamp, station.telemetry.pose))
        if station.ghost:
            out["teleop/ghost"].publish(map_pose(stamp, shown))
        if out["teleop/markers"].get_subscription_count():
            out["teleop/markers"].publish(ghost_markers(station.ghost))
        if self._mode == "drive":
            out["haptic/drag"].publish(Float64(data=station.drag))
            out["haptic/external_force"].publish(messages.wrench(stamp, "teleop", station.force()))
        elif self._mode == "probe" and math.dist(self._probed_at, shown[:2]) > _REPROBE:
            self._probed_at = shown[:2]
            scene = probe_scene(world, shown).model_dump_json(exclude_none=True)
            out["haptic/ground"].publish(String(data=scene))


def main() -> None:
    run_node(TeleopNode)
