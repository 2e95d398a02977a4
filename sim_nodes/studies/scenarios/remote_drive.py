"""`kind: remote_drive`: a scripted operator drives through a delay, with or without help."""

import cmath
import math
from typing import TYPE_CHECKING

import numpy as np
from pydantic import Field

from sim_nodes.core.config import number
from sim_nodes.core.errors import InputError, RefusedError
from sim_nodes.core.jit import Array
from sim_nodes.rover import RoverConfig
from sim_nodes.rover.control import commands
from sim_nodes.rover.control.executor import CommandExecutor
from sim_nodes.rover.navigation.planner import MAX_SLIP, Planner
from sim_nodes.rover.readings import Pose
from sim_nodes.sky.light import LIGHT_SPEED
from sim_nodes.soil import Soil
from sim_nodes.studies.reports.page import Verdict
from sim_nodes.studies.reports.plots import curves, track_map
from sim_nodes.studies.scenarios.log import Log
from sim_nodes.studies.scenarios.results import Result, Scenario
from sim_nodes.studies.scenarios.rover_log import describe_world
from sim_nodes.teleop.driving.ghost import STOP, Telemetry
from sim_nodes.teleop.driving.scheme import DrivingScheme
from sim_nodes.teleop.driving.station import drag_on
from sim_nodes.teleop.driving.stick import PERIOD, DrivingConfig, hazardous_rock
from sim_nodes.terrain.config import Place

if TYPE_CHECKING:
    from matplotlib.figure import Figure

COLUMNS = ("t", "x", "y", "yaw", "shown_x", "shown_y", "vx", "wz", "fx", "fy", "collisions")
_LOOK_AHEAD = 1.0  # m
_GRIP = 4.0  # N that would push the stick through its whole travel
_SAME_COLLISION = 5.0  # s


class _Operator:
    """Has a safe route on a map, and steers along it by the rover that the screen shows."""

    def __init__(self, route: Array) -> None:
        self._route = route @ (1, 1j)
        self._next = 0

    def stick(self, shown: Pose, force: Array) -> tuple[float, float]:
        here = complex(shown.x, shown.y)
        distances = abs(self._route - here)
        self._next = max(self._next, int(distances.argmin()))
        while self._next < len(self._route) - 1 and distances[self._next] < _LOOK_AHEAD:
            self._next += 1
        bearing = cmath.phase((self._route[self._next] - here) * cmath.exp(-1j * shown.yaw))
        ahead = max(1 - abs(bearing), 0.0) * min(0.3 + distances[-1], 1.0)
        return ahead + force[0] / _GRIP, max(-1.0, min(1.5 * bearing, 1.0)) + force[1] / _GRIP


class RemoteDriveScenario(Scenario, RoverConfig, DrivingConfig):
    """Reach a goal across rocks. A collision is a touch of one that is taller than `max_rock`."""

    goal: Place = Field(description="where to go; no rock is scattered there")
    tolerance: float = number(0.5, 0.05, 10, "how near the goal counts as there, m")
    ghost_soil: Soil | None = Field(None, description="what the ghost believes; else the true soil")
    seconds: float = number(600.0, 0, 7200, "at which the operator gives up, s")

    @property
    def clearings(self) -> list[tuple[float, float, float]]:
        return [*super().clearings, (self.goal.x, self.goal.y, self.mechanism.reach + 1)]

    def run(self) -> Result:
        executor = CommandExecutor(self.model_copy(update={"rovers": {}}))
        rover = executor.arbiter().rover
        goal = (self.goal.x, self.goal.y)
        tallest = hazardous_rock(self, self)
        try:
            route = Planner(self, rover.terrain, tallest, MAX_SLIP).route(rover.pose[:2], goal)
        except RefusedError as refusal:
            raise InputError(f"goal: {refusal}") from None
        operator = _Operator(route)
        scheme = DrivingScheme(self, believed_soil=self.ghost_soil)
        scheme.take_telemetry(self, Telemetry(0.0, rover.pose))
        station = scheme.station
        assert station
        link = scheme.link
        log = Log(COLUMNS)
        twist = STOP
        collisions = 0
        touched_at = -math.inf

        def arrived() -> bool:
            return math.dist(rover.pose[:2], goal) <= self.tolerance

        with log.until_stopped():
            while (t := rover.time) <= self.seconds and not (arrived() or executor.fault):
                pose = rover.pose
                scheme.report(self, Telemetry(t, pose, drag=drag_on(rover)))
                station.command(t, twist)  # brings the screen up to date for the operator
                shown = station.pose
                force = station.force()
                scheme.move_stick(t, *operator.stick(shown, force), True)
                twist = scheme.command(t, t)
                station.command(t, twist)
                for order in link.outward.receive(t):
                    vx, vy, wz = order
                    executor.apply(commands.Twist(vx=vx, vy=vy, wz=wz))
                if rover.tallest_rock > tallest:
                    collisions += t - touched_at > _SAME_COLLISION
                    touched_at = t
                seen = (pose.x, pose.y, pose.yaw, shown.x, shown.y)
                log.add((t, *seen, twist[0], twist[2], *force[:2], collisions))
                executor.advance(PERIOD)
        result = Result(log.close(), {})
        summary = {
            "arrived": int(arrived()),
            "seconds": rover.time,
            "collisions": collisions,
            "max_shown_error": self._shown_error(result).max(initial=0),
        }
        return result.ending(summary | link.figures(), log.error or executor.fault or None)

    def describe(self) -> str:
        return f"{describe_world(self)}, driven through {self.delay:g} s of delay"

    def verdict(self, result: Result) -> Verdict:
        if result.error:
            return super().verdict(result)
        arrived = bool(result.summary["arrived"])
        return Verdict("Reached its goal" if arrived else "Missed its goal", "", arrived)

    def _mean_delay(self) -> float:
        earth = self.make_sky(self.make_terrain()).earth(0.0) if self.from_earth else None
        return self.mean_delay + (earth.distance / LIGHT_SPEED if earth else 0.0)

    def _shown_error(self, result: Result) -> Array:
        """From what the screen showed to where the rover was when that moment's command arrived."""
        log = result.log
        lag = round(self._mean_delay() / PERIOD)
        count = max(len(log["t"]) - lag, 0)
        return np.hypot(
            log["shown_x"][:count] - log["x"][lag:], log["shown_y"][:count] - log["y"][lag:]
        )

    def plots(self, result: Result) -> list["Figure"]:
        log = result.log
        errors = self._shown_error(result)
        track = (
            np.column_stack([log["x"], log["y"]])
            if len(log["t"])
            else np.array([[self.start.x, self.start.y]])
        )
        groups = {
            "command": {"vx, m/s": log["vx"], "wz, rad/s": log["wz"]},
            "force on the stick, N": {"ahead": log["fx"], "left": log["fy"]},
            "screen's error, m": {"": np.append(errors, [np.nan] * (len(log["t"]) - len(errors)))},
            "collisions": {"": log["collisions"]},
        }
        return [
            track_map(self.make_terrain(), {"track": track}, [(self.goal.x, self.goal.y)]),
            curves(log["t"], groups),
        ]
