"""Lock-step co-simulation, in which an outside controller owns the clock."""

from sim_nodes.rover.lockstep.client import Client

__all__ = ["Client"]
