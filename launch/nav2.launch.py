"""The rover with a hazard lidar, and Nav2 to drive it."""

from launch import LaunchDescription
from sim_nodes.ros.common.launching import describe
from sim_nodes.ros.common.stack_launching import nav2_nodes


def generate_launch_description() -> LaunchDescription:
    arguments = {"nav2_params": "A parameter file, whose values replace ours"}
    return describe(["rover"], {"rover": {"hazard_lidar": True}}, nav2_nodes, arguments)
