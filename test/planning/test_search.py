"""The search in place, time and charge, against trying everything."""

import functools
import math

import numpy as np
import pytest

from sim_nodes.planning.conditions import Conditions, Rules
from sim_nodes.planning.grid import DIRECTIONS, MOVES
from sim_nodes.planning.search import Network, Visit, search
from sim_nodes.planning.sight import Look, Sight

SIDE, SLOTS = 4, 14


def sight(seen, power):
    """`seen` is by slot and cell. The body is overhead, and each slot has its own horizons."""
    looks = Look.zeros(len(seen))
    looks["before"] = looks["after"] = range(len(seen))
    looks["radius"], looks["direct"], looks["direction"] = 0.01, power, (0, 0, 1)
    horizons = np.where(seen, -1, 1).astype(np.float32)
    return Sight(horizons, looks, horizons)


class Small:
    """Whole seconds and whole joules, with slots of a second and moves of one or two."""

    def __init__(self, seed):
        random = np.random.default_rng(seed)
        shape = (len(MOVES), SIDE, SIDE)
        self.seconds = random.choice([1, 2, np.inf], shape, p=[0.2, 0.15, 0.65])
        for index, (di, dj) in enumerate(MOVES):
            i, j = np.indices(shape[1:]) + np.reshape((di, dj), (2, 1, 1))
            self.seconds[index][(np.minimum(i, j) < 0) | (np.maximum(i, j) >= SIDE)] = np.inf
        self.motors = random.integers(0, 4, shape).astype(float)
        self.lit, self.earth = (random.random((2 * SLOTS, SIDE**2)) < p for p in (0.35, 0.8))
        self.stops = [
            Visit(
                int(random.integers(SIDE**2)), float(random.integers(3)), float(random.integers(2))
            )
            for _ in range(random.integers(1, 3))
        ]
        self.rules = {"capacity": int(random.integers(8, 20)), "floor": 2, "deadline": SLOTS}
        self.rules |= {"earth": int(random.integers(3)), "survival": int(random.integers(5))}

    def planned(self, **changes):
        values = self.rules | changes
        rules = Rules.zeros(1)
        for name, value in (values | {"slot": 1, "awake": (2, 3), "asleep": (1, 2)}).items():
            rules[name] = value
        ground = np.zeros((SIDE**2, 2)), np.array([[0.0, 0, 1]]), np.ones(1), np.zeros(1)
        sights = sight(self.lit, 5), sight(self.earth, 0)
        conditions = Conditions(rules, *sights, *ground, DIRECTIONS, np.zeros((0, 1)))
        network = Network.of(self.seconds, self.motors, self.stops)
        actions = search(conditions, network, 0, 0.0, values["capacity"])
        return actions[-1].until if actions else math.inf

    def exhaustive(self):
        capacity, floor, deadline, earth, survival = self.rules.values()

        def parked(cell, time, end, charge, extra):
            for now in range(time, end):
                charge = min(charge + (4 if self.lit[now, cell] else -2) - extra, capacity)
                yield charge, self.earth[now, cell]

        def kept(states):
            return all(charge >= floor and (seen or earth < 2) for charge, seen in states)

        @functools.cache
        def soonest(leg, cell, time, charge):
            if time > deadline:
                return math.inf
            if leg == len(self.stops):
                lives = all(c >= 0 for c, _ in parked(cell, time, time + survival, charge, 0))
                return time if lives else math.inf
            stop = self.stops[leg]
            ways = [(leg, 1, 0)] + [(leg + 1, int(stop.seconds), 1 + stop.power)] * (
                cell == stop.place
            )
            ends = [math.inf]
            for next_leg, seconds, extra in ways:
                if kept(states := list(parked(cell, time, time + seconds, charge, extra))):
                    ends.append(
                        soonest(next_leg, cell, time + seconds, states[-1][0] if states else charge)
                    )
            for index, (di, dj) in enumerate(MOVES):
                if (seconds := self.seconds[index].flat[cell]) < math.inf:
                    target, slot = cell + di * SIDE + dj, time + int(seconds) // 2
                    gain = (3 if self.lit[slot, target] else -3) * seconds
                    left = min(charge + gain - self.motors[index].flat[cell], capacity)
                    if left >= floor and (not earth or self.earth[slot, [cell, target]].all()):
                        ends.append(soonest(leg, target, time + int(seconds), left))
            return min(ends)

        return soonest(0, 0, 0, capacity)


@pytest.fixture(scope="module")
def problems():
    return [Small(seed) for seed in range(200)]


def test_it_agrees_with_an_exhaustive_search(problems):
    arrivals = [each.planned() for each in problems]
    assert arrivals == [each.exhaustive() for each in problems]
    assert 50 < np.isfinite(arrivals).sum() < 150


@pytest.mark.parametrize(
    "change",
    [{"capacity": 25}, {"floor": 1}, {"deadline": SLOTS + 4}, {"earth": 0}, {"survival": 0}],
)
def test_a_looser_rule_or_more_battery_never_ends_later(problems, change):
    before, after = np.transpose([(each.planned(), each.planned(**change)) for each in problems])
    assert (after <= before).all() and (after < before).any()
