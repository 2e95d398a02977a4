"""The master as a sprung stick."""

import numpy as np

from sim_nodes.core.jit import Array
from sim_nodes.haptics.rendering.coupling import softening
from sim_nodes.master.profile import Ratings

_TRAVEL = 0.03  # m from the centre to full speed
_SHARE = 0.45  # of the most force, at full travel


def stick_axes(position: Array) -> list[float]:
    """Return each axis from -1 to 1."""
    return np.clip(position / _TRAVEL, -1, 1).tolist()


def stick_force(
    ratings: Ratings, position: Array, velocity: Array, drag: float, latency: float
) -> Array:
    """Return the spring to the centre, and a damper that grows with `drag`, from 0 to 1."""
    spring, damper = softening(latency)
    stiffness = min(_SHARE * ratings.max_force / _TRAVEL, spring * ratings.stiffness / 2)
    return -stiffness * position - damper * ratings.damping * (0.2 + 0.6 * drag) * velocity
