"""`kind: traverse`: will this rover make this traverse on this date?"""

import math
import re
from collections.abc import Callable
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from sim_nodes.core.config import number
from sim_nodes.core.errors import RefusedError
from sim_nodes.core.jit import Array
from sim_nodes.rover import Rover
from sim_nodes.rover.control.executor import CommandExecutor
from sim_nodes.sky import Sky
from sim_nodes.studies.reports.page import Part, Verdict
from sim_nodes.studies.scenarios.log import Log
from sim_nodes.studies.scenarios.results import Result, Summary, limit_rows
from sim_nodes.studies.scenarios.rover_log import RoverLog, Watch, WorldScenario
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


class TraverseScenario(WorldScenario, Mission):
    """It plans a route and its waits, and then drives them. It has `arrived` if it reached every
    goal in time, and kept its charge.
    """

    log_every: float = number(10.0, 1e-4, 1e6, "between the log's rows, s")
    HEADLINES: ClassVar[tuple[str, ...]] = ("hours", "planned_hours", "least_charge", "distance")
    HEADLINES += ("drawn_energy", "planned_energy", "waiting_hours", "earth_share")
    BAGS_AT_REST: ClassVar[bool] = False

    @property
    def clearings(self) -> list[tuple[float, float, float]]:
        room = max(CLEARING, self.mechanism.reach + 1)
        return [*super().clearings, *((goal.x, goal.y, room) for goal in self.goals)]

    def headlines(self, result: Result) -> Summary:
        return {k: v for k, v in result.summary.items() if k in self.HEADLINES and v is not None}

    def _state(self, rover: Rover) -> dict[str, float]:
        eye = _eye(rover)
        sky = rover.world.sky
        charge = {"charge": rover.power.charge} if rover.power else {}
        return charge | _sight(sky, rover.time, lambda body: sky.visible(body, eye))

    def run(self, watch: Watch | None = None) -> Result:
        limit_rows(3600 * self.within_hours, self.log_every)
        executor = CommandExecutor(self)
        rover = executor.arbiter().rover
        own = RoverLog(rover)
        log = Log(["t", *own.columns, *self._state(rover)])
        charges = []
        earths = []

        def record() -> None:
            log.add(np.concatenate([[rover.time], own.row(), [*self._state(rover).values()]]))

        def note_charge() -> None:
            charges.append(rover.power.charge if rover.power else math.nan)

        def note_earth() -> None:
            if earth := rover.world.sky.earth(rover.time):
                earths.append(rover.world.sky.visible(earth, _eye(rover)))

        record()
        note_charge()
        note_earth()
        planned: Summary = {}
        columns = None
        error = None
        try:
            planner = TraversePlanner(self)
            plan = planner.plan()
            columns = _plan_columns(plan, planner.survey)
            planned = self._planned(plan)
            if plan.shortfall:
                raise RefusedError(plan.shortfall)
            program = executor.add_program("", plan_steps(self, plan))
            if watch:
                watch(executor.world, lambda: rover.time)
            rover.world.every(_CHARGE_PERIOD, note_charge)
            rover.world.every(_EARTH_PERIOD, note_earth)
            while executor.run_programs(until=len(log) * self.log_every):
                own.step = program.index
                record()
                if rover.time > 3600 * self.within_hours:
                    break
            note_charge()
            error = executor.fault or own.mishap() or self._broken_limit(rover.time, min(charges))
        except RefusedError as refusal:
            when = f"after {rover.time / 3600:.1f} h:"  # in place of a step that no user wrote
            error = re.sub(r"^steps\S+ \(\w+\):", when, str(refusal))
        except KeyboardInterrupt:
            error = f"interrupted at {rover.time:g} s"
        if rover.time > log.time and np.isfinite(own.row()).all():
            record()
        result = Result(log.close(), {}, plan=columns)
        taken = self._taken(rover, min(charges), np.array(earths))
        if error and not rover.time:  # it was refused, and so has no drive
            taken = dict.fromkeys(taken)
        summary = {"arrived": int(not error)} | taken | planned
        return result.ending(summary | (own.summary() if rover.time else {}), error)

    def _broken_limit(self, seconds: float, least_charge: float) -> str | None:
        if seconds > 3600 * self.within_hours:
            return f"the time binds: it was planned to fit, but took over {self.within_hours:g} h"
        if least_charge < self.least_charge:
            return f"the battery binds: it was planned to last, but fell to {least_charge:.1%}"
        return None

    def _planned(self, plan: Plan) -> Summary:
        parked = ~np.diff(plan.places, axis=0).any(axis=1) & (plan.goals[1:] < 0)
        return {
            "planned_hours": plan.seconds[-1] / 3600,
            "waiting_hours": np.diff(plan.seconds)[parked].sum() / 3600,
            "planned_energy": plan.drawn[-1],
            "planned_least_charge": max(plan.charge.min(), 0) if self.mechanism.battery else None,
        }

    def _taken(self, rover: Rover, least_charge: float, earths: Array) -> Summary:
        power = rover.power
        return {
            "hours": rover.time / 3600,
            "least_charge": least_charge,
            "distance": rover.totals.distance,
            "drawn_energy": power.drawn if power else rover.energy,
            "earth_share": float(np.mean(earths >= 0.5)) if len(earths) else None,
        }

    def verdict(self, result: Result) -> Verdict:
        if result.error:
            return Verdict(
                "Interrupted" if "interrupted" in result.error else "No", result.error, False
            )
        summary = result.summary
        text = f"it reached every goal, in {summary['hours']:.1f} of its {self.within_hours:g} h"
        if self.mechanism.battery:
            text += f", with never less than {summary['least_charge']:.0%} of its charge"
        return Verdict("Yes", text, True)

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
