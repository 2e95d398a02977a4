"""Our soil inside another simulator: the core that any host can call, and its arguments."""

from sim_nodes.contact.soft_soil import HostWheel, SoftSoil, WheelStates
from sim_nodes.contact.surface import GroundShape

__all__ = ["GroundShape", "HostWheel", "SoftSoil", "WheelStates"]
