"""Takes one rover to its goals, through its topics."""

import json
import math
from collections.abc import Sequence
from importlib.util import find_spec

from diagnostic_msgs.msg import DiagnosticStatus
from geometry_msgs.msg import PointStamped, PoseStamped
from nav_msgs.msg import Odometry, Path
from rclpy.subscription import Subscription
from std_msgs.msg import Bool, Header, String
from std_srvs.srv import Trigger

from sim_nodes.core.errors import InputError, RefusedError, SimNodesError
from sim_nodes.core.fields import MAP
from sim_nodes.ros.common import messages
from sim_nodes.ros.common.messages import ERROR, OK, WARN
from sim_nodes.ros.common.node import EVERY_CHANGE, LATCHED, SimNode
from sim_nodes.ros.common.parameters import NavigatorParameters
from sim_nodes.ros.common.rover_messages import map_pose, read_pose, read_world
from sim_nodes.rover import RoverConfig
from sim_nodes.rover.navigation import Navigator
from sim_nodes.rover.navigation.planner import Point
from sim_nodes.rover.readings import Pose

_WAYPOINT_SPACING = 1.0  # m: a denser path is thinned to this


def _waypoints(poses: Sequence[PoseStamped]) -> list[Point]:
    """Thin a path from its end, so that its last pose is kept."""
    kept: list[Point] = []
    for pose in reversed(poses):
        x, y, _ = messages.xyz(pose.pose.position).tolist()
        if not kept or math.dist(kept[-1], (x, y)) >= _WAYPOINT_SPACING:
            kept.append((x, y))
    return kept[::-1]


class Pilot:
    """`prefix` goes before the name of each topic."""

    def __init__(self, node: SimNode[NavigatorParameters], prefix: str) -> None:
        self._node = node
        self._world: RoverConfig | None = None
        self._navigator: Navigator | None = None
        self._pose: Pose | None = None
        self._frame = MAP  # of that pose
        self._updated = 0.0
        self._creeping = False
        self._told: tuple[str, int] = ("", 0)
        twist = messages.twist_type(self._node.params.stamped_cmd_vel)
        self._drive = node.create_publisher(twist, f"{prefix}cmd_vel", 10)
        self._mode = node.create_publisher(String, f"{prefix}rover/mode/command", 10)
        self._stop = node.create_client(Trigger, f"{prefix}rover/stop")
        self._plan = node.create_publisher(Path, f"{prefix}navigator/plan", LATCHED)
        self._status = node.create_publisher(DiagnosticStatus, f"{prefix}navigator/status", LATCHED)
        node.listen(String, f"{prefix}rover/world", self._on_world, LATCHED)
        node.listen(DiagnosticStatus, f"{prefix}rover/mode/status", self._on_mode, LATCHED)
        self._stopped = False
        node.listen(Bool, f"{prefix}rover/stopped", self._on_stopped, EVERY_CHANGE)
        self._prefix = prefix
        self._poses = self._listen_for_poses(node.params)
        node.listen(PoseStamped, f"{prefix}goal_pose", lambda m: self.go(m.header.frame_id, [m]))
        node.listen(PointStamped, f"{prefix}goal_point", self._on_point)
        node.listen(Path, f"{prefix}navigator/path", lambda m: self.go(m.header.frame_id, m.poses))
        node.offer(f"{prefix}navigator/cancel", self.cancel)
        self._action = None
        if find_spec("nav2_msgs"):
            from sim_nodes.ros.navigator.action import GoalServer

            self._action = GoalServer(node, self, f"{prefix}navigate_to_pose")
        self._end(OK, "idle", "idle")

    def _listen_for_poses(self, params: NavigatorParameters) -> Subscription:
        topic = "odom" if params.pose_source == "odometry" else "rover/ground_truth"
        return self._node.listen(Odometry, self._prefix + topic, self._on_pose, 1)

    def progress(self) -> tuple[PoseStamped, float, int]:
        """Return the pose, the distance that is left, and how often it has been stuck."""
        assert self._navigator and self._pose
        (pose := map_pose(self._node.stamp(), self._pose)).header.frame_id = self._frame
        return pose, self._navigator.remaining(self._pose[:2]), self._navigator.escapes

    def reconfigure(self, params: NavigatorParameters) -> None:
        if params.pose_source != self._node.params.pose_source:
            self._node.destroy_subscription(self._poses)
            self._poses = self._listen_for_poses(params)
        if self._navigator:
            self._navigator.config = params

    def _on_world(self, message: String) -> None:
        if self._world:
            self.cancel()
        self._world = read_world(message)

    def _on_stopped(self, message: Bool) -> None:
        self._stopped = message.data
        if self._stopped and self._navigator:
            self.cancel()

    def _on_point(self, message: PointStamped) -> None:
        frame = message.header.frame_id
        self.go(frame, [messages.pose(message.header.stamp, frame, messages.xyz(message.point))])

    def _on_mode(self, message: DiagnosticStatus) -> None:
        state = messages.read_values(message).get("state")
        if self._creeping and message.name == "creep" and state != "running":
            self._creeping = False
            self._updated = 0.0
            if state != "done":
                self._end(ERROR, "failed", f"stuck, and could not creep: {message.message}")

    def _send(self, vx: float, vy: float, wz: float) -> None:
        self._drive.publish(
            messages.twist(
                (vx, vy, wz), self._node.stamp() if self._node.params.stamped_cmd_vel else None
            )
        )

    def _show_plan(self) -> None:
        points = self._navigator.route_on_ground().tolist() if self._navigator else []
        poses = [messages.pose(self._node.stamp(), MAP, (x, y, z + 0.05)) for x, y, z in points]
        self._plan.publish(Path(header=Header(stamp=self._node.stamp(), frame_id=MAP), poses=poses))

    def _end(self, level: bytes, state: str, text: str) -> None:
        if self._creeping:
            self._stop.call_async(Trigger.Request())
        elif self._navigator:
            self._send(0, 0, 0)
        self._navigator = None
        self._creeping = False
        self._told = ("", 0)
        self._show_plan()
        self._status.publish(messages.status("navigator", level, text, {"state": state}))
        if self._action:
            self._action.end(state, text)

    def cancel(self) -> None:
        if self._navigator:
            self._end(WARN, "cancelled", "cancelled")
        else:
            self._end(OK, "idle", "idle")

    def go(self, frame: str, poses: Sequence[PoseStamped]) -> None:
        try:
            frames = list(dict.fromkeys([MAP, self._frame]))
            if frame not in ("", *frames) or not poses:
                raise InputError(f"needs at least one pose, in the frame {' or '.join(frames)}")
            if not (self._world and self._pose):
                raise RefusedError("no pose has arrived from the rover yet")
            if self._stopped:
                raise RefusedError("the rover is stopped until `rover/release`")
            navigator = Navigator(self._world, self._world.make_terrain(), self._node.params)
            navigator.set_goals(self._pose[:2], _waypoints(poses))
        except SimNodesError as error:
            self._end(ERROR, "refused", str(error))
            raise
        if self._action:
            self._action.end("replaced", "another goal took its place")
        self._navigator = navigator
        self._updated = 0.0

    def _on_pose(self, message: Odometry) -> None:
        self._frame = message.header.frame_id
        pose = self._pose = read_pose(message.pose.pose)
        navigator = self._navigator
        now = messages.from_stamp(message.header.stamp)
        if not navigator or self._creeping or 0 <= now - self._updated < 0.1:
            return
        elapsed = now - self._updated if self._updated else 0.0
        self._updated = now
        try:
            command = navigator.update(pose.x, pose.y, pose.yaw, elapsed)
        except RefusedError as error:
            self._end(ERROR, "failed", str(error))
            return
        if command is None:
            self._end(OK, "arrived", "arrived")
            return
        if command.creep:
            self._creeping = True
            self._mode.publish(String(data=json.dumps({"do": "creep", "cycles": command.creep})))
        else:
            self._send(command.vx, command.vy, command.wz)
        if self._told != (told := (navigator.activity, id(navigator.route))):
            self._told = told
            self._show_plan()
            self._status.publish(
                messages.status("navigator", OK, navigator.activity, {"state": "running"})
            )
