"""An ordinary client of the ROS interface, as the demo, the keys and the console use it."""

import functools
import math
import time
from collections.abc import Callable
from typing import Any, TypeVar

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from geometry_msgs.msg import Twist
from rcl_interfaces.srv import GetParameters, SetParametersAtomically
from rclpy.client import Client
from rclpy.clock import Clock, ClockType
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.parameter import Parameter, parameter_value_to_python
from rclpy.publisher import Publisher
from rclpy.subscription import Subscription
from rclpy.task import Future
from std_msgs.msg import Bool, String
from std_srvs.srv import SetBool, Trigger

from sim_nodes.core.errors import LinkError, SimNodesError
from sim_nodes.core.fields import Numbers
from sim_nodes.ros.common import messages
from sim_nodes.ros.common.node import LATCHED

_Value = TypeVar("_Value")
Reply = Future
_SILENCE = 4.0  # s
_STOPS = ("rover/emergency_stop", "slave/stop")
_RELEASES = ("rover/release", "slave/release")
_OTHERS: tuple[str, ...] = (
    "rover/reset",
    "pendulum/reset",
    "haptic/emergency_stop",
    "haptic/release",
    "haptic/reset",
)
_OTHERS += ("navigator/cancel", "teleop/stop")
_RETRY = 0.25  # s
_INSISTENCE = 1.0  # s for which a stop is repeated at least, in case a release overtakes it


class RosClient:
    """Keeps the newest message of each topic that it watches. Nothing here waits but `until`."""

    def __init__(self, node: Node) -> None:
        self.node = node
        self.latest: dict[str, Any] = {}
        self.diagnostics: dict[str, DiagnosticStatus] = {}
        """The newest status of each node in our namespace, by its name."""
        self._heard: dict[str, float] = {}
        self._publishers: dict[str, Publisher] = {}
        self._services: dict[str, Client] = {}
        self._streams: dict[str, Callable[[], Subscription]] = {}
        self._subscriptions: dict[str, Subscription] = {}
        self._following = True
        self._stopped_at: float | None = None  # while a stop is being repeated
        self._executor: SingleThreadedExecutor | None = None
        node.create_subscription(DiagnosticArray, "/diagnostics", self._on_diagnostics, 10)

    def _on_diagnostics(self, message: DiagnosticArray) -> None:
        for status in message.status:
            namespace, _, name = status.name.rpartition("/")
            if (namespace or "/") == self.node.get_namespace():
                self.diagnostics[name] = status
                self._heard[name] = time.monotonic()

    def is_silent(self, node: str) -> bool:
        """Tell whether a node that did report on /diagnostics has ceased to."""
        return time.monotonic() - self._heard.get(node, math.inf) > _SILENCE

    def value(self, node: str, key: str) -> str:
        """Return a value of a node's last report, or nothing."""
        return (
            messages.read_values(self.diagnostics[node]).get(key, "")
            if node in self.diagnostics
            else ""
        )

    def condition(self, node: str) -> str:
        """Return what a node last said of itself on /diagnostics, if anything."""
        return self.diagnostics[node].message if node in self.diagnostics else ""

    def watch(
        self,
        kind: type[_Value],
        topic: str,
        then: Callable[[_Value], object] | None = None,
        latched: bool = False,
        through: Callable[[str, Callable[[], None]], None] = lambda topic, take: take(),
    ) -> None:
        """Keep a topic's newest message, and pass each to `then`. `through` may put that off."""

        def keep(message: _Value) -> None:
            try:
                if then:
                    then(message)
                self.latest[topic] = message
            except SimNodesError as error:
                self.node.get_logger().warning(
                    f"{topic}: dropped: {error}", throttle_duration_sec=2
                )

        def hear(message: _Value) -> None:
            through(topic, functools.partial(keep, message))

        subscribe = functools.partial(self.node.create_subscription, kind, topic, hear)
        if latched:
            subscribe(LATCHED)
        else:
            self._streams[topic] = functools.partial(subscribe, 5)
            self.follow_streams(self._following)

    def follow_streams(self, following: bool) -> None:
        """Drop or take up what is watched and not latched. Unheard, it is not even made."""
        self._following = following
        for topic, subscribe in self._streams.items():
            if following and topic not in self._subscriptions:
                self._subscriptions[topic] = subscribe()
            elif not following and topic in self._subscriptions:
                self.node.destroy_subscription(self._subscriptions.pop(topic))

    def advertise(self, kind: type, topic: str) -> Publisher:
        """Do this early: what is sent before the other side has found us is lost."""
        if topic not in self._publishers:
            self._publishers[topic] = self.node.create_publisher(kind, topic, 10)
        return self._publishers[topic]

    def send(self, topic: str, message: object) -> None:
        self.advertise(type(message), topic).publish(message)

    def service(self, kind: type, name: str) -> Client:
        if name not in self._services:
            self._services[name] = self.node.create_client(kind, name)
        return self._services[name]

    def _ask(self, kind: type, name: str, **fields: object) -> Future | None:
        """Return a future, or None if nobody offers the service."""
        client = self.service(kind, name)
        return (
            client.call_async(client.srv_type.Request(**fields))
            if client.wait_for_service(0.3)
            else None
        )

    def trigger(self, name: str) -> Future | None:
        return self._ask(Trigger, name)

    def pause(self, paused: bool) -> Future | None:
        """Pause or resume the rover, and any task."""
        if self.value("haptic_bridge", "task"):
            self._ask(SetBool, "haptic/pause", data=paused)
        return self._ask(SetBool, "rover/pause", data=paused)

    def set_parameters(self, node: str, **values: object) -> Future | None:
        parameters = [
            Parameter(name, value=value).to_parameter_msg() for name, value in values.items()
        ]
        return self._ask(
            SetParametersAtomically, f"{node}/set_parameters_atomically", parameters=parameters
        )

    def get_parameter(self, node: str, name: str, then: Callable[[object], object]) -> None:
        if future := self._ask(GetParameters, f"{node}/get_parameters", names=[name]):
            future.add_done_callback(
                lambda done: then(parameter_value_to_python(done.result().values[0]))
            )

    def prepare_driving(self) -> None:
        self.advertise(Twist, "teleop/cmd_vel")
        self.advertise(String, "rover/mode/command")
        for name in (*_STOPS, *_RELEASES, *_OTHERS):
            self.service(Trigger, name)
        self.watch(Bool, "rover/stopped", latched=True)
        self.node.create_timer(
            _RETRY, self._repeat_stop, clock=Clock(clock_type=ClockType.STEADY_TIME)
        )

    def drive(self, twist: Numbers) -> None:
        """Send (vx, vy, wz) through the delayed link if there is one, and else to the rover."""
        if self.advertise(Twist, "teleop/cmd_vel").get_subscription_count():
            self.send("teleop/cmd_vel", messages.twist(twist))
            return
        topic = self.node.resolve_topic_name("cmd_vel")
        if listeners := self.node.get_subscriptions_info_by_topic(topic):
            stamped = listeners[0].topic_type.endswith("Stamped")
            self.send("cmd_vel", messages.twist(twist, messages.to_stamp(0) if stamped else None))

    @property
    def stopped(self) -> bool:
        """Whether an emergency stop is in force, or on its way."""
        latched = self.latest.get("rover/stopped")
        return self._stopped_at is not None or bool(latched and latched.data)

    def emergency_stop(self) -> None:
        """Latch the rover and the slave. It is repeated until the rover says that it holds."""
        self._stopped_at = time.monotonic()
        self._repeat_stop()

    def _repeat_stop(self) -> None:
        if self._stopped_at is None:
            return
        latched = self.latest.get("rover/stopped")
        if latched and latched.data and time.monotonic() - self._stopped_at > _INSISTENCE:
            self._stopped_at = None
            return
        for name in _STOPS:
            self.trigger_if_there(name)

    def release(self) -> None:
        """End an emergency stop."""
        self._stopped_at = None
        for name in _RELEASES:
            self.trigger_if_there(name)

    def trigger_if_there(self, name: str) -> None:
        if self.service(Trigger, name).service_is_ready():
            self.trigger(name)

    def spin(self, seconds: float) -> None:
        """Take messages for a while. Only for a node that nothing else spins."""
        if not self._executor:
            self._executor = SingleThreadedExecutor()
            self._executor.add_node(self.node)
        end = time.monotonic() + seconds
        while time.monotonic() < end:
            # Given a new time-out, rclpy starts its round afresh, and starves what comes last.
            self._executor.spin_once(0.01)

    def until(self, condition: Callable[[], _Value], what: str, timeout: float = 30.0) -> _Value:
        """Spin until `condition` gives something, and return that."""
        end = time.monotonic() + timeout
        while not (result := condition()):
            if time.monotonic() > end:
                raise LinkError(f"gave up waiting for {what} after {timeout:g} s")
            self.spin(0.02)
        return result
