"""Starting and ending rclpy."""

import contextlib
from collections.abc import Iterator, Sequence

import rclpy
from rclpy.signals import SignalHandlerOptions

from sim_nodes.core.errors import InputError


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
