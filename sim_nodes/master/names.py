"""The masters and their protocols by name. It is quick to import, for the command's help."""

from typing import Literal, get_args

MasterName = Literal["auto", "serial", "simulated", "inverse3", "haply_2diy", "ros"]
ProtocolName = Literal[
    "sim_nodes", "inverse3", "haply_2diy_v2", "haply_2diy_v3", "ros_wrench", "ros_array"
]
MASTERS: tuple[str, ...] = get_args(MasterName)
SERIAL_MASTERS = tuple(name for name in MASTERS if name not in ("auto", "simulated", "ros"))
