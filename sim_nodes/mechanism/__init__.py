"""A rover as plain data. A built-in layout writes a URDF, and is imported like any other."""

from sim_nodes.mechanism.description import Description
from sim_nodes.mechanism.importer import load_mechanism
from sim_nodes.mechanism.mechanism import Mechanism

__all__ = ["Description", "Mechanism", "load_mechanism"]
