"""`kind: traverse`: will this rover make this traverse on this date?"""

from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from sim_nodes.core.config import number
from sim_nodes.core.errors import RefusedError
from sim_nodes.core.jit import Array
from sim_nodes.core.outcome import Finding, Reason, Status
from sim_nodes.rover import Rover
from sim_nodes.rover.control.judge import when
from sim_nodes.sky import Sky
from sim_nodes.studies.episode import Episode
from sim_nodes.studies.log import limit_rows
from sim_nodes.studies.reports.page import Part, Verdict
from sim_nodes.studies.results import Result, Summary
from sim_nodes.studies.scenarios.rover_log import WorldEpisode, WorldScenario
from sim_nodes.studies.traverse import report
from sim_nodes.studies.traverse.ground import Survey
from sim_nodes.studies.traverse.mission import Mission
from sim_nodes.studies.traverse.planner import Plan, TraversePlanner
from sim_nodes.studies.traverse.steps import plan_steps
from sim_nodes.terrain.terrain import CLEARING

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_CHARGE_PERIOD = 10.0  # s between looks for the least charge
_EARTH_PERIOD = 60.0  # and for the Earth


def _sight(sky: Sky, seconds: float, visible: Callable[..., float]) -> dict[str, float]:
    earth = sky.earth(seconds)
    return {"sun_visible": visible(sky.sun(seconds))} | (
        {"earth_visible": visible(earth)} if earth else {}
    )


def _eye(rover: Rover) -> Array:
    """Return the top of its body."""
    return rover.placement[0] + (0, 0, rover.mechanism.chassis_bounds[1, 2])


def _plan_columns(plan: Plan, survey: Survey) -> dict[str, Array]:
    sights = [
        _sight(survey.sky, seconds, lambda body, eye=eye: survey.visible(eye[None], body)[0])
        for seconds, eye in zip(plan.seconds.tolist(), survey.eyes(plan.places), strict=True)
    ]
    columns = {"t": plan.seconds, "x": plan.places[:, 0], "y": plan.places[:, 1]}
    columns |= {"charge": plan.charge, "drawn_energy": plan.drawn, "slip": plan.slips}
    seen = {name: np.array([sight[name] for sight in sights]) for name in sights[0]}
    return columns | {"slope": plan.slopes} | seen


class _TraverseEpisode(WorldEpisode):
    """It plans as it first advances, so that a No is a result like any other."""

    def __init__(self, mission: "TraverseScenario") -> None:
        super().__init__(mission)
        self._mission = mission
        self._rover = rover = self.rovers[0].rover
        self.columns = [*self.columns, *self._state()]
        self._plan: Plan | None = None
        self._plan_columns: dict[str, Array] | None = None
        self._broken: list[Finding] = []
        self._earths: list[float] = []
        self._note_earth()
        rover.world.every(_CHARGE_PERIOD, self._check_charge)
        rover.world.every(_EARTH_PERIOD, self._note_earth)

    def _state(self) -> dict[str, float]:
        rover = self._rover
        eye = _eye(rover)
        sky = rover.world.sky
        charge = {"charge": rover.power.charge} if rover.power else {}
        return charge | _sight(sky, rover.time, lambda body: sky.visible(body, eye))

    def _note_earth(self) -> None:
        rover = self._rover
        if earth := rover.world.sky.earth(rover.time):
            self._earths.append(rover.world.sky.visible(earth, _eye(rover)))

    def _break(self, reason: Reason, message: str) -> None:
        if all(finding.reason != reason for finding in self._broken):
            self._broken.append(Finding(reason, message, self.time, self._rover.pose[:2]))

    def _check_charge(self) -> None:
        limit = self._mission.least_charge
        if (power := self._rover.power) and power.least_charge < limit:
            message = f"the battery runs out: it was planned to last, but fell below {limit:.0%}"
            self._break(Reason.OUT_OF_POWER, f"{message} after {when(self.time)}")

    def _make_plan(self) -> None:
        planner = TraversePlanner(self._mission)
        self._plan = plan = planner.plan()
        self._plan_columns = _plan_columns(plan, planner.survey)
        if plan.shortfall:
            self._broken.append(plan.shortfall)
        else:
            steps = plan_steps(self._mission, plan)
            self.executor.add_program("", steps, ["on its way"] * len(steps))

    def advance_to(self, time: float) -> bool:
        if not self._plan:
            self._make_plan()
        if not self.executor.programs:
            return False
        hours = self._mission.within_hours
        going = self.executor.run_programs(until=min(time, 3600 * hours + self.tick))
        self.rovers[0].step = self.executor.programs[0].index
        if self.time > 3600 * hours:
            self._break(Reason.OUT_OF_TIME, f"it was planned to fit, but took over {hours:g} h")
            going = False
        if not going:
            self._check_charge()
        return going

    def row(self) -> Array | None:
        row = super().row()
        return None if row is None else np.append(row, [*self._state().values()])

    def findings(self, finished: bool) -> list[Finding]:
        return self._broken + super().findings(finished)

    def figures(self) -> dict[str, float | None]:
        rover = self._rover
        power = rover.power
        taken: dict[str, float | None] = {
            "hours": rover.time / 3600,
            "least_charge": power.least_charge if power else None,
            "distance": rover.totals.distance,
            "drawn_energy": power.drawn if power else rover.energy,
            "earth_share": float(np.mean(np.array(self._earths) >= 0.5)) if self._earths else None,
        }
        if not self.executor.programs:  # it never drove
            taken = dict.fromkeys(taken)
        figures = taken | self._planned()
        return figures | (self.rovers[0].figures() if rover.time else {})

    def _planned(self) -> dict[str, float | None]:
        if not (plan := self._plan):
            return {}
        parked = ~np.diff(plan.places, axis=0).any(axis=1) & (plan.goals[1:] < 0)
        return {
            "planned_hours": plan.seconds[-1] / 3600,
            "waiting_hours": np.diff(plan.seconds)[parked].sum() / 3600,
            "planned_energy": plan.drawn[-1],
            "planned_least_charge": max(plan.charge.min(), 0) if self._rover.power else None,
        }

    def extras(self) -> dict[str, object]:
        return {"plan": self._plan_columns}


class TraverseScenario(WorldScenario, Mission):
    """It plans a route and its waits, and then drives them. It has `arrived` if it reached every
    goal in time, and kept its charge.
    """

    log_every: float = number(10.0, 1e-4, 1e6, "between the log's rows, s")
    HEADLINES: ClassVar[tuple[str, ...]] = ("hours", "planned_hours", "least_charge", "distance")
    HEADLINES += ("drawn_energy", "planned_energy", "waiting_hours", "earth_share")
    PASS_FIGURE: ClassVar[str | None] = "arrived"
    BAG: ClassVar[str | None] = "moving"

    @property
    def clearings(self) -> list[tuple[float, float, float]]:
        room = max(CLEARING, self.mechanism.reach + 1)
        return [*super().clearings, *((goal.x, goal.y, room) for goal in self.goals)]

    def headlines(self, result: Result) -> Summary:
        return {k: v for k, v in result.figures.items() if k in self.HEADLINES and v is not None}

    def build(self) -> Episode:
        limit_rows(3600 * self.within_hours, self.log_every)
        return _TraverseEpisode(self)

    def success(self, result: Result) -> tuple[str, str]:
        figures = result.figures
        text = f"It reached every goal, in {figures['hours']:.1f} of its {self.within_hours:g} h"
        if self.mechanism.battery:
            text += f", with never less than {figures['least_charge']:.0%} of its charge"
        return "Yes", text

    def verdict(self, result: Result) -> Verdict:
        verdict = super().verdict(result)
        return replace(verdict, word="No") if result.outcome.status == Status.FAILED else verdict

    def describe(self) -> str:
        start = self.site and self.site.start
        return super().describe() + (f", from {start:%Y-%m-%d %H:%M %Z}" if start else "")

    def tables(self, result: Result) -> list[Part]:
        return [report.risks(self, result.plan)] if result.plan else []

    def plots(self, result: Result) -> list["Figure"]:
        try:
            figures = [report.route_maps(self, Survey(self), result.plan, result.log)]
        except RefusedError:  # a goal is off the map
            return []
        return [
            *figures,
            *([report.time_curves(self, result.plan, result.log)] if result.plan else []),
        ]
