"""Drives a plan, step by step, and plans again where the drive departs from it."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from sim_nodes.core.errors import RefusedError
from sim_nodes.planning.conditions import ENDLESS
from sim_nodes.planning.forecast import State
from sim_nodes.planning.grid import along
from sim_nodes.planning.search import DRIVE, STAY, Action
from sim_nodes.rover import Rover, modes
from sim_nodes.rover.control.steps import Park, Step
from sim_nodes.rover.navigation import Navigator
from sim_nodes.rover.navigation.navigator import navigate
from sim_nodes.rover.navigation.planner import Point
from sim_nodes.studies.traverse.ground import eye_height
from sim_nodes.studies.traverse.planner import Plan, Problem
from sim_nodes.studies.traverse.power import waiting_power

_WAYPOINTS = (6.0, 15.0)  # m apart, at least and at most, between which it goes round rocks
_STRETCH = 150.0  # m after which it stops to compare itself with the plan
_TURN_SPEED = 0.2  # m/s
_ALIGNED = 0.03  # rad
_EARTH_STRIDE = 1.0  # m between looks for the Earth, along the route ahead
_CLEAR = 0.6  # of its disc
_MOST_REPLANS = 20


class _Prepared(Step):
    """A step whose mode has been made already. It is to end within `reach` of `place`."""

    mode: object
    place: tuple[float, float] | None = None
    reach: float = math.inf

    @property
    def goal(self) -> tuple[float, float, float] | None:
        return (*self.place, self.reach) if self.place else None

    def start(self, rover: Rover) -> modes.Mode:
        return self.mode  # type: ignore[return-value]


def _turn(rover: Rover, heading: float, speed: float) -> Iterator[float]:
    rate = speed / rover.mechanism.reach
    for _ in range(round(4 * math.pi / rate / modes.PERIOD)):
        if abs(error := math.remainder(heading - rover.pose.yaw, math.tau)) < _ALIGNED:
            return
        rover.drive(wz=math.copysign(rate, error))
        yield 0.0


class Flight:
    """Gives a rover its steps.

    Attributes:
        electronics: What all but its motors and heaters now draw, W.
        driving: Whether it is on its way, as against parked or turning on the spot.
        replans: How often it has planned again.
        finished: Whether it has made its last stay.
    """

    def __init__(self, plan: Plan, rover: Rover) -> None:
        self._problem = plan.problem
        self._mission = mission = plan.problem.mission
        self._actions = list(plan.actions)
        self._rover = rover
        self._place = plan.problem.first.place
        self._goal = 0
        self._avoided: set[int] = set()
        self._route = np.zeros((0, 3))  # that the navigator has last found
        battery = mission.mechanism.battery
        self._idle = self.electronics = battery.idle_power if battery else 0.0
        self._heaters = 0.0
        self.driving = False
        self.replans = 0
        self.finished = False

    def draw(self, electronics: float | None = None, heaters: float | None = None) -> None:
        """Change what either draws, W."""
        self.electronics = self.electronics if electronics is None else electronics
        self._heaters = self._heaters if heaters is None else heaters
        self._rover.draw_power(self.electronics - self._idle + self._heaters)

    def _from_here(self) -> Problem:
        rover = self._rover
        charge = rover.power.stored if rover.power else ENDLESS
        first = State(rover.time, self._place, rover.pose.yaw, charge, goal=self._goal)
        return replace(self._problem, first=first)

    def _replan(self) -> bool:
        """Take a new plan if there is one. A `plan` that was given is kept to."""
        if self._mission.plan or self.replans == _MOST_REPLANS:
            return False
        if actions := self._from_here().solve():
            self._actions = actions
            self.replans += 1
        return bool(actions)

    def _follow(self, points: list[Point], to_goal: bool) -> Step:
        rover = self._rover
        mission = self._mission
        navigator = Navigator(rover.config, rover.terrain, mission, mission.keep_out)
        mode = navigate(rover, navigator, points, points[:-1] if to_goal else points)
        self._route = navigator.route_on_ground()
        reach = mission.tolerance if to_goal else math.inf
        return _Prepared.model_construct(do="goto", mode=mode, place=points[-1], reach=reach)

    def _next_stretch(self) -> tuple[int, list[Point], bool]:
        """Return how many actions it takes, its waypoints, and whether it ends at a goal."""
        survey = self._problem.survey
        drives = list(itertools.takewhile(lambda action: action.kind == DRIVE, self._actions))
        line = np.vstack([self._rover.pose[:2], survey.places[[action.place for action in drives]]])
        lengths = np.cumsum(np.hypot(*np.diff(line, axis=0).T))
        count = (
            len(drives) if lengths[-1] < 1.3 * _STRETCH else max(int((lengths < _STRETCH).sum()), 1)
        )
        to_goal = self._actions[count].kind == STAY
        if to_goal:
            line[count] = self._mission.places[self._goal + 1]
        spacing = float(np.clip(2 * survey.cell, *_WAYPOINTS))
        return count, [(x, y) for x, y in along(line[: count + 1], spacing)[1:].tolist()], to_goal

    def _drive(self) -> Iterator[Step]:
        count, points, to_goal = self._next_stretch()
        try:
            step = self._follow(points, to_goal)
        except RefusedError:
            survey = self._problem.survey
            for action in self._actions[: count - to_goal]:
                if not self._can_pass(action.place):
                    survey.block({action.place})
                    if self._replan():
                        return
            raise
        if self._avoids_a_blind_spot():
            return
        self.draw(self._idle)
        self.driving = True
        yield step
        self.driving = False
        self._place = self._actions[count - 1].place
        del self._actions[:count]
        if self._from_here().forecast(self._actions).broken:
            self._replan()

    def _avoids_a_blind_spot(self) -> bool:
        """Plan again if the route ahead has a dip without the Earth, too small for the grid."""
        survey = self._problem.survey
        if self._mission.earth_contact == "none" or self._mission.plan:
            return False
        points = along(self._route[:, :2], _EARTH_STRIDE)
        eyes = np.column_stack(
            [points, survey.sky.terrain.height(*points.T) + eye_height(self._mission)]
        )
        times = self._rover.time + np.arange(len(eyes)) * _EARTH_STRIDE / self._mission.speed
        blind = {
            survey.place_at(*eye[:2])
            for eye, time in zip(eyes, times.tolist(), strict=True)
            if (earth := survey.sky.earth(time)) and survey.sky.visible(earth, eye) < _CLEAR
        }
        if not (blind := blind - {self._place, *survey.goals} - self._avoided):
            return False
        self._avoided |= blind
        survey.block(blind)
        if self._replan():
            return True
        survey.block(blind, False)
        return False

    def _can_pass(self, place: int) -> bool:
        x, y = self._problem.survey.places[place].tolist()
        try:
            self._follow([(x, y)], True)
        except RefusedError:
            return False
        return True

    def _park(self, action: Action) -> Iterator[Step]:
        rover = self._rover
        mission = self._mission
        goal = mission.goals[self._goal]
        if (
            action.kind == STAY
            and math.dist(rover.pose[:2], (goal.x, goal.y)) > 2 * mission.tolerance
        ):
            yield self._follow([(goal.x, goal.y)], True)
        self.draw(self._idle + goal.power if action.kind == STAY else waiting_power(mission))
        rows = self._from_here().forecast([action]).rows[1:]
        for heading, same in itertools.groupby(rows, lambda row: row.heading):
            end = list(same)[-1].time
            if abs(math.remainder(heading - rover.pose.yaw, math.tau)) > 3 * _ALIGNED:
                turning = _turn(rover, heading, min(mission.speed, _TURN_SPEED))
                yield _Prepared.model_construct(do="turn", mode=modes.braking_after(rover, turning))
            if end > rover.time:
                yield Park.model_construct(do="park", seconds=end - rover.time)
        self._goal += action.kind == STAY

    def steps(self) -> Iterator[tuple[Step, str]]:
        """Yield each step, with what messages call it, as the one before it ends."""
        while self._actions:
            label = f"on its way to goal {self._goal + 1}"
            driving = self._actions[0].kind == DRIVE
            for step in self._drive() if driving else self._park(self._actions.pop(0)):
                yield step, label
        self.finished = True
