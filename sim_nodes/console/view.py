"""The 3D view. The world slides under the rover, so that the camera need never move."""

import time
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
from sim_nodes.core.jit import Array
from sim_nodes.ros.common import messages
from sim_nodes.ros.common.client import Client
from sim_nodes.ros.common.rover_messages import read_world

BENCH_ZOOM = 5.0
_BENCH = (0.9, -2.5, 0.0)  # from the rover, m
_SKY = np.array([176, 140, 116])
_HAZE = np.array([226, 188, 152])
_LIVE_MARKERS = ("rover/wheel_markers", "pendulum/markers", "haptic/markers")
_AIM = (0.2, -0.3, 0.05)
LOOKS = {"Rover": (4.2, -5.6, 2.3), "Haptics": (0.7, -1.7, 0.9), "Pendulum": (0.4, -2.4, 0.2)}


def _place(handle: Any, pose: Any) -> None:
    handle.position = messages.xyz(pose.position).round(4)
    handle.wxyz = messages.turn(pose.orientation).round(4)


class View:
    def __init__(self, server: Any, client: Client, shadows: bool) -> None:
        self._scene, self._client = server.scene, client
        self._robot: Robot | None = None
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
        client.watch(String, "robot_description", self._on_robot, latched=True)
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
        path = self._robot.paths.get(frame) if self._robot else None
        return (path, 1.0) if path else fixed.get(frame)

    def _on_robot(self, message: Any) -> None:
        self._robot = Robot(self._scene, "/world", message.data)

    def _on_world(self, message: Any) -> None:
        self._ground = Ground(self._scene, "/world", read_world(message).make_terrain())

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
        camera.position = target * (what != "Rover") + LOOKS[what]
        camera.look_at = target
