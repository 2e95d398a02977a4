"""Lock-step co-simulation, in which an outside controller owns the clock."""

from sim_nodes.rover.lockstep.link import Client, serve

__all__ = ["Client", "serve"]
