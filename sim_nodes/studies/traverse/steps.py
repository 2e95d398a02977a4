"""A plan as steps for the rover: drives along its route, stays, and waits for the sun."""

import itertools
import math

import numpy as np

from sim_nodes.core.config import Config
from sim_nodes.rover import Rover, modes
from sim_nodes.rover.control.steps import Park, Step
from sim_nodes.rover.navigation import Navigator
from sim_nodes.rover.navigation.grid import along
from sim_nodes.rover.navigation.navigator import navigate
from sim_nodes.rover.navigation.planner import Point
from sim_nodes.studies.traverse.mission import Mission
from sim_nodes.studies.traverse.planner import Plan

_WAYPOINTS = 15.0  # m apart, between which the navigator finds its own way round rocks


class _Follow(Step):
    """Drive through some points. If it `ends_at_goal`, the last must be reached exactly."""

    mission: Config
    points: tuple[Point, ...]
    ends_at_goal: bool

    @property
    def goal(self) -> tuple[float, float, float]:
        assert isinstance(self.mission, Mission)
        return *self.points[-1], self.mission.tolerance if self.ends_at_goal else math.inf

    def start(self, rover: Rover) -> modes.Mode:
        assert isinstance(self.mission, Mission)
        loose = self.points[:-1] if self.ends_at_goal else self.points
        navigator = Navigator(rover.config, rover.terrain, self.mission)
        return navigate(rover, navigator, self.points, loose)


class _Wait(Park):
    """Park for `seconds`, and then on until the time `until`."""

    until: float

    def duration(self, rover: Rover) -> float:
        return max(self.seconds, self.until - rover.time)


def plan_steps(mission: Mission, plan: Plan) -> list[Step]:
    moves = np.asarray(np.diff(plan.places, axis=0).any(axis=1))
    # A drive ends at each goal, even one with no stay.
    reached = np.cumsum(np.append(False, plan.goals[1:-1] >= 0)) * moves
    steps: list[Step] = []
    for (moving, _), run in itertools.groupby(
        range(1, len(plan.seconds)), lambda row: (moves[row - 1], reached[row - 1])
    ):
        rows = list(run)
        if moving:
            points = along(plan.places[rows[0] - 1 : rows[-1] + 1], _WAYPOINTS)[1:].tolist()
            at_goal = bool(plan.goals[rows[-1]] >= 0)
            keys = {
                "mission": mission,
                "points": tuple(map(tuple, points)),
                "ends_at_goal": at_goal,
            }
            steps.append(_Follow.model_construct(do="goto", **keys))  # type: ignore[arg-type]
            continue
        spans = plan.seconds[rows] - plan.seconds[np.subtract(rows, 1)]
        stay = math.fsum(spans[plan.goals[rows] >= 0])
        waits = (plan.goals[rows] < 0).any()
        until = float(plan.seconds[rows[-1]]) if waits else 0.0
        steps.append(_Wait.model_construct(do="park", seconds=stay, until=until))
    return steps
