"""The rover, its navigator, the pendulum, the haptic bridge and the delayed link."""

from launch import LaunchDescription
from sim_nodes.ros.common.launching import describe


def generate_launch_description() -> LaunchDescription:
    return describe(["rover", "navigator", "pendulum", "haptic_bridge", "teleop"])
