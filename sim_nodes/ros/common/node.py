"""What all nodes share: checked parameters, guarded callbacks, TF, diagnostics and a clean exit."""

import functools
import gc
import signal
import sys
from collections.abc import Callable, Mapping, Sequence
from importlib.util import find_spec
from typing import Any, Generic, TypeVar

from builtin_interfaces.msg import Time
from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import TransformStamped
from pydantic.fields import FieldInfo
from rcl_interfaces.msg import (
    FloatingPointRange,
    IntegerRange,
    ParameterDescriptor,
    SetParametersResult,
)
from rclpy.clock import Clock, ClockType
from rclpy.executors import Executor, SingleThreadedExecutor
from rclpy.node import Node
from rclpy.parameter import Parameter
from rclpy.publisher import Publisher
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy, qos_profile_sensor_data
from rclpy.subscription import (
    Subscription,
    SubscriptionEventCallbacks,  # Humble has no `event_handler`
)
from rclpy.timer import Timer
from std_srvs.srv import Trigger

from sim_nodes.core.config import bounds
from sim_nodes.core.errors import SimNodesError, unknown_name
from sim_nodes.ros.common.context import NETWORK, keep_to_loopback, ros_running
from sim_nodes.ros.common.messages import status
from sim_nodes.ros.common.parameters import NODES, Parameters

SENSOR_DATA = qos_profile_sensor_data
LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
EVERY_CHANGE = QoSProfile(depth=20, durability=DurabilityPolicy.TRANSIENT_LOCAL)
"""For a latched state of which a busy node must not miss a change, such as a stop."""
_Parameters = TypeVar("_Parameters", bound=Parameters)
_Message = TypeVar("_Message")
_ROS_OWN = ("use_sim_time", "start_type_description_service", "qos_overrides")


def _descriptor(field: FieldInfo, live: bool) -> ParameterDescriptor:
    """Types are dynamic so that `1` is as good as `1.0`. Our own check is the strict one."""
    descriptor = ParameterDescriptor(
        description=field.description or "", read_only=not live, dynamic_typing=True
    )
    if (limits := bounds(field)) and field.annotation in (int, int | None):
        descriptor.integer_range = [
            IntegerRange(from_value=int(limits[0]), to_value=int(limits[1]), step=1)
        ]
    elif limits:
        descriptor.floating_point_range = [
            FloatingPointRange(from_value=float(limits[0]), to_value=float(limits[1]))
        ]
    return descriptor


def _plain(value: object, field: FieldInfo) -> object:
    """`ros2 param dump` writes `null` for an unset parameter, and ROS reads that as text."""
    if field.default is None and isinstance(value, str) and value in ("null", "None"):
        return None
    return value.tolist() if hasattr(value, "tolist") else value


class SimNode(Node, Generic[_Parameters]):
    params: _Parameters

    def __init__(self, name: str, model: type[_Parameters], **options: object) -> None:
        super().__init__(name, **options)
        self.finished = False
        """Setting it ends the process."""
        self.successor: Callable[[], Node] | None = None
        """Setting it ends this node, and makes another in its place."""
        self._refusal = "", -(10**18)
        self._steady = Clock(clock_type=ClockType.STEADY_TIME)
        self._declare(model)
        self._diagnostics = self.create_publisher(DiagnosticArray, "/diagnostics", 10)
        self._warned: dict[str, int] = {}
        self._twin_check = self.every(3.0, self._look_for_twin)

    def _look_for_twin(self) -> None:
        """Once, when discovery has had its time."""
        self.destroy_timer(self._twin_check)
        me = (self.get_name(), self.get_namespace())
        if self.get_node_names_and_namespaces().count(me) > 1:
            self.get_logger().error(
                f"another {me[0]} node is running, and their messages will mix: "
                "stop one, or give this one its own namespace or ROS_DOMAIN_ID"
            )

    def _declare(self, model: type[_Parameters]) -> None:
        # Parameters given to all nodes at once reach each, so only one that no node has is wrong.
        known = {name for other in NODES.values() for name in other.model_fields}
        for name in self._parameter_overrides:
            if name not in known and not name.startswith(_ROS_OWN):
                raise unknown_name(f"parameter of {self.get_name()}", name, model.model_fields)
        given = {
            n: _plain(p.value, model.model_fields[n])
            for n, p in self._parameter_overrides.items()
            if n in model.model_fields
        }
        self.params = model.parse(given, f"{self.get_name()} parameter")
        for name, value in self.params.model_dump(mode="json").items():
            descriptor = _descriptor(model.model_fields[name], name in model.LIVE)
            self.declare_parameter(name, value, descriptor, ignore_override=True)
        self.add_on_set_parameters_callback(self._on_parameters)

    def _on_parameters(self, changed: Sequence[Parameter]) -> SetParametersResult:
        fields = type(self.params).model_fields
        changes = {p.name: _plain(p.value, fields[p.name]) for p in changed if p.name in fields}
        try:
            if changes:
                params = self.params.replace(**changes)
                self.reconfigure(params, set(changes))
                self.params = params
        except SimNodesError as error:
            return SetParametersResult(successful=False, reason=str(error))
        return SetParametersResult(successful=True)

    def reconfigure(self, params: _Parameters, given: set[str]) -> None:
        """Act on the parameters that were set, before `self.params` changes. Raising refuses."""

    def stamp(self) -> Time:
        return self.get_clock().now().to_msg()

    def seconds(self) -> float:
        """Simulated time if the node follows /clock, else real time."""
        return self.get_clock().now().nanoseconds / 1e9

    def warn(self, topic: str, text: str) -> None:
        """Warn at most once in two seconds about each topic."""
        now = self._steady.now().nanoseconds
        self._refusal = f"{topic}: {text}", now
        if now - self._warned.get(topic, -(10**18)) > 2e9:
            self._warned[topic] = now
            self.get_logger().warning(f"{topic}: {text}")

    def every(self, seconds: float, callback: Callable[[], None]) -> Timer:
        """Call at a period of real time, even while the simulation is paused."""
        return self.create_timer(seconds, callback, clock=self._steady)

    def advertise(
        self, kinds: Mapping[str, type], prefix: str = "", qos: QoSProfile | int = 10
    ) -> dict[str, Publisher]:
        """Return a publisher for each name, on the topic `prefix + name`."""
        return {name: self.create_publisher(k, prefix + name, qos) for name, k in kinds.items()}

    def listen(
        self,
        kind: type[_Message],
        topic: str,
        callback: Callable[[_Message], None],
        qos: QoSProfile | int = 10,
    ) -> Subscription:
        """Subscribe. A message that the callback refuses is dropped with a warning."""
        return self.create_subscription(kind, topic, self.guarded(topic, callback), qos)

    def listen_to_sensor(
        self, kind: type[_Message], topic: str, callback: Callable[[_Message], None]
    ) -> None:
        """Subscribe to best-effort publishers, and to reliable ones without loss."""

        def if_needed(message: _Message) -> None:
            sources = self.get_publishers_info_by_topic(lossy.topic_name)
            if any(s.qos_profile.reliability == ReliabilityPolicy.BEST_EFFORT for s in sources):
                callback(message)

        best_effort = QoSProfile(depth=1, reliability=ReliabilityPolicy.BEST_EFFORT)
        lossy = self.listen(kind, topic, if_needed, best_effort)
        quiet = SubscriptionEventCallbacks(use_default_callbacks=False)
        self.create_subscription(
            kind, topic, self.guarded(topic, callback), 1, event_callbacks=quiet
        )

    def guarded(self, topic: str, callback: Callable[..., None]) -> Callable[..., None]:
        """Return a callback whose refusals become warnings."""

        def call(*arguments: object) -> None:
            try:
                callback(*arguments)
            except SimNodesError as error:
                self.warn(topic, f"dropped: {error}")

        return call

    def offer(self, service: str, action: Callable[[], str | None]) -> None:
        """Serve a Trigger, whose reply holds the action's text or its error."""

        def reply(_: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
            try:
                response.success = True
                response.message = action() or ""
            except SimNodesError as error:
                response.success = False
                response.message = str(error)
            return response

        self.create_service(Trigger, service, reply)

    def diagnose(
        self, level: bytes, text: str, values: Mapping[str, object], prefix: str = ""
    ) -> None:
        """Report under the node's name, or as if it were in a namespace `prefix` below its own."""
        if self._steady.now().nanoseconds - self._refusal[1] < 4e9:
            values = {**values, "refused": self._refusal[0]}
        entry = status(
            f"{self.get_namespace().rstrip('/')}/{prefix}{self.get_name()}", level, text, values
        )
        message = DiagnosticArray(status=[entry])
        message.header.stamp = self.stamp()
        self._diagnostics.publish(message)

    @functools.cached_property
    def _tf(self) -> tuple[type, Publisher] | None:
        try:
            from tf2_msgs.msg import TFMessage
        except ImportError:
            self.get_logger().warning("tf2_msgs is not installed, so /tf is not published")
            return None
        return TFMessage, self.create_publisher(TFMessage, "/tf", 100)

    @property
    def has_tf(self) -> bool:
        return bool(self._tf)

    def broadcast(self, transforms: Callable[[], list[TransformStamped]]) -> None:
        if self._tf and self._tf[1].get_subscription_count():
            kind, publisher = self._tf
            publisher.publish(kind(transforms=transforms()))


AnyNode = SimNode[Any]


def _new_executor() -> Executor:
    """The events executor waits in C++, for half the CPU. Humble has none."""
    if not find_spec("rclpy.experimental"):
        return SingleThreadedExecutor()
    from rclpy.experimental import EventsExecutor

    return EventsExecutor()


def _spin(node: AnyNode, ending: Sequence[int]) -> Callable[[], AnyNode] | None:
    """Run a node until it ends, destroy it, and return what makes its successor."""
    executor = _new_executor()  # its own, since queued events would outlive the node
    try:
        executor.add_node(node)
        while not (ending or node.finished or node.successor):
            executor.spin_once(0.1)
    finally:
        executor.remove_node(node)
        executor.shutdown()
        node.destroy_node()
    return node.successor


def run_node(make: Callable[[], Node]) -> None:
    """Spin a node until a signal. An error of ours ends it with one message, and status 1."""
    endings = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
    ending: list[int] = []
    for number in endings:
        signal.signal(number, signal.default_int_handler)
    if NETWORK not in sys.argv:
        keep_to_loopback()
    try:
        with ros_running():
            node = make()
            for number in endings:
                signal.signal(number, lambda number, _: ending.append(number))
            while (successor := _spin(node, ending)) and not ending:
                node = successor()
    except KeyboardInterrupt:
        pass
    except SimNodesError as error:
        sys.exit(f"Error: {error}")
    finally:
        gc.freeze()  # or collecting what the compiler left would delay the exit by seconds
