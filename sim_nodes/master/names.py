"""The masters and their protocols by name. It is quick to import, for the command's help."""

from typing import Literal, get_args

MasterName = Literal["auto", "serial", "simulated", "inverse3", "haply_2diy", "ros"]
_SERIAL = "sim_nodes.master.serial_device:SerialDevice"
_ROS = "sim_nodes.ros.haptic_bridge.ros_device:RosDevice"
DRIVERS = {
    "sim_nodes": _SERIAL,
    "inverse3": _SERIAL,
    "haply_2diy_v2": _SERIAL,
    "haply_2diy_v3": _SERIAL,
    "ros_wrench": _ROS,
    "ros_array": _ROS,
}
"""The `Device` class of each built-in protocol."""
MASTERS: tuple[str, ...] = get_args(MasterName)
SERIAL_MASTERS = tuple(name for name in MASTERS if name not in ("auto", "simulated", "ros"))
