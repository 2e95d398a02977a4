"""Searches place, time and charge together, for the plan that ends soonest.

It is A* on labels, each a time and a charge at a cell on one leg. From a label the rover drives to
a neighbouring cell, waits for the next slot, or makes its stay at the leg's goal. A label is
dropped if an earlier one at that cell would have as much charge, had it waited there. No library's
search has such labels, but scipy's Dijkstra gives the bound on the time that is left.
"""

import heapq
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import scipy

from sim_nodes.core.errors import InputError
from sim_nodes.core.jit import Array, allocating_kernel, kernel
from sim_nodes.planning.conditions import (
    EARTH_ALWAYS,
    ENDLESS,
    Conditions,
    haven_charge,
    parked_power,
    sees_earth,
    slot_of,
    solar_power,
    standby_power,
)
from sim_nodes.planning.grid import move_graph, move_offsets
from sim_nodes.planning.sight import disc_seen

DRIVE, WAIT, STAY = range(3)
_MOST_LABELS = 40_000_000  # of 25 bytes each
_MOST_MEMO = 2000  # slots
_GRAIN = 0.005  # of the capacity, by which a label must beat an earlier one


class Visit(NamedTuple):
    """A goal."""

    place: int
    seconds: float  # of its stay
    power: float  # that the stay adds, W


class Action(NamedTuple):
    """One decision of a plan."""

    kind: int  # `DRIVE` to the place, `WAIT` there until a time, or `STAY` at the next goal
    place: int
    until: float = 0.0


class Network(NamedTuple):
    """The moves between a grid's cells, and the way through its goals."""

    seconds: Array  # by cell and move; infinite where it is barred
    motors: Array  # what they draw, J
    offsets: Array  # by which each move changes a cell's index
    to_goal: Array  # the least time to each leg's goal, by leg and cell, s
    goals: Array  # their cells
    stays: Array  # rows of seconds and watts

    @classmethod
    def of(cls, seconds: Array, motors: Array, stops: Sequence[Visit]) -> "Network":
        """Take the `move_costs` of time and of energy."""
        goals = np.array([stop.place for stop in stops])
        to_goal = scipy.sparse.csgraph.dijkstra(move_graph(seconds).T, True, goals)
        by_cell = (
            np.ascontiguousarray(each.reshape(len(each), -1).T) for each in (seconds, motors)
        )
        stays = np.array([stop[1:] for stop in stops], float)
        times, energies = by_cell
        return cls(times, energies, move_offsets(seconds.shape[2]), to_goal, goals, stays)

    def legs(self, start: int) -> Array:
        """Return the least time to drive each leg, s."""
        return np.asarray(self.to_goal[np.arange(len(self.goals)), [start, *self.goals[:-1]]])


@kernel
def _park(
    conditions: Conditions, place: int, time: float, end: float, charge: float, power: float
) -> float:
    """Return the charge after a wait or, with a `power` of 0 or more, a stay; or −∞ by a rule."""
    rules = conditions.rules[0]
    while time < end - 1e-9:
        slot = slot_of(conditions, time)
        until = min((slot + 1) * rules.slot, end)
        gain = parked_power(conditions, slot, place, power < 0) - max(power, 0.0)
        charge = min(charge + gain * (until - time), rules.capacity)
        if charge < max(rules.floor, haven_charge(conditions, slot, place)) or (
            rules.earth == EARTH_ALWAYS and not sees_earth(conditions, slot, place)
        ):
            return -math.inf
        time = until
    return charge


@kernel
def lifetime(conditions: Conditions, place: int, time: float, charge: float, most: float) -> float:
    """Return for how long a parked rover lives from this time, up to `most`, s."""
    rules = conditions.rules[0]
    now = time
    while now < time + most - 1e-9:
        slot = slot_of(conditions, now)
        until = min((slot + 1) * rules.slot, time + most)
        gain = parked_power(conditions, slot, place, True)
        if charge + gain * (until - now) < 0:
            return now - time + max(charge, 0.0) / -gain
        charge = min(charge + gain * (until - now), rules.capacity)
        now = until
    return most


@kernel
def _stay(conditions: Conditions, network: Network, leg: int, time: float, charge: float) -> float:
    """Return the charge after the stay at a leg's goal, or −∞ if that breaks a rule."""
    place, end = network.goals[leg], time + network.stays[leg, 0]
    charge = _park(conditions, place, time, end, charge, network.stays[leg, 1])
    survival = conditions.rules[0].survival
    last = leg == len(network.goals) - 1
    if (
        charge > -math.inf
        and last
        and lifetime(conditions, place, end, charge, survival) < survival
    ):
        return -math.inf
    return charge


@kernel
def _drive(
    conditions: Conditions, network: Network, cell: int, move: int, time: float, charge: float
) -> float:
    """Return the charge after a move, or −∞ if that breaks a rule."""
    rules = conditions.rules[0]
    seconds, place = network.seconds[cell, move], cell + network.offsets[move]
    slot = slot_of(conditions, time + seconds / 2)
    if rules.earth and not (
        sees_earth(conditions, slot, cell) and sees_earth(conditions, slot, place)
    ):
        return -math.inf
    lit = disc_seen(conditions.sun, slot, place)
    east, north = conditions.headings[move, 0], conditions.headings[move, 1]
    gain = solar_power(conditions, slot, place, lit, east, north) - standby_power(
        conditions, lit, False
    )
    charge = min(charge + gain * seconds - network.motors[cell, move], rules.capacity)
    return (
        charge if charge >= max(rules.floor, haven_charge(conditions, slot, place)) else -math.inf
    )


def _latest_arrivals(conditions: Conditions, network: Network, start: int) -> Array:
    """Return for each goal the time after which not even a full battery would do, s."""
    rules = conditions.rules[0]
    legs = network.legs(start)
    latest = np.zeros(len(legs))
    end = float(rules.deadline)
    for leg in reversed(range(len(legs))):
        end -= network.stays[leg, 0]
        time = end
        while time >= 0 and _stay(conditions, network, leg, time, rules.capacity) == -math.inf:
            end = time
            time = (math.ceil(time / rules.slot - 1e-6) - 1) * rules.slot
        latest[leg] = end if time >= 0 else -math.inf
        end = latest[leg] - legs[leg]
    return latest


@kernel
def _to_beat(
    conditions: Conditions, cell: int, rival: tuple[float, float], time: float, waits: bool
) -> float:
    """Return what a rival, at its time and charge, would have by this time if it waited; or −∞."""
    if time < rival[0] - 1e-9 or (waits and time - rival[0] > 2 * conditions.rules[0].slot):
        return -math.inf
    return _park(conditions, cell, rival[0], time, rival[1], -1.0)


@allocating_kernel
def _explore(
    conditions: Conditions,
    network: Network,
    first: tuple[int, float, float],
    latest: Array,
    beyond: Array,
    grain: float,
    waits: bool,
) -> Array:
    """Return the best plan's labels, last first, as rows of action, cell and time.

    There are none if there is no plan, and one row of −1 if there are too many labels.
    """
    rules = conditions.rules[0]
    cells, legs = len(network.seconds), len(network.goals)
    held = np.full(legs * cells, -1, np.int32)  # the newest label at each cell of each leg
    times, charges = np.empty(_MOST_LABELS), np.empty(_MOST_LABELS)
    parents, states = np.empty(_MOST_LABELS, np.int32), np.empty(_MOST_LABELS, np.int32)
    kinds = np.empty(_MOST_LABELS, np.int8)

    count = 0
    queue = [(0.0, -first[2], first[1], first[0], -1, WAIT)]
    while queue:
        _, lack, time, state, parent, kind = heapq.heappop(queue)
        leg, cell = divmod(state, cells)
        if leg == legs:
            depth = 0
            label = parent
            while label >= 0:
                depth, label = depth + 1, parents[label]
            rows = np.empty((depth, 3))
            for row in range(depth):
                rows[row, 0], rows[row, 1], rows[row, 2] = kind, cell, time
                kind, cell, time = kinds[parent], states[parent] % cells, times[parent]
                parent = parents[parent]
            return rows
        rival = held[state]
        if kind == WAIT:
            if rival != parent:  # so a better label has come since
                continue
        elif rival >= 0 and -lack <= grain + _to_beat(
            conditions, cell, (times[rival], charges[rival]), time, waits
        ):
            continue
        if count == _MOST_LABELS:
            return np.full((1, 3), -1.0)
        label, charge = count, -lack
        count += 1
        held[state] = label
        times[label], charges[label], parents[label] = time, charge, parent
        states[label], kinds[label] = state, kind
        if cell == network.goals[leg]:
            left = _stay(conditions, network, leg, time, charge)
            end = time + network.stays[leg, 0]
            if left >= 0:
                heapq.heappush(queue, (time + beyond[leg], -left, end, state + cells, label, STAY))
        end = (slot_of(conditions, time) + 1) * rules.slot
        arrival = end + network.to_goal[leg, cell]
        if waits and arrival <= latest[leg] + 1e-6:
            left = _park(conditions, cell, time, end, charge, -1.0)
            if left >= 0:
                heapq.heappush(queue, (arrival + beyond[leg], -left, end, state, label, WAIT))
        for move in range(len(network.offsets)):
            end = time + network.seconds[cell, move]
            if end == math.inf:
                continue
            target = state + network.offsets[move]
            arrival = end + network.to_goal[leg, cell + network.offsets[move]]
            if arrival > latest[leg] + 1e-6:
                continue
            rival = held[target]
            least = -1e-9
            if rival >= 0:
                known = times[rival], charges[rival]
                least = max(
                    grain + _to_beat(conditions, cell + network.offsets[move], known, end, waits),
                    least,
                )
            if least < rules.capacity:
                left = _drive(conditions, network, cell, move, time, charge)
                if left > least:
                    heapq.heappush(queue, (arrival + beyond[leg], -left, end, target, label, DRIVE))
    return np.empty((0, 3))


def search(
    conditions: Conditions, network: Network, start: int, time: float, charge: float
) -> list[Action] | None:
    """Return the plan that ends soonest and keeps every rule, or None if there is none.

    Args:
        conditions: The light and the rules.
        network: The moves and the goals.
        start: The rover's cell.
        time: Now, s.
        charge: What its battery holds, J.

    Raises:
        InputError: If the problem is too large.
    """
    rules = conditions.rules[0]
    legs = network.legs(start)
    if charge < rules.floor or not np.isfinite(legs).all():
        return None
    slots = slot_of(conditions, rules.deadline) + 1 if len(conditions.gains) else 0
    conditions = conditions._replace(memo=np.zeros((min(slots, _MOST_MEMO), len(network.seconds))))
    latest = _latest_arrivals(conditions, network, start)
    if time + legs[0] > latest[0] + 1e-6:
        return None
    beyond = np.cumsum((legs + network.stays[:, 0])[::-1])[::-1] - legs
    grain = _GRAIN * rules.capacity if rules.capacity < ENDLESS else 1e-6
    waits = bool(rules.earth or len(conditions.gains) or len(conditions.havens))
    first = start, float(time), float(charge)
    rows = _explore(conditions, network, first, latest, beyond.copy(), grain, waits)
    if len(rows) and rows[0, 0] < 0:
        raise InputError("this is too large to search: raise `resolution` or `time_slot`")
    return [
        Action(int(kind), int(cell), until) for kind, cell, until in rows[::-1].tolist()
    ] or None
