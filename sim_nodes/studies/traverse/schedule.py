"""When to drive and when to wait, along one route.

The route is a row of stages: stretches to drive, and parts of a stay. Before any stage the rover
may wait, in whole slots. So a stage and the slots waited so far fix the time, and of two ways to
get there the one with more charge is the better. That makes the search exact.
"""

import math
from typing import NamedTuple

import numpy as np

from sim_nodes.core.jit import Array, kernel


class Stages(NamedTuple):
    """One row for each. Each begins where the one before it ends."""

    places: Array  # (x, y) at its end
    seconds: Array
    motors: Array  # what they draw in it, J
    slips: Array
    slopes: Array  # rad
    goals: Array  # the index of the goal that it ends at, or -1


@kernel
def _fill(gains: Array, waits: Array, start: float, floor: float, full: float, best: Array) -> None:
    for stage in range(len(best)):
        for slot in range(best.shape[1]):
            stored = start if stage == slot == 0 else -math.inf
            if stage:
                stored = best[stage - 1, slot] + gains[stage - 1, slot]
            if slot and stage < len(waits):
                stored = max(stored, best[stage, slot - 1] + waits[stage, slot - 1])
            best[stage, slot] = min(stored, full) if stored >= floor else -math.inf


def earliest(gains: Array, waits: Array, start: float, floor: float, full: float) -> Array | None:
    """Return the steps of the schedule that ends soonest, or None if the battery allows none.

    Args:
        gains: What the battery gains in each stage, by the slots waited before it, J.
        waits: What it gains in each slot of waiting before each stage, J.
        start: What it holds at first, J.
        floor: The least that it may hold, J.
        full: The most, J.

    Returns:
        Rows of the stages done, the slots waited, and what the battery then holds.
    """
    best = np.empty((len(gains) + 1, gains.shape[1]))
    _fill(gains, waits, start, floor, full, best)
    if not np.isfinite(best[-1]).any():
        return None
    stage = len(gains)
    slot = int(np.isfinite(best[-1]).argmax())
    steps = [(stage, slot, best[stage, slot])]
    while stage or slot:
        driven = best[stage - 1, slot] + gains[stage - 1, slot] if stage else -math.inf
        if min(driven, full) >= best[stage, slot]:
            stage -= 1
        else:
            slot -= 1
        steps.append((stage, slot, best[stage, slot]))
    return np.array(steps[::-1])
