"""Planetary rover, haptic bridge and pendulum simulation, with or without ROS 2."""

import sys
from importlib.util import find_spec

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

if find_spec("gymnasium"):
    import gymnasium

    gymnasium.register(
        "RoverGoal-v0",
        "sim_nodes.learning.goal:RoverGoal",
        vector_entry_point="sim_nodes.learning.vector:RoverGoalVector",
    )
