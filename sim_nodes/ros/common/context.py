"""Starting and ending rclpy."""

import contextlib
import os
from collections.abc import Iterator, Sequence

import rclpy
from rclpy.signals import SignalHandlerOptions

from sim_nodes.core.errors import InputError

NETWORK = "--network"
"""With this argument a node may reach other machines."""
_OTHER_MACHINES = ("ROS_STATIC_PEERS", "ROS_DISCOVERY_SERVER")


def loopback_environment() -> dict[str, str]:
    """Return the variables with which ROS finds no other machine."""
    variables = {"ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST"}
    variables |= {name: "" for name in _OTHER_MACHINES if name in os.environ}
    if os.environ.get("ROS_DISTRO") == "humble":
        variables["ROS_LOCALHOST_ONLY"] = "1"
    return variables


def keep_to_loopback() -> None:
    """This holds for ROS as it starts from now on, here and in child processes."""
    os.environ.update(loopback_environment())


@contextlib.contextmanager
def ros_running(args: Sequence[str] | None = None) -> Iterator[None]:
    try:
        rclpy.init(args=args, signal_handler_options=SignalHandlerOptions.NO)
    except RuntimeError as error:
        raise InputError(f"wrong ROS arguments; a parameter is `-p name:=value`. {error}") from None
    try:
        yield
    finally:
        rclpy.try_shutdown()
