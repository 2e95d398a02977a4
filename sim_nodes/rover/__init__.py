"""Rovers on soft soil, alone or in one world."""

from sim_nodes.mechanism.naming import JOINTS, WHEELS
from sim_nodes.rover.config import RoverConfig
from sim_nodes.rover.readings import Joints, Pose, ToolState, Wheels
from sim_nodes.rover.rover import Rover
from sim_nodes.rover.world import World

__all__ = [
    "JOINTS",
    "WHEELS",
    "Joints",
    "Pose",
    "Rover",
    "RoverConfig",
    "ToolState",
    "Wheels",
    "World",
]
