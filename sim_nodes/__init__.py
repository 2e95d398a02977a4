"""Planetary rover, haptic bridge and pendulum simulation, with or without ROS 2."""

import sys

from sim_nodes.core.errors import (
    InputError,
    LinkError,
    RefusedError,
    SimNodesError,
    SimulationError,
)
from sim_nodes.core.moved import MovedModules

__version__ = "0.1.0"
__all__ = ["InputError", "LinkError", "RefusedError", "SimNodesError", "SimulationError"]

sys.meta_path.append(MovedModules())
