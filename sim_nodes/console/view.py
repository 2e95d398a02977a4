"""The 3D view. The world slides under the rover, so that the camera need never move."""

import time
from collections.abc import Callable
from typing import Any

import numpy as np
from geometry_msgs.msg import PoseStamped
from nav_msgs.msg import Odometry, Path
from sensor_msgs.msg import JointState, PointCloud2
from std_msgs.msg import String
from visualization_msgs.msg import MarkerArray

from sim_nodes.console.ground import Ground
from sim_nodes.console.markers import MarkerView, Place
from sim_nodes.console.robot import Robot
from sim_nodes.core.errors import RefusedError
from sim_nodes.core.jit import Array
from sim_nodes.mechanism import Mechanism, load_mechanism
from sim_nodes.ros.common import messages
from sim_nodes.ros.common.client import Client
from sim_nodes.ros.common.rover_messages import read_world

BENCH_ZOOM = 5.0
_BENCH = (0.9, -2.5, 0.0)  # from the rover, m
_SKY = np.array([176, 140, 116])
_HAZE = np.array([226, 188, 152])
_LIVE_MARKERS = ("rover/wheel_markers", "pendulum/markers", "haptic/markers")
_USUAL_REACH = 1.16  # m: of the default rover
_AIM = (0.2, -0.3, 0.05)
LOOKS = {"Rover": (4.2, -5.6, 2.3), "Haptics": (0.7, -1.7, 0.9), "Pendulum": (0.4, -2.4, 0.2)}


def _place(handle: Any, pose: Any) -> None:
    handle.position = messages.xyz(pose.position).round(4)
    handle.wxyz = messages.turn(pose.orientation).round(4)


class View:
    def __init__(self, server: Any, client: Client, shadows: bool) -> None:
        self._server, self._scene, self._client = server, server.scene, client
        self.on_rover: Callable[[Mechanism], None] = lambda _: None
        self._robot: Robot | None = None
        self._others: dict[str, Robot] = {}  # by the namespace of their topics
        self._size = 1.0  # of the rover, beside the default one
        self._ground: Ground | None = None
        self._ghost_at = 0.0
        self._drawn: dict[str, Any] = {}
        self._light(shadows)
        self._world = self._scene.add_frame("/world", show_axes=False)
        self._pendulum = self._scene.add_frame("/world/pendulum", show_axes=False)
        self._scene.add_frame("/bench", show_axes=False, position=_BENCH)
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
            client.watch(MarkerArray, topic, latched=topic not in _LIVE_MARKERS)
        client.watch(String, "rover/world", self._on_world, latched=True)
        client.watch(PointCloud2, "rover/ruts", latched=True)
        client.watch(Path, "navigator/plan", self._on_plan, latched=True)
        client.watch(Odometry, "rover/ground_truth")
        client.watch(JointState, "joint_states")
        client.watch(PoseStamped, "pendulum/pivot")
        client.watch(PoseStamped, "teleop/ghost")

    def _light(self, shadows: bool) -> None:
        blend = np.linspace(0, 9, 256).clip(0, 1)[:, None, None]
        sky = np.tile(_SKY + blend * (_HAZE - _SKY), (1, 8, 1)).astype(np.uint8)
        self._scene.set_background_image(sky, format="png")
        self._scene.configure_fog(14, 70, color=(196, 146, 106))
        self._scene.configure_environment_map(None)
        self._scene.configure_default_lights(False, False)
        self._scene.add_light_ambient("/sky", color=(255, 240, 228), intensity=1.1)
        self._scene.add_light_directional(
            "/sun", intensity=2.2, cast_shadow=shadows, position=(2, -6, 6)
        )

    def _place_of(self, frame: str) -> Place | None:
        fixed = {
            "map": ("/world", 1.0),
            "pendulum_base": ("/world/pendulum", 1.0),
            "haptic_base": ("/bench", BENCH_ZOOM),
        }
        path = self._robot.paths.get(frame.rpartition("/")[2]) if self._robot else None
        return (path, 1.0) if path else fixed.get(frame)

    def _on_world(self, message: Any) -> None:
        world = read_world(message)
        above, _, own = self._client.node.get_namespace().rpartition("/")
        if world.rovers and own not in world.rovers:
            raise RefusedError(
                "this world has several rovers: run the console in the namespace of one"
            )
        for handle in (self._robot.base, self._robot.ghost) if self._robot else ():
            handle.remove()
        self._ground = Ground(self._scene, "/world", world.make_terrain())
        self._robot = Robot(self._scene, "/world/rover", world.mechanism)
        for name, member in world.rovers.items():
            if name != own and (namespace := f"{above}/{name}") not in self._others:
                self._others[namespace] = Robot(
                    self._scene, f"/world/rover_{name}", load_mechanism(member.rover)
                )
                self._client.watch(Odometry, f"{namespace}/rover/ground_truth")
                self._client.watch(JointState, f"{namespace}/joint_states")
        self._size = round(world.mechanism.reach / _USUAL_REACH, 1) or 0.1
        self._server.initial_camera.position = self._size * np.array(LOOKS["Rover"])
        self._server.initial_camera.look_at = self._size * np.array(_AIM)
        self.on_rover(world.mechanism)

    def _on_plan(self, message: Any) -> None:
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
        if self._robot and self._ground:
            self._refresh_rover(self._robot, self._ground)
        if pivot := self._news("pendulum/pivot"):
            _place(self._pendulum, pivot.pose)
        for topic, view in self._markers.items():
            if array := self._news(topic):
                view.show(array)
        bridge = self._client.diagnostics.get("haptic_bridge")
        self.handle.visible = bool(bridge) and messages.read_values(bridge)["master"] == "simulated"

    def _refresh_rover(self, robot: Robot, ground: Ground) -> None:
        if truth := self._news("rover/ground_truth"):
            _place(robot.base, truth.pose.pose)
            self._world.position = -robot.base.position
            ground.follow(*robot.base.position[:2])
        if joints := self._news("joint_states"):
            robot.bend(dict(zip(joints.name, joints.position, strict=False)))
        for namespace, other in self._others.items():
            if truth := self._news(f"{namespace}/rover/ground_truth"):
                _place(other.base, truth.pose.pose)
            if joints := self._news(f"{namespace}/joint_states"):
                other.bend(dict(zip(joints.name, joints.position, strict=False)))
        if ruts := self._news("rover/ruts"):
            ground.draw_ruts(messages.read_cloud(ruts))
        if ghost := self._news("teleop/ghost"):
            _place(robot.ghost, ghost.pose)
            self._ghost_at = time.monotonic()
        apart = (
            np.linalg.norm(robot.ghost.position - robot.base.position)
            + abs(robot.ghost.wxyz - robot.base.wxyz).sum()
        )
        robot.ghost.visible = bool(time.monotonic() - self._ghost_at < 1 and apart > 0.02)

    def ground_under(self, origin: Array, direction: Array) -> Array | None:
        """Return the point of the map that a click's ray meets."""
        return self._ground.hit(origin - self._world.position, direction) if self._ground else None

    def look_at(self, camera: Any, what: str) -> None:
        hanging = self._world.position + self._pendulum.position - (0, 0, 0.3)
        target = np.array({"Rover": _AIM, "Haptics": _BENCH, "Pendulum": hanging}[what])
        size = self._size if what == "Rover" else 1.0
        camera.position = target * (what != "Rover") + size * np.array(LOOKS[what])
        camera.look_at = size * target
