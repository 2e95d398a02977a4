"""The `haptic_bridge` node. It feeds the servo process, and reports on it."""

import math
import os
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from geometry_msgs.msg import PoseStamped, WrenchStamped
from nav_msgs.msg import Odometry
from rclpy.parameter import Parameter
from sensor_msgs.msg import Joy, PointCloud2
from std_msgs.msg import Bool, Float64, Float64MultiArray, Header, String
from std_srvs.srv import SetBool
from visualization_msgs.msg import MarkerArray

from sim_nodes.core.config import Triple, parse_yaml
from sim_nodes.core.errors import InputError, LinkError
from sim_nodes.core.fields import MAP
from sim_nodes.core.jit import Array
from sim_nodes.core.plugins import is_plugin
from sim_nodes.haptics import Tool
from sim_nodes.haptics.geometry.material import WALL_VALUES, Wall
from sim_nodes.haptics.geometry.scene import SceneFile
from sim_nodes.master import safety
from sim_nodes.master.axes import gentle, is_confirmed
from sim_nodes.master.commands import FRESH
from sim_nodes.master.exchange import ServoReport, Setup
from sim_nodes.master.health import Monitor
from sim_nodes.master.process import ServoProcess, choose_master
from sim_nodes.master.simulated import Hand, Script
from sim_nodes.master.stick import stick_axes
from sim_nodes.master.ticks import start_tick_log
from sim_nodes.ros.common import messages
from sim_nodes.ros.common.messages import ERROR, OK, WARN
from sim_nodes.ros.common.node import LATCHED, SimNode, run_node
from sim_nodes.ros.common.parameters import BridgeParameters
from sim_nodes.ros.haptic_bridge.joy import JoyHand
from sim_nodes.ros.haptic_bridge.markers import (
    FRAME,
    offer_handle,
    scene_markers,
    tool_markers,
)
from sim_nodes.ros.haptic_bridge.scenes import (
    Built,
    Scenes,
    Slot,
    build_cloud,
    build_scene,
    read_scene,
)

_MOST_CLOUD_POINTS = 5_000_000
_LEASE = 1.0  # s for which `haptic/hold` holds the hand
_REDRAW = 5e-4  # m of the master's by which an object moves before it is drawn again


_TOPICS = {
    "pose": PoseStamped,
    "force": WrenchStamped,
    "tool": Odometry,
    "contact_force": WrenchStamped,
    "stick": Joy,
    "markers": MarkerArray,
}
_STREAMS = ("pose", "force", "tool", "contact_force")
_LATCHED_TOPICS = {"octree": MarkerArray, "mode": String}


class HapticBridge(SimNode[BridgeParameters]):
    def __init__(self) -> None:
        super().__init__("haptic_bridge", BridgeParameters)
        params = self.params
        profile, port, warning = choose_master(
            params.master, params.port, params.profile, self.get_namespace()
        )
        if warning:
            self.get_logger().warning(warning)
        if port is None:
            self._master = "simulated"
        elif profile.over_ros:
            self._master = "ros"
        elif is_plugin(profile.protocol):
            self._master = profile.protocol
        else:
            self._master = f"{'serial' if params.master == 'auto' else params.master} on {port}"
        self._held_back = self._master != "simulated" and not is_confirmed(profile)
        if self._held_back:
            profile = gentle(profile)
            self.get_logger().warning(
                f"force is held to {profile.max_force:g} N until `sim-nodes device-check "
                f"--axes` has been passed"
            )
        if params.tick_log:
            start_tick_log(Path(params.tick_log))
        self._workspace_scale = profile.workspace_scale
        self._tool = Tool.parse(parse_yaml(params.tool, "tool"), "tool").build()
        script = Script.from_file(params.hand_script) if params.hand_script else None
        self._task = None
        if params.task:
            from sim_nodes.ros.haptic_bridge.task import LiveTask

            self._task = LiveTask(params.task, profile, params.blind)
        self._max_force = profile.max_force
        self._shown = build_scene(read_scene("empty" if self._task else params.scene))
        if self._task:
            self._shown = self._shown._replace(cubes=self._task.markers.solids)
        self._scenes = Scenes(self._shown, lambda text: self.warn("haptic/scene", text))
        self._shifts: Array | None = None  # of the objects, as last drawn
        self._condition = ""
        self._held_until = math.inf
        self._out = self.advertise(_TOPICS, "haptic/")
        self._out |= self.advertise(_LATCHED_TOPICS, "haptic/", LATCHED)
        self._connect()

        remote = self._task.make_remote if self._task else None
        setup = Setup(profile, port, self._tool, Hand(), script, params.tick_log, remote)
        self._servo = ServoProcess(setup, self._shown.stage)
        self._commands = self._servo.commands
        self._monitor = Monitor(self._servo)
        self._health = self._monitor.check()
        self._set_mode(params.mode)
        if self._task and not params.blind:
            delay = self._task.config.delay if params.delay is None else params.delay
            self.set_parameters([Parameter("delay", value=float(delay))])

    def _connect(self) -> None:
        self.listen(PoseStamped, "haptic/hand", self._on_hand)
        self.listen(PoseStamped, "haptic/hold", partial(self._on_hand, lease=_LEASE), 1)
        self.listen(Bool, "haptic/button", lambda m: self._commands.press_button(m.data))
        self.listen(String, "haptic/scene", partial(self._on_scene, "own"))
        self.listen(String, "haptic/ground", partial(self._on_scene, "ground"), LATCHED)
        self.listen_to_sensor(PointCloud2, "haptic/cloud", self._on_cloud)
        self.listen(WrenchStamped, "haptic/external_force", self._on_outside_force)
        self.listen(Float64, "haptic/drag", lambda m: self._commands.drag(m.data))
        self.listen(Float64MultiArray, "haptic/wall", self._on_wall)
        self.offer("haptic/emergency_stop", lambda: self._commands.stop(True))
        self.offer("haptic/release", lambda: self._commands.stop(False))
        if self._master == "simulated":
            offer_handle(self, self._on_hand)
        self._joy = JoyHand(self, self._move_hand, lambda closed: self._commands.grip(closed))
        if self._task:
            self.listen(Bool, "haptic/grip", lambda m: self._commands.grip(m.data))
            self.every(0.25, self._diagnose)
        if self._task and not self.params.blind:
            self.offer("haptic/reset", self._reset_task)
            self.create_service(SetBool, "haptic/pause", self._on_pause)
        self._publishing = self.every(1 / self.params.publish_rate, self._publish)
        self.every(0.05, self._tend)
        self.every(1.0, self._check_health)

    def destroy_node(self) -> None:
        self._servo.close()
        super().destroy_node()

    def _set_mode(self, mode: str) -> None:
        self._commands.drive(mode == "drive")
        self._out["mode"].publish(String(data=mode))
        if mode != "touch" and self.params.scene not in ("", "empty"):
            self.warn("scene", f"is felt in touch mode, and this is {mode} mode")

    def reconfigure(self, params: BridgeParameters, given: set[str]) -> None:
        if params.blind:
            raise InputError("a study's trial cannot be changed")
        if "scene" in given:
            self._request_scene("own", partial(build_scene, read_scene(params.scene)))
        if "delay" in given and params.delay is not None:
            self._commands.set_delay(params.delay)
        self._set_mode(params.mode)

    def _request_scene(self, slot: Slot, build: Callable[[], Built]) -> None:
        if self._task:
            raise InputError("a task has its own solids")
        self._scenes.request(slot, build)

    def _reset_task(self) -> None:
        self._commands.let_go()
        self._commands.reset_task()

    def _on_pause(self, request: SetBool.Request, response: SetBool.Response) -> SetBool.Response:
        self._commands.pause(request.data)
        response.success = True
        return response

    def _move_hand(self, position: Array, turn: Array) -> bool:
        if admitted := not self._task or self._task.admits(position):
            self._commands.move_hand(position, turn)
        return admitted

    def _origin_in(self, frame: str) -> Triple:
        """Return where `haptic_base` is in a message's frame. Their axes are parallel."""
        name = frame.strip("/")
        if name not in ("", FRAME, MAP):
            raise InputError(f"is in the frame '{frame}': transform it to {FRAME} or {MAP} first")
        return self.params.position if name == MAP else (0.0, 0.0, 0.0)

    def _on_hand(self, message: PoseStamped, lease: float = math.inf) -> None:
        position = messages.xyz(message.pose.position) - self._origin_in(message.header.frame_id)
        if self._move_hand(position, messages.turn(message.pose.orientation)):
            self._held_until = time.monotonic() + lease

    def _on_wall(self, message: Float64MultiArray) -> None:
        if len(message.data) != len(WALL_VALUES):
            raise InputError("needs four values: rise, mass, damping and stiffness")
        self._commands.follow_wall(Wall.parse(dict(zip(WALL_VALUES, message.data, strict=True))))

    def _on_outside_force(self, message: WrenchStamped) -> None:
        self._commands.push(message.header.frame_id, messages.xyz(message.wrench.force))

    def _on_scene(self, slot: Slot, message: String) -> None:
        """Even reading it is left to the background: a node that is held up loses its force."""
        self._request_scene(
            slot, lambda: build_scene(SceneFile.parse(parse_yaml(message.data, "scene")))
        )

    def _on_cloud(self, message: PointCloud2) -> None:
        if message.width * message.height > _MOST_CLOUD_POINTS:
            raise InputError(f"a cloud may have at most {_MOST_CLOUD_POINTS} points")
        points = messages.read_cloud(message) - self._origin_in(message.header.frame_id)
        self._request_scene("own", partial(build_cloud, points, self.params.cloud_resolution))

    def _publish(self) -> None:
        stamp = self.stamp()
        frame = self._shown.frame
        out = self._out
        report = self._servo.report()
        if not (report.ticks and self._servo.alive):
            return
        if out["pose"].get_subscription_count():
            out["pose"].publish(messages.pose(stamp, frame, report.position, report.turn))
        if out["force"].get_subscription_count():
            out["force"].publish(messages.wrench(stamp, frame, report.force, report.sent_torque))
        # A hand that feels nothing sinks into the wall, and no slave is to follow it there. An arm
        # limits its force to what the hand feels, and must be led out of the ground.
        waiting = self.params.mode == "arm" and report.state == safety.WAITING
        if report.state != safety.ACTIVE and not waiting:
            return
        if out["tool"].get_subscription_count() or out["contact_force"].get_subscription_count():
            wrench = report.contact_force, report.torque
            out["contact_force"].publish(messages.wrench(stamp, frame, *wrench))
            state = report.tool, report.tool_turn, (*report.tool_velocity, 0, 0, 0)
            out["tool"].publish(messages.odometry(stamp, (frame, frame), *state))

    def _tend(self) -> None:
        """Keep the servo going, hand it any new scene, and publish what is needed less often."""
        if not self._servo.alive:
            self._out["force"].publish(messages.wrench(self.stamp(), self._shown.frame, (0, 0, 0)))
            raise LinkError("the servo process has ended or frozen, so a zero force was sent")
        self._servo.beat()
        heard = any(self._out[name].get_subscription_count() for name in _STREAMS)
        if heard == self._publishing.is_canceled():
            self._publishing.reset() if heard else self._publishing.cancel()
        if time.monotonic() > self._held_until:
            self._held_until = math.inf
            self._commands.let_go()
        if (scene := self._scenes.current(self.params.mode in ("probe", "arm"))) is not self._shown:
            self._commands.follow_wall(None)
            self._servo.set_stage(scene.stage)
            self._shown = scene
            self._shifts = None
        report = self._servo.report()
        if report.log_errno:
            self._lose_tick_log(os.strerror(report.log_errno))
        self._draw(report)
        self._joy.rumble(math.hypot(*report.force) / self._max_force)
        live = time.monotonic() - report.time < FRESH and report.state == safety.ACTIVE
        if self.params.mode == "drive" and live:
            axes = stick_axes(report.handle)
            stick = Joy(header=Header(stamp=self.stamp()), axes=axes, buttons=[int(report.button)])
            self._out["stick"].publish(stick)

    def _lose_tick_log(self, reason: str) -> None:
        """A task's trial is scored from its log, and so cannot go on without it."""
        message = f"{self.params.tick_log} cannot be written: {reason}"
        if self._task:
            raise LinkError(f"{message}. The force is off, and the trial does not count")
        self.warn("tick_log", f"{message}. It ends here")

    def _draw(self, report: ServoReport) -> None:
        shown = self._shown
        position = self.params.position
        self.broadcast(lambda: [messages.transform(self.stamp(), (MAP, FRAME), position)])
        moved = math.inf if self._shifts is None else abs(report.shifts - self._shifts).max()
        if moved > _REDRAW * shown.stage.scale:
            self._shifts = report.shifts
            cubes = shown.cubes if self.params.mode != "arm" else []  # they would hide the trench
            self._out["octree"].publish(scene_markers(cubes, report.shifts))
        if self._out["markers"].get_subscription_count():
            scale = shown.stage.scale * self._workspace_scale
            drawn = tool_markers(shown.frame, scale, self._tool, report)
            if self._task:
                drawn.markers[0:1] = self._task.markers.moving(report)
            self._out["markers"].publish(drawn)

    def _check_health(self) -> None:
        health = self._health = self._monitor.check()
        if health.text != self._condition:
            self._condition = health.text
            line = f"master ({self._master}): {health.text}"
            if health.faulty:
                self.get_logger().error(line)
            else:
                self.get_logger().info(line)
        self._diagnose()

    def _diagnose(self) -> None:
        health = self._health
        values = {"master": self._master, "axes_confirmed": not self._held_back, **health.figures}
        text = health.text
        if self._task:
            values |= self._task.status(self._servo.report())
            text += f"; {values['task']}" if "task" in values else ""
        self.diagnose(OK if health.sound else ERROR if health.faulty else WARN, text, values)


def main() -> None:
    run_node(HapticBridge)
