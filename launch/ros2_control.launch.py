"""The rover as the hardware of a controller manager."""

from launch import LaunchDescription
from sim_nodes.ros.common.launching import describe
from sim_nodes.ros.common.stack_launching import control_nodes


def generate_launch_description() -> LaunchDescription:
    arguments = {"controllers": "A controller manager's parameter file, in place of ours"}
    settings = {"rover": {"ros2_control": True, "publish_rate": 50.0}}
    return describe(["rover"], settings, control_nodes, arguments)
