"""The `haptic_bridge` node. It feeds the servo process, and reports on it."""

import threading
import time
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from geometry_msgs.msg import PoseStamped, WrenchStamped
from nav_msgs.msg import Odometry
from sensor_msgs.msg import Joy, PointCloud2
from std_msgs.msg import Bool, Float64, Float64MultiArray, Header, String
from visualization_msgs.msg import MarkerArray

from sim_nodes.config import parse_yaml
from sim_nodes.errors import InputError, LinkError, SimNodesError
from sim_nodes.haptics import Material, Octree, Tool
from sim_nodes.haptics.scene import SceneFile, cloud_octree, default_scene
from sim_nodes.haptics.slave import Wall
from sim_nodes.haptics.state import pack_world
from sim_nodes.jit import Array
from sim_nodes.master import safety
from sim_nodes.master.exchange import Setup, Stage
from sim_nodes.master.process import ServoProcess, choose_master, percentiles
from sim_nodes.master.servo import STICK_TRAVEL
from sim_nodes.master.simulated import Hand, Script
from sim_nodes.ros import messages
from sim_nodes.ros.haptic_markers import (
    FRAME,
    cube_markers,
    offer_handle,
    scene_markers,
    tool_markers,
)
from sim_nodes.ros.messages import ERROR, MAP, OK, WARN
from sim_nodes.ros.node import LATCHED, SimNode, run_node
from sim_nodes.ros.parameters import BridgeParameters
from sim_nodes.ros.ros_device import ForceTopic

_FRESH = 0.25  # s for which an outside force, or a press of the button, holds
_MOST_CLOUD_POINTS = 5_000_000


class _Built(NamedTuple):
    stage: Stage
    frame: str
    cubes: list[Any]
    probing: bool = False


def _read_scene(name: str) -> SceneFile:
    if name in ("", "empty"):
        return SceneFile(scene=() if name else default_scene())
    return SceneFile.from_file(name)


def _build(scene: SceneFile, extra: Sequence[Octree] = ()) -> _Built:
    solids = [(item.build(), item.movable) for item in scene.scene] + [
        (solid, None) for solid in extra
    ]
    frame = scene.frame or FRAME
    stage = Stage(pack_world(solids), scene.origin, scene.scale)
    return _Built(stage, frame, cube_markers(frame, [solid for solid, _ in solids]))


class HapticBridge(SimNode[BridgeParameters]):
    def __init__(self) -> None:
        super().__init__("haptic_bridge", BridgeParameters)
        params = self.params
        profile, port, warning = choose_master(params.master, params.port, params.profile)
        if warning:
            self.get_logger().warning(warning)
        self._master = (
            "ros" if profile.over_ros else f"{profile.protocol} on {port}" if port else "simulated"
        )
        self._tool = Tool.parse(parse_yaml(params.tool, "tool"), "tool").build()
        script = Script.from_file(params.hand_script) if params.hand_script else None
        self._shown = self._own = _build(_read_scene(params.scene))
        self._workspace_scale = profile.workspace_scale
        self._outside: dict[str, tuple[float, Array]] = {}
        self._wanted: Callable[[], _Built] | None = None
        self._builder: threading.Thread | None = None
        self._finished: list[_Built | SimNodesError] = []
        self._shifts: Array | None = None
        self._connect()

        setup = Setup(profile, port, self._tool, Hand(), script, self.get_namespace())
        if profile.over_ros:
            zero = ForceTopic(self, profile).zero
            self._servo = ServoProcess(setup, self._own.stage, "sim_nodes.ros.ros_device", zero)
        else:
            self._servo = ServoProcess(setup, self._own.stage)
        self._orders, self._condition = self._servo.orders, ""
        self._counted = (time.monotonic(), 0, self._servo.lateness.copy())
        self._set_mode(params.mode)

    def _connect(self) -> None:
        topics = {
            "pose": PoseStamped,
            "force": WrenchStamped,
            "tool": Odometry,
            "contact_force": WrenchStamped,
        }
        topics |= {"stick": Joy, "markers": MarkerArray}
        self._out = {
            name: self.create_publisher(kind, f"haptic/{name}", 10) for name, kind in topics.items()
        }
        for name, kind in (("octree", MarkerArray), ("mode", String)):
            self._out[name] = self.create_publisher(kind, f"haptic/{name}", LATCHED)
        self.listen(PoseStamped, "haptic/hand", self._on_hand)
        self.listen(Bool, "haptic/button", self._on_button)
        self.listen(String, "haptic/scene", self._on_scene)
        self.listen(PointCloud2, "haptic/cloud", self._on_cloud, 1)
        self.listen(WrenchStamped, "haptic/external_force", self._on_outside_force)
        self.listen(Float64, "haptic/drag", self._on_drag)
        self.listen(Float64MultiArray, "haptic/wall", self._on_wall)
        self.offer("haptic/emergency_stop", lambda: self._latch(True))
        self.offer("haptic/release", lambda: self._latch(False))
        if self._master == "simulated":
            offer_handle(self, self._on_hand)
        self.every(1 / self.params.publish_rate, self._publish)
        self.every(0.05, self._draw)
        self.every(1.0, self._diagnose)

    def destroy_node(self) -> None:
        self._servo.close()
        super().destroy_node()

    def _latch(self, stopped: bool) -> None:
        self._orders["stopped"] = stopped

    def _set_mode(self, mode: str) -> None:
        self._orders["driving"] = mode == "drive"
        self._out["mode"].publish(String(data=mode))

    def reconfigure(self, params: BridgeParameters, changed: set[str]) -> None:
        if "scene" in changed:
            scene = _read_scene(params.scene)
            self._wanted = lambda: _build(scene)
        elif self.params.mode == "probe" != params.mode:
            self._wanted = lambda: self._own
        self._set_mode(params.mode)

    def _on_hand(self, message: Any) -> None:
        self._orders["hand"] = messages.xyz(message.pose.position)
        self._orders["hand_given"] = True

    def _on_button(self, message: Any) -> None:
        self._orders["button_until"] = (time.monotonic() + _FRESH) * message.data

    def _on_drag(self, message: Any) -> None:
        if not 0 <= message.data <= 1:
            raise InputError(f"must be from 0 to 1, not {message.data}")
        self._orders["drag"] = message.data

    def _on_wall(self, message: Any) -> None:
        keys = ("height", "mass", "damping", "stiffness")
        if len(message.data) != len(keys):
            raise InputError("needs four values: rise, mass, damping and stiffness")
        wall = Wall.parse(dict(zip(keys, message.data, strict=True)))
        self._orders["wall"] = [getattr(wall, key) for key in keys]

    def _on_outside_force(self, message: Any) -> None:
        """Forces with different frame ids come from different sources, and add."""
        now = time.monotonic()
        self._outside[message.header.frame_id] = (now + _FRESH, messages.xyz(message.wrench.force))
        self._outside = {source: entry for source, entry in self._outside.items() if entry[0] > now}
        self._orders["outside_force"] = sum(force for _, force in self._outside.values())
        self._orders["outside_until"] = min(until for until, _ in self._outside.values())

    def _on_scene(self, message: Any) -> None:
        scene = SceneFile.parse(parse_yaml(message.data, "scene"))
        self._wanted = lambda: _build(scene)

    def _on_cloud(self, message: Any) -> None:
        if message.width * message.height > _MOST_CLOUD_POINTS:
            raise InputError(f"a cloud may have at most {_MOST_CLOUD_POINTS} points")
        points = messages.read_cloud(message)
        resolution = self.params.cloud_resolution
        self._wanted = lambda: _build(
            SceneFile(scene=()), [cloud_octree(points, resolution, Material())]
        )

    def _build_in_background(self, wanted: Callable[[], _Built], probing: bool) -> None:
        try:
            self._finished.append(wanted()._replace(probing=probing))
        except SimNodesError as error:
            self._finished.append(error)

    def _change_scene(self) -> None:
        """Hand over a finished scene, and start on the newest request."""
        while self._finished:
            if isinstance(built := self._finished.pop(0), SimNodesError):
                self.warn("haptic/scene", f"kept the old scene: {built}")
            else:
                self._orders["wall"] = 0.0
                self._servo.set_stage(built.stage)
                self._shown, self._shifts = built, None
                self._own = self._own if built.probing else built
        if self._wanted and not (self._builder and self._builder.is_alive()):
            self._builder = threading.Thread(
                target=self._build_in_background,
                args=(self._wanted, self.params.mode == "probe"),
                daemon=True,
            )
            self._wanted = None
            self._builder.start()

    def _publish(self) -> None:
        stamp, frame = self.stamp(), self._shown.frame
        if not self._servo.alive:
            self._out["force"].publish(messages.wrench(stamp, frame, (0, 0, 0)))
            raise LinkError("the servo process has ended or frozen; the force was set to zero")
        report, out = self._servo.report(), self._out
        if not report["ticks"]:
            return
        out["pose"].publish(messages.pose(stamp, frame, report["position"]))
        out["force"].publish(messages.wrench(stamp, frame, report["force"]))
        if out["tool"].get_subscription_count() or out["contact_force"].get_subscription_count():
            out["contact_force"].publish(
                messages.wrench(stamp, frame, report["contact_force"], report["torque"])
            )
            motion = (*report["tool_velocity"], 0, 0, 0)
            out["tool"].publish(
                messages.odometry(
                    stamp, (frame, frame), report["tool"], report["tool_turn"], motion
                )
            )

    def _draw(self) -> None:
        if not self._servo.alive:
            return
        self._servo.beat()
        self._change_scene()
        report, shown = self._servo.report(), self._shown
        self.broadcast(
            lambda: [messages.transform(self.stamp(), (MAP, FRAME), self.params.position)]
        )
        if (
            self._shifts is None
            or abs(report["shifts"] - self._shifts).max() > 5e-4 * shown.stage.scale
        ):
            self._shifts = report["shifts"]
            self._out["octree"].publish(scene_markers(shown.cubes, self._shifts))
        if self._out["markers"].get_subscription_count():
            scale = shown.stage.scale * self._workspace_scale
            self._out["markers"].publish(tool_markers(shown.frame, scale, self._tool, report))
        live = time.monotonic() - report["time"] < _FRESH and report["state"] == safety.ACTIVE
        if self.params.mode == "drive" and live:
            axes = np.clip(report["handle"] / STICK_TRAVEL, -1, 1).tolist()
            self._out["stick"].publish(
                Joy(header=Header(stamp=self.stamp()), axes=axes, buttons=[int(report["button"])])
            )

    def _diagnose(self) -> None:
        report = self._servo.report()
        then, ticks, lateness = self._counted
        self._counted = (time.monotonic(), report["ticks"], self._servo.lateness.copy())
        median, p99 = percentiles(self._counted[2] - lateness, (0.5, 0.99))
        problem = report["problem"].decode(errors="replace")
        text = (
            (problem or safety.REASONS[report["state"]])
            if report["ticks"]
            else "starting the servo"
        )
        level = (
            OK
            if text == "active"
            else ERROR
            if problem or report["state"] == safety.STOPPED
            else WARN
        )
        if text != self._condition:
            self._condition = text
            self.get_logger().info(f"{self._master} master: {text}")
        values = {
            "master": self._master,
            "rate_hz": float(report["ticks"] - ticks) / (self._counted[0] - then),
            "lateness_median_us": median,
            "lateness_p99_us": p99,
            "missed_ticks": report["missed"],
            "link_errors": report["link_errors"],
            "scenes": report["scenes"],
            "servo_pid": self._servo.process.pid,
        }
        self.diagnose(level, text, values)


def main() -> None:
    run_node(HapticBridge)


if __name__ == "__main__":
    main()
