"""`sim-nodes demo`: a short mission, given and recorded through topics alone."""

import math
import os
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
from diagnostic_msgs.msg import DiagnosticStatus
from geometry_msgs.msg import PoseStamped, Twist, WrenchStamped
from nav_msgs.msg import Odometry
from rclpy.node import Node
from std_msgs.msg import Float64, Float64MultiArray, String

from sim_nodes.core.errors import RefusedError
from sim_nodes.core.jit import Array
from sim_nodes.ros.commands.demo_report import demo_report
from sim_nodes.ros.common import messages
from sim_nodes.ros.common.client import RosClient
from sim_nodes.ros.common.context import keep_to_loopback, ros_running
from sim_nodes.ros.common.rover_messages import read_world
from sim_nodes.ros.common.supervisor import Nodes, has_console
from sim_nodes.ros.haptic_bridge.markers import FRAME
from sim_nodes.studies.folders import claim_folder, replacing
from sim_nodes.studies.reports.page import Part, write_report
from sim_nodes.studies.scenarios.rover_log import describe_world

_SPEED_UP = 4.0
_FIRST_START = 300.0  # s, with everything to compile on a slow machine
_LEGS = (
    ("driving an arc", (0.16, 0, 0.025), 26),
    ("turning on the spot", (0, 0, -0.12), 9),
    ("crabbing", (0, 0.12, 0), 10),
    ("driving straight", (0.16, 0, 0), 16),
)
_ABOVE_ROCK = np.array([0.045, 0.0, 0.012])
_PRESS = np.array([0, 0, -0.026])
_PRESS_PERIOD = 16.0  # simulated seconds
_RECORDED: dict[str, tuple[type, Callable[..., Array | list[float]]]] = {
    "rover/ground_truth": (Odometry, lambda m: messages.xyz(m.pose.pose.position)[:2]),
    "odom": (Odometry, lambda m: messages.xyz(m.pose.pose.position)[:2]),
    "rover/slip": (Float64MultiArray, lambda m: m.data),
    "rover/sinkage": (Float64MultiArray, lambda m: 1e3 * np.array(m.data)),
    "haptic/force": (WrenchStamped, lambda m: messages.xyz(m.wrench.force)),
    **{
        f"pendulum/{name}": (Float64, lambda m: [m.data])
        for name in ("kinetic_energy", "potential_energy", "energy")
    },
}


class _Mission:
    def __init__(self, client: RosClient, say: Callable[[str], None]) -> None:
        self.client = client
        self._say = say
        self.rows: dict[str, list[list[float]]] = defaultdict(list)
        self._began: float | None = None
        for topic in _RECORDED:
            self._record(topic)
        client.watch(String, "rover/world", latched=True)
        client.watch(DiagnosticStatus, "rover/mode/status", latched=True)
        kinds = {"cmd_vel": Twist, "haptic/hand": PoseStamped, "rover/mode/command": String}
        self._outlets = [client.advertise(kind, topic) for topic, kind in kinds.items()]

    def _record(self, topic: str) -> None:
        kind, read = _RECORDED[topic]

        def note(message: object) -> None:
            if self._began is not None:
                self.rows[topic].append([self.now, *read(message)])

        self.client.watch(kind, topic, note)

    @property
    def now(self) -> float:
        stamp = self.client.latest["rover/ground_truth"].header.stamp
        return messages.from_stamp(stamp) - (self._began or 0)

    def wait_for(self, nodes: Nodes) -> None:
        def ready() -> bool:
            nodes.check()
            heard = {*_RECORDED, "rover/world"} <= set(self.client.latest)
            listening = all(outlet.get_subscription_count() for outlet in self._outlets)
            return heard and listening and self.client.condition("haptic_bridge") == "active"

        self.client.until(ready, "the nodes", _FIRST_START)
        self._began = self.now

    def _play(self, nodes: Nodes, what: str, twist: Sequence[float] | None, seconds: float) -> None:
        """Drive for some time or, with no twist, wait for the mode to end."""
        end = self.now + seconds

        def step() -> bool:
            nodes.check()
            hand = _ABOVE_ROCK + _PRESS * math.sin(math.pi * self.now / _PRESS_PERIOD) ** 4
            self.client.send("haptic/hand", messages.pose(messages.to_stamp(0), FRAME, hand))
            if not twist:
                return self.client.latest["rover/mode/status"].message not in ("idle", "running")
            self.client.send("cmd_vel", messages.twist(twist))
            return self.now >= end

        self._say(f"  t = {self.now:3.0f} s  {what}, and pressing the rock")
        self.client.until(step, what, 120)

    def run(self, nodes: Nodes) -> None:
        for leg in _LEGS:
            self._play(nodes, *leg)
        self.client.send("rover/mode/command", String(data="{do: lift_body, height: 0.15}"))
        self._play(nodes, "lifting the body", None, 0)

    def report(self) -> list[Part]:
        terrain = read_world(self.client.latest["rover/world"]).make_terrain()
        rate = messages.read_values(self.client.diagnostics["haptic_bridge"])["rate_hz"]
        log = {topic: np.array(rows) for topic, rows in self.rows.items()}
        return demo_report(log, terrain, float(rate))


def run_demo(folder: Path, say: Callable[[str], None]) -> None:
    keep_to_loopback()
    os.environ.setdefault("ROS_DOMAIN_ID", str(60 + os.getpid() % 40))
    nodes: dict[str, dict[str, object]] = {
        "haptic_bridge": {"master": "simulated"},
        "rover": {"real_time_factor": _SPEED_UP, "command_timeout": 0.5 * _SPEED_UP},
        "pendulum": {},
    }
    started = time.monotonic()
    with claim_folder(folder, [], True), ros_running([]):
        client = RosClient(Node("demo"))
        try:
            mission = _Mission(client, say)
            client.spin(1.0)
            if client.node.count_subscribers("cmd_vel"):
                raise RefusedError(
                    "something listens to cmd_vel already: stop it, or use another ROS_DOMAIN_ID"
                )
            say("Starting the nodes. A first start compiles for about half a minute.")
            with Nodes(nodes | ({"console": {}} if has_console() else {})) as running:
                mission.wait_for(running)
                mission.run(running)
            world = describe_world(read_world(client.latest["rover/world"]))
            inputs = f"{world}: {', '.join(leg[0] for leg in _LEGS)}, and lifting the body"
            with replacing(folder, ["report.html"]) as staging:
                write_report(staging / "report.html", "sim_nodes demo", mission.report(), inputs)
        finally:
            client.node.destroy_node()
    say(f"Done in {time.monotonic() - started:.0f} s. Report: {folder / 'report.html'}")
