"""The haptic tool, as a ball, against the pendulum's links."""

import numpy as np

from sim_nodes.core.jit import Array
from sim_nodes.pendulum import Pendulum

RADIUS = 0.04  # m: of the ball and a link together
STIFFNESS = 300.0  # N/m
PERIOD = 0.002  # s: short beside the time of a bounce


def push_with_tool(pendulum: Pendulum, tool: Array | None) -> Array:
    """Press a tool at (x, z) from the pivot on the nearest link. Return the force on the link."""
    force = np.zeros(2)
    link = 0
    along = 0.0
    if tool is not None:
        points = pendulum.points
        spans = np.diff(points, axis=0)
        shares = np.clip(((tool - points[:-1]) * spans).sum(axis=1) / (spans**2).sum(axis=1), 0, 1)
        offsets = points[:-1] + shares[:, None] * spans - tool
        distances = np.hypot(*offsets.T)
        link = int(distances.argmin())
        along = shares[link] * pendulum.config.links[link].length
        if 0 < distances[link] < RADIUS:
            force = STIFFNESS * (RADIUS - distances[link]) * offsets[link] / distances[link]
    pendulum.push(link, along, force)
    return force
