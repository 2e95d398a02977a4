"""A planar chain of rigid links, with five integrators."""

from sim_nodes.pendulum.pendulum import Link, Pendulum, PendulumConfig

__all__ = ["Link", "Pendulum", "PendulumConfig"]
