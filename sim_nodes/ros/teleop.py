"""The `teleop` node: both ends of the delayed link between the operator and the rover."""

import functools
import math
import time
from typing import Any

import numpy as np
from geometry_msgs.msg import PoseStamped, Twist, TwistStamped, WrenchStamped
from nav_msgs.msg import Odometry
from sensor_msgs.msg import JointState, Joy
from std_msgs.msg import Float64, Float64MultiArray, String
from transforms3d.euler import euler2quat
from visualization_msgs.msg import Marker, MarkerArray

from sim_nodes.errors import InputError, SimNodesError
from sim_nodes.haptics.delay import DelayLine
from sim_nodes.ros import messages
from sim_nodes.ros.messages import MAP
from sim_nodes.ros.node import LATCHED, SimNode, run_node
from sim_nodes.ros.parameters import TeleopParameters
from sim_nodes.rover import RoverConfig
from sim_nodes.rover.description import JOINT_GROUPS
from sim_nodes.teleop import ghost as prediction
from sim_nodes.teleop.driving import PERIOD, Hazards, drag_share, stick_twist
from sim_nodes.teleop.ghost import STOP, Ghost, Telemetry
from sim_nodes.teleop.probe import probe_scene

_OPERATOR_TIMEOUT = 0.35  # real seconds
_REPROBE = 1.0  # m of travel after which the probe gets new ground


class TeleopNode(SimNode[TeleopParameters]):
    def __init__(self) -> None:
        super().__init__("teleop", TeleopParameters)
        self._world: RoverConfig | None = None
        self._ghost: Ghost | None = None
        self._telemetry: Telemetry | None = None
        self._outward: DelayLine[prediction.Twist] = DelayLine(self.params, 0)
        self._back: DelayLine[tuple[Telemetry, float]] = DelayLine(self.params, 1)
        self._wish = STOP
        self._wished_at = -math.inf
        self._sending = False
        self._mode = "touch"
        self._probed_at = (math.inf, math.inf)
        self._wheels = {"slip": np.zeros(6), "sinkage": np.zeros(6)}
        self._adjusters: tuple[float, ...] = (0.0, 0.0)
        self._ticked, self._drag = -math.inf, 0.0

        topics = {
            "cmd_vel": TwistStamped if self.params.stamped_cmd_vel else Twist,
            "teleop/ghost": PoseStamped,
            "teleop/telemetry": PoseStamped,
            "teleop/markers": MarkerArray,
            "haptic/external_force": WrenchStamped,
            "haptic/drag": Float64,
            "haptic/scene": String,
        }
        self._out = {
            topic: self.create_publisher(kind, topic, 10) for topic, kind in topics.items()
        }
        self.listen(String, "rover/world", self._on_world, LATCHED)
        self.listen(String, "haptic/mode", self._on_mode, LATCHED)
        self.listen(Joy, "haptic/stick", self._on_stick)
        self.listen(
            Twist, "teleop/cmd_vel", lambda message: self._want(messages.read_twist(message))
        )
        self.listen(Odometry, "rover/ground_truth", self._on_truth, 1)
        self.listen(JointState, "joint_states", self._on_joints, 1)
        for name in self._wheels:
            self.listen(
                Float64MultiArray, f"rover/{name}", functools.partial(self._on_wheels, name), 1
            )
        self.offer("teleop/stop", self._stop)

    def reconfigure(self, params: TeleopParameters, changed: set[str]) -> None:
        if changed & {"delay", "prediction"}:
            self._stop()
        self._outward.config = self._back.config = params
        if self._world:
            self._hazards = Hazards(params, self._world, self._world.make_terrain())

    def _stop(self) -> None:
        """Drop all that is in flight. A real link could not, but a stop button here should."""
        if self._sending or self._outward.busy:
            self._deliver(STOP)
        self._outward.clear()
        self._back.clear()
        self._wished_at = -math.inf
        self._sending = False
        self._ghost = None
        self._telemetry = None

    def _on_world(self, message: Any) -> None:
        self._world = messages.read_world(message)
        self._hazards = Hazards(self.params, self._world, self._world.make_terrain())
        self._stop()

    def _on_mode(self, message: Any) -> None:
        self._mode = message.data
        self._probed_at = (math.inf, math.inf)

    def _on_joints(self, message: Any) -> None:
        angles = dict(zip(message.name, message.position, strict=False))
        self._adjusters = tuple(angles.get(joint, 0.0) for joint in JOINT_GROUPS["adjusters"])

    def _on_wheels(self, name: str, message: Any) -> None:
        self._wheels[name] = messages.read_wheels(message)

    def _want(self, twist: prediction.Twist) -> None:
        self._wish, self._wished_at = twist, time.monotonic()

    def _on_stick(self, message: Any) -> None:
        if len(message.axes) < 2 or not message.buttons or not np.isfinite(message.axes).all():
            raise InputError("needs two finite axes and a button")
        if message.buttons[0]:
            self._want(stick_twist(self.params, message.axes[0], message.axes[1]))

    def _deliver(self, twist: prediction.Twist) -> None:
        self._out["cmd_vel"].publish(
            messages.twist(twist, self.stamp() if self.params.stamped_cmd_vel else None)
        )

    def _on_truth(self, message: Any) -> None:
        """The rover's messages are the heartbeat, so that the link keeps simulated time."""
        now = messages.from_stamp(message.header.stamp)
        if self._world and not 0 <= now - self._ticked < 0.75 * PERIOD:
            self._ticked = now
            drag = drag_share(
                self._wheels["slip"], self._wheels["sinkage"], self._world.rover.wheel_radius
            )
            self._back.send(
                now, (Telemetry(now, messages.read_pose(message.pose.pose), self._adjusters), drag)
            )
            if heard := self._back.receive(now):
                self._telemetry, self._drag = heard[-1]
            twist = self._command(now)
            if self._telemetry:
                self._assist(self._world, self._telemetry, now, twist)
        for twist in self._outward.receive(now):
            self._deliver(twist)

    def _command(self, now: float) -> prediction.Twist:
        """Send the operator's wish, and one stop when it ends, so that others may use `cmd_vel`."""
        fresh = time.monotonic() - self._wished_at < _OPERATOR_TIMEOUT
        twist = self._wish if fresh else STOP
        if fresh or self._sending:
            self._outward.send(now, twist)
        self._sending = fresh
        return twist

    def _predict(
        self, world: RoverConfig, telemetry: Telemetry, now: float, twist: prediction.Twist
    ) -> None:
        try:
            self._ghost = self._ghost or Ghost(world, telemetry)
            self._ghost.correct(telemetry)
            self._ghost.command(now + self.params.delay, twist)
        except SimNodesError as error:
            self._ghost = None
            self.warn("teleop/ghost", f"no prediction: {error}")

    def _assist(
        self, world: RoverConfig, telemetry: Telemetry, now: float, twist: prediction.Twist
    ) -> None:
        stamp, out = messages.to_stamp(now), self._out
        if self.params.prediction and self.params.delay:
            self._predict(world, telemetry, now, twist)
        shown = self._ghost.rover.pose if self._ghost else telemetry.pose
        out["teleop/telemetry"].publish(
            messages.pose(stamp, MAP, telemetry.pose[:3], euler2quat(*telemetry.pose[3:]))
        )
        if self._ghost:
            out["teleop/ghost"].publish(
                messages.pose(stamp, MAP, shown[:3], euler2quat(*shown[3:]))
            )
        if out["teleop/markers"].get_subscription_count():
            out["teleop/markers"].publish(self._ghost_markers(world))
        if self._mode == "drive":
            drag, force = 0.0, np.zeros(3)
            if self.params.force:
                wheels = self._ghost.rover.wheels if self._ghost else None
                drag = (
                    drag_share(wheels.slip, wheels.sinkage, world.rover.wheel_radius)
                    if wheels
                    else self._drag
                )
                force = self._hazards.force(shown, twist, drag)
            out["haptic/drag"].publish(Float64(data=drag))
            out["haptic/external_force"].publish(messages.wrench(stamp, "teleop", force))
        elif self._mode == "probe" and math.dist(self._probed_at, shown[:2]) > _REPROBE:
            self._probed_at = shown[:2]
            out["haptic/scene"].publish(
                String(data=probe_scene(world, shown).model_dump_json(exclude_none=True))
            )

    def _ghost_markers(self, world: RoverConfig) -> Any:
        if not self._ghost:
            return MarkerArray(markers=[Marker(action=Marker.DELETEALL)])
        d = world.rover
        plant = self._ghost.rover.plant
        pale = (0.4, 0.8, 1.0, 0.35)
        body = messages.marker(MAP, ("ghost", 0), Marker.CUBE, d.body, pale)
        messages.set_xyz(
            body.pose.position, plant.data.xpos[1] + d.body_centre * plant.data.xmat[1, 2::3]
        )
        messages.set_turn(body.pose.orientation, plant.data.xquat[1])
        hubs = plant.data.xpos[plant.tyres["body"]]
        return MarkerArray(
            markers=[
                body,
                messages.marker(
                    MAP, ("ghost", 1), Marker.SPHERE_LIST, [2 * d.wheel_radius] * 3, pale, hubs
                ),
            ]
        )


def main() -> None:
    run_node(TeleopNode)


if __name__ == "__main__":
    main()
