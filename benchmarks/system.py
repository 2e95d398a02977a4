"""Real nodes on loopback, for the benchmarks that watch them run."""

import contextlib
import os
import subprocess
from collections.abc import Iterator, Mapping
from typing import Any

from nav_msgs.msg import Odometry
from rclpy.node import Node

from sim_nodes.ros.common import messages
from sim_nodes.ros.common.client import RosClient
from sim_nodes.ros.common.context import keep_to_loopback, ros_running
from sim_nodes.ros.common.supervisor import Nodes

_FIRST_START = 300.0  # s


@contextlib.contextmanager
def running(nodes: Mapping[str, Mapping[str, Any]]) -> Iterator[tuple[Nodes, RosClient]]:
    """Start nodes, and wait for the rover and the bridge."""
    keep_to_loopback()
    os.environ["ROS_DOMAIN_ID"] = str(20 + os.getpid() % 80)
    with Nodes(nodes, output=subprocess.DEVNULL) as started, ros_running([]):
        client = RosClient(Node("benchmark"))
        client.watch(Odometry, "rover/ground_truth")
        client.until(lambda: client.latest or "rover" not in nodes, "the rover", _FIRST_START)
        client.until(lambda: "active" in client.condition("haptic_bridge"), "force", _FIRST_START)
        try:
            yield started, client
        finally:
            client.node.destroy_node()


def simulated_time(client: RosClient) -> float:
    return messages.from_stamp(client.latest["rover/ground_truth"].header.stamp)
