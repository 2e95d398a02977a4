"""Publishes topics that make their own bytes, and only while somebody listens."""

import importlib
from collections.abc import Iterable

from rclpy.qos import qos_profile_sensor_data

from sim_nodes.core.errors import SensorError
from sim_nodes.ros.common.messages import from_stamp
from sim_nodes.ros.common.node import LATCHED, AnyNode
from sim_nodes.telemetry.cdr import Topic


class Outlet:
    def __init__(self, node: AnyNode, topics: Iterable[Topic]) -> None:
        self._node = node
        self._publishers = []
        for topic in topics:
            package, _, name = topic.kind.partition("/")
            if package == "tf2_msgs" and not node.has_tf:
                continue
            kind = getattr(importlib.import_module(f"{package}.msg"), name)
            usual = (
                qos_profile_sensor_data if topic.best_effort else 100 if name == "TFMessage" else 10
            )
            publisher = node.create_publisher(kind, topic.name, LATCHED if topic.latched else usual)
            self._publishers.append((topic, publisher))

    def publish(self, with_tf: bool = True) -> None:
        """Send each, with the node's stamp."""
        wanted = [
            (topic, publisher)
            for topic, publisher in self._publishers
            if (topic.latched or publisher.get_subscription_count())
            and (with_tf or not topic.name.startswith("/tf"))
        ]
        now = from_stamp(self._node.stamp()) if wanted else 0.0
        for topic, publisher in wanted:
            try:
                publisher.publish(bytes(topic.serialise(now)))
            except SensorError as error:
                self._node.warn(topic.name, str(error))
