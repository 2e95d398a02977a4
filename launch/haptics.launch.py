"""The haptic bridge."""

from launch import LaunchDescription
from sim_nodes.ros.common.launching import describe


def generate_launch_description() -> LaunchDescription:
    return describe(["haptic_bridge"])
