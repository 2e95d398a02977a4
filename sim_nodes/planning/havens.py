"""The charge with which a rover can still reach a place where it would live."""

import math

import numpy as np
import scipy

from sim_nodes.core.jit import Array, kernel
from sim_nodes.planning.conditions import Conditions, parked_power
from sim_nodes.planning.grid import move_graph

_MOST_ROWS = 24


@kernel
def _deepest_discharges(conditions: Conditions, first: int, end: int, out: Array) -> None:
    """Find the most that a rover parked in each place runs its battery down, in some slots."""
    for place in range(len(out)):
        lack = deepest = 0.0
        for slot in range(first, end):
            lack = max(
                lack - parked_power(conditions, slot, place, True) * conditions.rules[0].slot, 0.0
            )
            deepest = max(deepest, lack)
        out[place] = deepest


def with_havens(
    conditions: Conditions, seconds: Array, motors: Array, survival: float
) -> Conditions:
    """Return conditions under which a safe haven must always be in reach.

    The way there is taken to be dark, and the battery not to charge before the haven's worst night.

    Args:
        conditions: Whose sun reaches `survival` beyond their deadline.
        seconds: The `move_costs` of time.
        motors: Those of energy, J.
        survival: For how long from now the rover must be able to live, s.
    """
    rules = conditions.rules.copy()
    slots = math.ceil(rules[0].deadline / rules[0].slot)
    stride = rules[0].haven_slots = math.ceil(slots / _MOST_ROWS)
    back = move_graph(motors + seconds * (rules[0].awake[1] + 1e-6)).T
    cells = back.shape[0]
    needs = np.empty(cells)
    rows = []
    for first in range(0, slots, stride):
        _deepest_discharges(
            conditions, first, first + stride + math.ceil(survival / rules[0].slot), needs
        )
        # One more node, with an edge to every place, makes this a single search.
        graph = scipy.sparse.vstack([back, scipy.sparse.csr_matrix(needs + 1e-6)], "csr")
        graph.resize(cells + 1, cells + 1)
        rows.append(scipy.sparse.csgraph.dijkstra(graph, True, cells)[:cells])
    return conditions._replace(rules=rules, havens=np.array(rows))
