"""Gymnasium environments, and the base class for your own."""

from sim_nodes.learning.task import RoverTask
from sim_nodes.learning.vector import RoverVector

__all__ = ["RoverTask", "RoverVector"]
