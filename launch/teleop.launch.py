"""The haptic bridge and a slave that presses a real wall, through a delay.

With `remote:=arm`, the slave is the rover's scoop.
"""

from launch import LaunchDescription
from sim_nodes.core.share import config_folder
from sim_nodes.ros.common.launching import describe


def generate_launch_description() -> LaunchDescription:
    return describe(
        ["haptic_bridge", "slave"],
        {"haptic_bridge": {"scene": str(config_folder() / "scenes" / "wall.yaml")}},
    )
