"""The `teleop` node: both ends of the delayed link between the operator and the rover."""

import math
import time
from functools import partial

import numpy as np
from geometry_msgs.msg import PointStamped, PoseStamped, Twist, WrenchStamped
from nav_msgs.msg import Odometry
from sensor_msgs.msg import JointState, Joy
from std_msgs.msg import Bool, Float64, Float64MultiArray, String
from visualization_msgs.msg import MarkerArray

from sim_nodes.core.errors import InputError, SimNodesError
from sim_nodes.ros.common import messages
from sim_nodes.ros.common.node import EVERY_CHANGE, LATCHED, SimNode, run_node
from sim_nodes.ros.common.parameters import TeleopParameters
from sim_nodes.ros.common.rover_messages import map_pose, read_pose, read_wheels, read_world
from sim_nodes.ros.rover.markers import ghost_markers
from sim_nodes.rover import RoverConfig
from sim_nodes.teleop.driving import ghost
from sim_nodes.teleop.driving.ghost import STOP, RoverTelemetry
from sim_nodes.teleop.driving.probe import probe_scene
from sim_nodes.teleop.driving.scheme import DrivingScheme
from sim_nodes.teleop.driving.station import Station
from sim_nodes.teleop.driving.stick import PERIOD, compile_hazards, drag_share
from sim_nodes.teleop.link import DelayLine, LinkConfig

_REPROBE = 1.0  # m of travel after which the probe gets new ground
_COMMANDS = {
    "goal_point": (PointStamped, "teleop/goal_point"),
    "rover/mode/command": (String, "teleop/mode/command"),
}
_NOWHERE = (math.inf, math.inf)


def _lossless(link: LinkConfig) -> LinkConfig:
    """A goal or a mode is given once, so it is taken to be sent until it arrives."""
    return LinkConfig(delay=link.mean_delay)


class TeleopNode(SimNode[TeleopParameters]):
    def __init__(self) -> None:
        super().__init__("teleop", TeleopParameters)
        self._world: RoverConfig | None = None
        self._scheme = DrivingScheme(self.params, self.seconds())
        self._commands: DelayLine[tuple[str, object]] = DelayLine(
            _lossless(self.params), False, 0.0
        )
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
        for topic, (kind, inlet) in _COMMANDS.items():
            self._out |= self.advertise({topic: kind})
            self.listen(kind, inlet, partial(self._on_command, topic))
        self.listen(String, "rover/world", self._on_world, LATCHED)
        self.listen(String, "haptic/mode", self._on_mode, LATCHED)
        self.listen(Joy, "haptic/stick", self._on_stick)
        self.listen(Twist, "teleop/cmd_vel", self._on_twist)
        self.listen(Odometry, "rover/ground_truth", self._on_truth, 1)
        self.listen(JointState, "joint_states", self._on_joints, 1)
        for name in self._wheels:
            self.listen(Float64MultiArray, f"rover/{name}", partial(self._on_wheels, name), 1)
        self.listen(Bool, "rover/stopped", self._on_stopped, EVERY_CHANGE)
        self.offer("teleop/stop", self._stop)
        self.every(0.5, self._diagnose)

    def reconfigure(self, params: TeleopParameters, given: set[str]) -> None:
        timing = ("delay", "return_delay", "prediction")
        station = self._scheme.station
        if any(getattr(params, name) != getattr(self.params, name) for name in timing):
            self._stop()
        self._scheme.configure(params)
        if station and self._world:  # what was last seen stays known, so the ghost starts at once
            self._scheme.take_telemetry(self._world, station.telemetry)
        self._commands.config = _lossless(params)

    def _stop(self) -> None:
        """Drop all that is in flight. A real link could not, but a stop button here should."""
        self._commands.clear()
        if self._scheme.halt():
            self._deliver(STOP)

    def _on_stopped(self, message: Bool) -> None:
        if message.data != self._scheme.stopped:
            self._scheme.stopped = message.data
            self._stop()

    def _diagnose(self) -> None:
        delay = self.params.delay
        values = {"back_delay": self.params.back_delay, **self._scheme.link.figures()}
        if self._scheme.locked:
            self.diagnose(messages.WARN, "let go of the stick's button to drive again", values)
        else:
            self.diagnose(messages.OK, f"driving is {delay:g} s late", values)

    def _on_world(self, message: String) -> None:
        self._world = read_world(message)
        self._stop()

    def _on_mode(self, message: String) -> None:
        self._mode = message.data
        self._probed_at = _NOWHERE
        if self._mode != "drive":
            self._scheme.move_stick(time.monotonic(), 0.0, 0.0, False)

    def _on_joints(self, message: JointState) -> None:
        angles = dict(zip(message.name, message.position, strict=False))
        adjusters = self._world.mechanism.groups["adjusters"] if self._world else ()
        self._adjusters = tuple(angles.get(joint, 0.0) for joint in adjusters)

    def _on_wheels(self, name: str, message: Float64MultiArray) -> None:
        self._wheels[name] = read_wheels(message)

    def _on_command(self, topic: str, message: object) -> None:
        self._commands.send(self._ticked, (topic, message))

    def _on_twist(self, message: Twist) -> None:
        if any(messages.read_twist(message)):  # driving by hand cancels a goal
            self._commands.clear()
        self._scheme.want(time.monotonic(), messages.read_twist(message))

    def _on_stick(self, message: Joy) -> None:
        if len(message.axes) < 2 or not message.buttons or not np.isfinite(message.axes).all():
            raise InputError("needs two finite axes and a button")
        ahead, left = message.axes[:2]
        self._scheme.move_stick(time.monotonic(), ahead, left, bool(message.buttons[0]))

    def _deliver(self, twist: ghost.Twist) -> None:
        stamp = self.stamp() if self.params.stamped_cmd_vel else None
        self._out["cmd_vel"].publish(messages.twist(twist, stamp))

    def _on_truth(self, message: Odometry) -> None:
        """The rover's messages are the heartbeat, so that the link keeps simulated time."""
        now = messages.from_stamp(message.header.stamp)
        scheme = self._scheme
        world = self._world
        if world and not 0 <= now - self._ticked < 0.75 * PERIOD:
            self._ticked = now
            wheels = self._wheels
            drag = drag_share(wheels["slip"], wheels["sinkage"], world.mechanism.wheel.radius)
            pose = read_pose(message.pose.pose)
            scheme.report(world, RoverTelemetry(now, pose, self._adjusters, drag))
            twist = scheme.command(now, time.monotonic())
            if scheme.station:
                self._assist(world, scheme.station, now, twist)
        for twist in scheme.link.outward.receive(now):
            self._deliver(twist)
        for topic, command in self._commands.receive(now):
            self._out[topic].publish(command)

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
