"""A six-wheel rover with an active suspension, on soft soil."""

from sim_nodes.mechanism.description import JOINTS, WHEELS
from sim_nodes.rover.config import RoverConfig
from sim_nodes.rover.rover import Rover

__all__ = ["JOINTS", "WHEELS", "Rover", "RoverConfig"]
