"""The 3D view. The world slides under the rover, so that the camera need never move."""

import time
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
import viser
from geometry_msgs.msg import Pose, PoseStamped
from nav_msgs.msg import Odometry, Path
from sensor_msgs.msg import JointState, PointCloud2
from std_msgs.msg import String
from visualization_msgs.msg import MarkerArray

from sim_nodes.console.downlink import Downlink
from sim_nodes.console.ground import GroundMesh
from sim_nodes.console.lighting import Lighting
from sim_nodes.console.markers import MarkerView, Place
from sim_nodes.console.robot import Robot
from sim_nodes.core.errors import RefusedError
from sim_nodes.core.jit import Array
from sim_nodes.mechanism import Mechanism, load_mechanism
from sim_nodes.ros.common import messages
from sim_nodes.ros.common.client import RosClient
from sim_nodes.ros.common.rover_messages import read_world
from sim_nodes.rover import RoverConfig

Frame = Sequence[tuple[Array, Array, dict[str, float]]]
"""Each rover's position, quaternion and joint angles."""
BENCH_ZOOM = 5.0
_BENCH = (0.9, -2.5, 0.0)  # from the rover, m
_LIVE_MARKERS = ("rover/wheel_markers", "arm/markers", "pendulum/markers", "haptic/markers")
_USUAL_REACH = 1.16  # m: of the default rover
_DUG_REACH = 2.2  # of a rover with an arm, within which the soil is drawn in relief
_AIM = (0.2, -0.3, 0.05)
_DIGGING = (3.0, -2.4, 1.0)
_AT_TOOL = (0.9, 0.0, -0.1)
LOOKS = {"Rover": (4.2, -5.6, 2.3), "Haptics": (0.7, -1.7, 0.9), "Pendulum": (0.4, -2.4, 0.2)}


def _place(handle: viser.SceneNodeHandle, pose: Pose) -> None:
    handle.position = messages.xyz(pose.position).round(4)
    handle.wxyz = messages.turn(pose.orientation).round(4)


class SceneView:
    def __init__(
        self, server: viser.ViserServer, client: RosClient, downlink: Downlink, shadows: bool
    ) -> None:
        self._downlink = downlink
        self._watch_far = partial(client.watch, through=downlink.carry)
        self._server = server
        self._scene = server.scene
        self._client = client
        self.on_world: Callable[[RoverConfig], None] = lambda _: None
        self._robots: list[Robot] = []  # the one that is followed first
        self._namespaces: list[str] = []  # of their topics
        self._live: tuple[RoverConfig, list[Mechanism]] | None = None
        self._playing = False
        self._eye = np.array(LOOKS["Rover"])
        self._aim = np.array(_AIM)
        self._ground: GroundMesh | None = None
        self._ghost_at = 0.0
        self._drawn: dict[str, object] = {}
        self._lighting = Lighting(self._scene, shadows)
        self._world = self._scene.add_frame("/world", show_axes=False)
        self._pendulum = self._scene.add_frame("/world/pendulum", show_axes=False)
        self._scene.add_frame("/bench", show_axes=False, position=_BENCH)
        self._slave = self._scene.add_icosphere(
            "/bench/slave", 0.016, color=(90, 220, 120), subdivisions=2, visible=False
        )
        self.handle = self._scene.add_transform_controls(
            "/bench/hand",
            0.35,
            disable_rotations=True,
            disable_sliders=True,
            depth_test=False,
            visible=False,
        )
        server.initial_camera.position = LOOKS["Rover"]
        server.initial_camera.look_at = _AIM
        server.initial_camera.fov = 0.75

        self._markers = {
            topic: MarkerView(self._scene, topic, self._place_of)
            for topic in (*_LIVE_MARKERS, "haptic/octree")
        }
        for topic in self._markers:
            watch = self._watch_far if topic.startswith(("rover/", "arm/")) else client.watch
            watch(MarkerArray, topic, latched=topic not in _LIVE_MARKERS)
        client.watch(String, "rover/world", self._on_world, latched=True)
        client.watch(String, "haptic/mode", latched=True)
        self._watch_far(PointCloud2, "rover/ruts", latched=True)
        self._watch_far(PointCloud2, "rover/heaps", latched=True)
        self._watch_far(Path, "navigator/plan", self._on_plan, latched=True)
        self._watch_far(Odometry, "rover/ground_truth")
        self._watch_far(JointState, "joint_states")
        client.watch(PoseStamped, "pendulum/pivot")
        client.watch(PoseStamped, "teleop/ghost")
        client.watch(PoseStamped, "slave/telemetry")

    def _place_of(self, frame: str) -> Place | None:
        fixed = {
            "map": ("/world", 1.0),
            "pendulum_base": ("/world/pendulum", 1.0),
            "haptic_base": ("/bench", BENCH_ZOOM),
        }
        path = self._robots[0].paths.get(frame.rpartition("/")[2]) if self._robots else None
        return (path, 1.0) if path else fixed.get(frame)

    def _on_world(self, message: String) -> None:
        world = read_world(message)
        self._downlink.flush()
        above, _, own = self._client.node.get_namespace().rpartition("/")
        if world.rovers and own not in world.rovers:
            raise RefusedError(
                "this world has several rovers: run the console in the namespace of one"
            )
        members = [name for name in world.rovers if name != own]
        self._namespaces = ["", *(f"{above}/{name}/" for name in members)]
        for namespace in self._namespaces[1:]:
            self._watch_far(Odometry, f"{namespace}rover/ground_truth")
            self._watch_far(JointState, f"{namespace}joint_states")
        self._live = (
            world,
            [world.mechanism, *(load_mechanism(world.rovers[name].rover) for name in members)],
        )
        if not self._playing:
            self._build(*self._live)
        self.on_world(world)

    def _build(self, world: RoverConfig, mechanisms: Sequence[Mechanism]) -> None:
        for robot in self._robots:
            robot.base.remove()
            robot.ghost.remove()
        for view in self._markers.values():
            view.forget()
        self._drawn.clear()
        dug = mechanisms[0].reach * _DUG_REACH if mechanisms[0].arm else 0.0
        sky = world.make_sky(world.make_terrain())
        self._lighting.show(sky)
        self._ground = GroundMesh(self._scene, "/world", sky, dug)
        self._robots = [Robot(self._scene, f"/world/rover{i}", m) for i, m in enumerate(mechanisms)]
        size = round(mechanisms[0].reach / _USUAL_REACH, 1) or 0.1
        self._eye = size * np.array(_DIGGING if mechanisms[0].arm else LOOKS["Rover"])
        self._aim = size * np.array(_AT_TOOL if mechanisms[0].arm else _AIM)
        self._server.initial_camera.position = self._eye
        self._server.initial_camera.look_at = self._aim

    def begin_playback(self, world: RoverConfig, changes: Array) -> None:
        self._playing = True
        self._build(
            world, [load_mechanism(m.rover) for m in world.rovers.values()] or [world.mechanism]
        )
        assert self._ground
        self._ground.draw_changes(changes)

    def show_frame(self, frame: Frame, seconds: float) -> None:
        for robot, (position, turn, angles) in zip(self._robots, frame, strict=True):
            robot.base.position = position
            robot.base.wxyz = turn
            robot.bend(angles)
        self._follow(seconds)

    def end_playback(self) -> None:
        self._playing = False
        if self._live:
            self._build(*self._live)

    def _follow(self, seconds: float) -> None:
        assert self._ground
        self._lighting.update(seconds, self._robots[0].base.position)
        self._world.position = -self._robots[0].base.position
        x, y, _ = self._robots[0].base.position
        self._ground.follow(x, y, seconds)

    def _on_plan(self, message: Path) -> None:
        points = np.array(
            [messages.xyz(pose.pose.position) for pose in message.poses] or [np.zeros(3)] * 2
        )
        segments = np.stack([points[:-1], points[1:]], axis=1)
        self._scene.add_line_segments(
            "/world/plan", segments, (60, 220, 140), thickness=0.05, visible=bool(message.poses)
        )

    def _news(self, topic: str) -> Any:
        """Return a topic's newest message, once."""
        message = self._client.latest.get(topic)
        fresh = message is not self._drawn.get(topic)
        self._drawn[topic] = message
        return message if fresh else None

    def refresh(self) -> None:
        if self._playing:
            return
        if self._ground:
            self._refresh_rovers(self._robots[0], self._ground)
        if slave := self._news("slave/telemetry"):
            self._slave.position = BENCH_ZOOM * messages.xyz(slave.pose.position)
            self._slave.visible = True
        if pivot := self._news("pendulum/pivot"):
            _place(self._pendulum, pivot.pose)
        for topic, view in self._markers.items():
            if array := self._news(topic):
                view.show(array)
        mode = self._client.latest.get("haptic/mode")
        simulated = self._client.value("haptic_bridge", "master") == "simulated"
        self.handle.visible = (
            simulated
            and bool(mode and mode.data != "arm")
            and not self._client.value("haptic_bridge", "task_stage")
            and not self._client.is_silent("haptic_bridge")
        )

    def _refresh_rovers(self, robot: Robot, ground: GroundMesh) -> None:
        for namespace, each in zip(self._namespaces, self._robots, strict=True):
            if truth := self._news(f"{namespace}rover/ground_truth"):
                _place(each.base, truth.pose.pose)
            if joints := self._news(f"{namespace}joint_states"):
                each.bend(dict(zip(joints.name, joints.position, strict=False)))
        self._follow(float(self._client.value("rover", "time") or 0))
        if (ruts := self._news("rover/ruts")) and (heaps := self._client.latest.get("rover/heaps")):
            lowered = messages.read_cloud(ruts, ("x", "y", "depth"))
            raised = messages.read_cloud(heaps, ("x", "y", "height"))
            ground.draw_changes(np.vstack([lowered, raised * (1, 1, -1)]))
        if ghost := self._news("teleop/ghost"):
            _place(robot.ghost, ghost.pose)
            self._ghost_at = time.monotonic()
        apart = (
            np.linalg.norm(robot.ghost.position - robot.base.position)
            + abs(robot.ghost.wxyz - robot.base.wxyz).sum()
        )
        robot.ghost.visible = bool(time.monotonic() - self._ghost_at < 1 and apart > 0.02)

    def ground_under(self, origin: Array, direction: Array) -> Array:
        """Return the point of the map that a click's ray meets."""
        if not self._ground or self._playing:
            raise RefusedError("No live rover is shown.")
        return self._ground.hit(origin - self._world.position, direction)

    def look_at(self, camera: viser.CameraHandle, what: str) -> None:
        hanging = self._world.position + self._pendulum.position - (0, 0, 0.3)
        target = np.array({"Rover": self._aim, "Haptics": _BENCH, "Pendulum": hanging}[what])
        camera.position = self._eye if what == "Rover" else target + np.array(LOOKS[what])
        camera.look_at = target
