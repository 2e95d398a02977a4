"""Plans a traverse: a few routes, from the quickest to the sunniest, each with its best waits.

Of those that keep the battery above its limit, the one that ends soonest is taken. The waits are
the best for each route, but a route that is not among these may exist where none of them will do.
"""

import itertools
import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from sim_nodes.core.errors import RefusedError
from sim_nodes.core.jit import Array
from sim_nodes.core.outcome import Finding, Reason
from sim_nodes.rover.navigation.grid import MOVES, along, cheapest_path
from sim_nodes.studies.traverse.going import Going
from sim_nodes.studies.traverse.ground import Survey
from sim_nodes.studies.traverse.mission import Mission
from sim_nodes.studies.traverse.schedule import Stages, earliest

_SLOTS = 400  # in the time that is allowed
_SLOT = (60.0, 1800.0)  # the least and the most, s
_STAGE = 2.0  # cells
_THRIFT = (3.0, 30.0)  # seconds that a route may add, to spare one of running on the battery
_WINDOWS = (0.0, 0.25, 0.5)  # shares of the spare time after which routes are sought
_LOOKS = 4  # at the sun, in each window
_RESERVES = (0.03, 0.0)  # of the capacity, that a plan keeps beyond the limit if it can
_HEADINGS = [math.atan2(dj, di) for di, dj in MOVES]


class Plan(NamedTuple):
    """One row for the start, and one for the end of each stage and each slot of waiting."""

    seconds: Array
    places: Array
    charge: Array  # 0 to 1
    drawn: Array  # since the start, J
    slips: Array
    slopes: Array
    goals: Array  # the index of the goal that it has just reached or stayed at, or -1
    shortfall: Finding | None = None  # the limit that it cannot keep


class _Course(NamedTuple):
    """A route, with what each stage and slot of waiting brings and draws, J."""

    stages: Stages
    gains: Array
    waits: Array
    drawn: Array
    drawn_waiting: Array


class TraversePlanner:
    def __init__(self, mission: Mission) -> None:
        self._mission = mission
        self._battery = mission.mechanism.battery
        self.survey = survey = Survey(mission)
        self._going = going = Going(mission)
        self._allowed = 3600 * mission.within_hours
        self._slot = float(np.clip(self._allowed / _SLOTS, *_SLOT))
        self._start = mission.places[0]
        gradients = np.nan_to_num(survey.gradients)
        slopes = [np.arctan(gradients @ (math.cos(h), math.sin(h))) for h in _HEADINGS]
        self._paces = np.array([going.pace(slope, survey.soils) for slope in slopes])
        self._motors = np.array([going.energy(slope, survey.soils) for slope in slopes])
        self._barred = survey.unknown | ~(survey.slopes <= going.steepest[survey.soils])

    def _route(self, costs: list[Array]) -> list[Array]:
        """Return a line for each leg, given each leg's costs."""
        survey = self.survey
        legs = []
        for (start, goal), cost in zip(
            itertools.pairwise(self._mission.places), costs, strict=True
        ):
            first = survey.cell_at(*start)
            last = survey.cell_at(*goal)
            barred = self._barred.copy()
            barred[first] = False
            path = cheapest_path(np.where(barred, np.inf, cost), first, last)
            if path is None:
                steepest = math.degrees(max(self._going.steepest.max(), 0))
                raise RefusedError(
                    f"there is no drivable route to ({goal[0]:g}, {goal[1]:g}) within "
                    f"{survey.room:.0f} m of the goals, on known ground and over slopes of at most "
                    f"{steepest:.1f}°, which is what this rover takes with a slip of "
                    f"{self._mission.max_slip:g}",
                    Reason.NO_ROUTE,
                )
            legs.append(np.vstack([start, survey.places[tuple(path[1:-1].T)], goal]))
        return legs

    def _stages(self, legs: list[Array]) -> Stages:
        survey = self.survey
        rows = []
        for index, (leg, goal) in enumerate(zip(legs, self._mission.goals, strict=True)):
            points = along(leg, _STAGE * survey.cell)
            lengths = np.hypot(*np.diff(points, axis=0).T)
            slopes = np.arctan2(np.diff(survey.ground_at(points)[:, 0]), lengths)
            soils = survey.terrain.region(*((points[1:] + points[:-1]) / 2).T)
            seconds = lengths * self._going.pace(slopes, soils)
            motors = lengths * self._going.energy(slopes, soils)
            goals = np.append(np.full(len(lengths) - 1, -1), index)
            slips = self._going.slip(slopes, soils)
            rows.append(np.column_stack([points[1:], seconds, motors, slips, slopes, goals]))
            if parts := math.ceil(3600 * goal.stay_hours / self._slot):
                stay = (goal.x, goal.y, 3600 * goal.stay_hours / parts, 0, 0, 0, index)
                rows.append(np.tile(stay, (parts, 1)))
        table = np.vstack(rows)
        seconds, motors, slips, slopes, goals = table[:, 2:].T
        return Stages(table[:, :2], seconds, motors, slips, slopes, goals.astype(int))

    def _course(self, stages: Stages) -> _Course:
        """Work out the power at each stage's two ends for every slot, and what that comes to."""
        survey = self.survey
        slots = int(max(self._allowed - stages.seconds.sum(), 0) / self._slot) + 1
        places = np.vstack([self._start, stages.places])
        headings = [math.radians(self._mission.start.yaw_deg)]
        for east, north in np.diff(places, axis=0).tolist():
            headings.append(math.atan2(north, east) if east or north else headings[-1])
        begins = np.append(0, np.cumsum(stages.seconds))
        times = self._slot * np.arange(math.ceil(begins[-1] / self._slot) + slots + 1)
        eyes = survey.eyes(places)
        normals = survey.panel_normals(survey.ground_at(places)[:, 1:], np.array(headings))
        powers = [survey.powers(t, survey.sunlit(eyes, t), normals) for t in times.tolist()]
        solar, drawn = np.transpose(powers, (1, 2, 0))  # by place and time

        def sampled(power: Array, rows: range, offsets: Array) -> Array:
            pairs = zip(rows, offsets, strict=True)
            return np.array([np.interp(at + times[:slots], times, power[row]) for row, at in pairs])

        def in_stages(power: Array) -> Array:
            middles = begins[:-1] + stages.seconds / 2
            return sampled(power, range(1, len(places)), middles) * stages.seconds[:, None]

        def in_waits(power: Array) -> Array:
            return sampled(power, range(len(places) - 1), begins[:-1] + self._slot / 2) * self._slot

        used = in_stages(drawn) + stages.motors[:, None]
        return _Course(
            stages, in_stages(solar) - used, in_waits(solar - drawn), used, in_waits(drawn)
        )

    def _shortfalls(self, start: float, seconds: float) -> Array:
        """Return the share of its power that the battery must give, by move and cell."""
        survey = self.survey
        eyes = survey.eyes(survey.places.reshape(-1, 2))
        gradients = np.nan_to_num(survey.gradients).reshape(-1, 2)
        times = (start + seconds * (np.arange(_LOOKS) + 0.5) / _LOOKS).tolist()
        lit = [survey.sunlit(eyes, time) for time in times]
        shares = []
        for heading, motors, pace in zip(_HEADINGS, self._motors, self._paces, strict=True):
            normals = survey.panel_normals(gradients, heading)
            powers = [survey.powers(*look, normals) for look in zip(times, lit, strict=True)]
            solar, drawn = np.mean(powers, axis=0).reshape(2, *pace.shape)
            shares.append(np.maximum(1 - solar / (drawn + motors / pace + 1e-9), 0))
        return np.array(shares)

    def _sunnier(self, quickest: Stages) -> Iterator[Stages]:
        ends = np.cumsum(quickest.seconds)
        legs = []  # when each begins and ends, if it never waits
        for index in range(len(self._mission.goals)):
            before = ends[quickest.goals == index - 1][-1] if index else 0.0
            legs.append((before, ends[quickest.goals == index][0] - before))
        for window in _WINDOWS if self.survey.sky.moves else _WINDOWS[:1]:
            delay = window * (self._allowed - ends[-1])
            shortfalls = [self._shortfalls(begin + delay, seconds) for begin, seconds in legs]
            for thrift in _THRIFT:
                yield self._stages(
                    self._route([self._paces * (1 + thrift * s) for s in shortfalls])
                )

    def _schedule(self, course: _Course, floor: float) -> Plan | None:
        assert self._battery
        full = 3600 * self._battery.capacity_wh
        start = full * self._battery.charge
        steps = earliest(course.gains, course.waits, start, floor * full, full)
        if steps is None:
            return None
        done, waited = steps[:, :2].astype(int).T
        moved = np.diff(done) > 0
        before = done[:-1], waited[:-1]
        drawn = np.where(moved, course.drawn[before], course.drawn_waiting[before])
        return self._plan(course.stages, done, waited, steps[:, 2] / full, drawn)

    def _plan(
        self, stages: Stages, done: Array, waited: Array, charge: Array, drawn: Array
    ) -> Plan:
        moved = np.diff(done, prepend=0) > 0
        return Plan(
            np.append(0, np.cumsum(stages.seconds))[done] + self._slot * waited,
            np.vstack([self._start, stages.places])[done],
            charge,
            np.append(0, np.cumsum(drawn)),
            stages.slips[done - 1] * moved,
            stages.slopes[done - 1] * moved,
            np.where(moved, stages.goals[done - 1], -1),
        )

    def _least_bad(self, courses: list[_Course]) -> Plan:
        """Return the plan whose lowest charge is the highest, which may be below nothing."""
        assert self._battery
        low = -float(courses[0].drawn[:, 0].sum()) / (3600 * self._battery.capacity_wh) - 1
        high = self._mission.least_charge
        best = self._schedule(courses[0], low)
        while high - low > 1e-3:
            floor = (low + high) / 2
            if found := next(filter(None, (self._schedule(c, floor) for c in courses)), None):
                best = found
                low = floor
            else:
                high = floor
        assert best
        return best

    def quickest(self) -> Stages:
        return self._stages(self._route([self._paces] * len(self._mission.goals)))

    def plan(self) -> Plan:
        """Return the plan or, with a `shortfall`, the nearest to one.

        Raises:
            RefusedError: If the ground allows no route at all, or it starts with too little charge.
        """
        mission = self._mission
        if self._battery and self._battery.charge < mission.least_charge:
            raise RefusedError(
                f"the battery starts at {self._battery.charge:.0%}, and `least_charge` "
                f"is {mission.least_charge:.0%}",
                Reason.OUT_OF_POWER,
            )
        quickest = self.quickest()
        hours = quickest.seconds.sum() / 3600
        if not self._battery:
            done = np.arange(len(quickest.seconds) + 1)
            plan = self._plan(quickest, done, 0 * done, np.ones(len(done)), quickest.motors)
        else:
            courses = [self._course(quickest)]
            plan = (
                self._choose(courses) if hours <= mission.within_hours else self._least_bad(courses)
            )
        if hours > mission.within_hours:
            message = (
                f"the quickest route and its stays take {hours:.1f} h, and `within_hours` is "
                f"{mission.within_hours:g}"
            )
            late = int(np.searchsorted(plan.seconds, self._allowed))
            place = tuple(plan.places[late].tolist())
            return plan._replace(
                shortfall=Finding(Reason.OUT_OF_TIME, message, self._allowed, place)
            )
        return plan

    def _choose(self, courses: list[_Course]) -> Plan:
        mission = self._mission
        quickest = courses[0].stages
        plan = self._schedule(courses[0], mission.least_charge + _RESERVES[0])
        if plan and len(plan.seconds) == len(quickest.seconds) + 1:  # so it never waits
            return plan
        others = (each for each in self._sunnier(quickest) if each.seconds.sum() <= self._allowed)
        courses = [*courses, *map(self._course, others)]
        for reserve in _RESERVES:
            plans = [self._schedule(course, mission.least_charge + reserve) for course in courses]
            if any(plans):
                return min(filter(None, plans), key=lambda each: each.seconds[-1])
        plan = self._least_bad(courses)
        first = int((plan.charge < mission.least_charge).argmax())
        x, y = plan.places[first].tolist()
        message = (
            f"the battery runs out: on the best plan within {mission.within_hours:g} h it falls "
            f"below {mission.least_charge:.0%} at ({x:.0f}, {y:.0f}), after "
            f"{plan.seconds[first] / 3600:.1f} h"
        )
        finding = Finding(Reason.OUT_OF_POWER, message, float(plan.seconds[first]), (x, y))
        return plan._replace(shortfall=finding)
