"""Planetary rover, haptic bridge and pendulum simulation, with or without ROS 2."""

from sim_nodes.errors import InputError, LinkError, RefusedError, SimNodesError, SimulationError

__version__ = "0.1.0"
__all__ = ["InputError", "LinkError", "RefusedError", "SimNodesError", "SimulationError"]
