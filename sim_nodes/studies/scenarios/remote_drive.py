"""`kind: remote_drive`: a scripted operator drives through a delay, with or without help."""

import cmath
import math
from collections import deque
from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np
from pydantic import Field

from sim_nodes.core.config import number
from sim_nodes.core.errors import InputError, RefusedError
from sim_nodes.core.jit import Array
from sim_nodes.core.outcome import Finding, Reason
from sim_nodes.planning.ability import MAX_SLIP
from sim_nodes.rover import RoverConfig
from sim_nodes.rover.control import commands
from sim_nodes.rover.control.executor import CommandExecutor
from sim_nodes.rover.control.judge import when
from sim_nodes.rover.navigation.planner import Planner
from sim_nodes.rover.readings import Pose
from sim_nodes.sky.light import LIGHT_SPEED
from sim_nodes.soil import Soil
from sim_nodes.studies.episode import Episode, TickedEpisode
from sim_nodes.studies.reports.plots import curves, track_map
from sim_nodes.studies.results import Result
from sim_nodes.studies.runner import Scenario
from sim_nodes.studies.scenarios.rover_log import JUDGED_BY, describe_world
from sim_nodes.teleop.driving.ghost import STOP, RoverTelemetry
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


class _RemoteDrive(TickedEpisode):
    columns = COLUMNS

    def __init__(self, scenario: "RemoteDriveScenario") -> None:
        super().__init__(PERIOD, scenario.seconds)
        self._scenario = scenario
        self._executor = executor = CommandExecutor(scenario.model_copy(update={"rovers": {}}))
        executor.start_judging()
        self._rover = rover = executor.arbiter().rover
        self._goal = (scenario.goal.x, scenario.goal.y)
        self._tallest = hazardous_rock(scenario, scenario)
        planner = Planner(scenario, rover.terrain, self._tallest, MAX_SLIP)
        try:
            self._operator = _Operator(planner.route(rover.pose[:2], self._goal))
        except RefusedError as refusal:
            raise InputError(f"goal: {refusal}") from None
        self._scheme = DrivingScheme(scenario, believed_soil=scenario.ghost_soil)
        self._scheme.take_telemetry(scenario, RoverTelemetry(0.0, rover.pose))
        self._twist = STOP
        self._collisions: list[Finding] = []
        self._touched_at = -math.inf
        # What the screen showed is set against where the rover was when that command arrived.
        self._shown: deque[Pose] = deque(maxlen=round(scenario.command_delay() / PERIOD) + 1)
        self._shown_error = 0.0
        rover.world.every(rover.world.step, self._feel_rocks)
        self._decide()

    def _feel_rocks(self) -> None:
        rover = self._rover
        if rover.tallest_rock > self._tallest:
            if rover.time - self._touched_at > _SAME_COLLISION:
                message = f"the rover hit a rock {rover.tallest_rock:.2f} m high after "
                self._collisions.append(
                    Finding(Reason.COLLIDED, message + when(rover.time), rover.time, rover.pose[:2])
                )
            self._touched_at = rover.time

    def _decide(self) -> None:
        scheme = self._scheme
        station = scheme.station
        assert station
        t = self._rover.time
        pose = self._rover.pose
        scheme.report(self._scenario, RoverTelemetry(t, pose, drag=drag_on(self._rover)))
        station.command(t, self._twist)  # brings the screen up to date for the operator
        shown = station.pose
        force = station.force()
        scheme.move_stick(t, *self._operator.stick(shown, force), True)
        self._twist = twist = scheme.command(t, t)
        station.command(t, twist)
        for vx, vy, wz in scheme.link.outward.receive(t):
            self._executor.apply(commands.Twist(vx=vx, vy=vy, wz=wz))
        self._shown.append(shown)
        if len(self._shown) == self._shown.maxlen:
            self._shown_error = max(self._shown_error, math.dist(self._shown[0][:2], pose[:2]))
        seen = (pose.x, pose.y, pose.yaw, shown.x, shown.y)
        self._row = (t, *seen, twist[0], twist[2], *force[:2], len(self._collisions))

    @property
    def _miss(self) -> float:
        return math.dist(self._rover.pose[:2], self._goal)

    def step(self) -> bool:
        if self._miss > self._scenario.tolerance:
            self._executor.advance(PERIOD)
        if self._miss <= self._scenario.tolerance or self._executor.fault:
            return False
        self._decide()
        return True

    def row(self) -> tuple[float, ...]:
        return self._row

    def figures(self) -> dict[str, float | None]:
        return {
            "arrived": int(self._miss <= self._scenario.tolerance),
            "seconds": self._rover.time,
            "collisions": len(self._collisions),
            "max_shown_error": self._shown_error,
            **self._scheme.link.figures(),
        }

    def findings(self, finished: bool) -> Iterator[Finding]:
        yield from self._collisions
        yield from self._executor.findings()
        if finished and not self._executor.fault and self._miss > self._scenario.tolerance:
            message = f"the rover was {self._miss:.2g} m from its goal when its time was up"
            yield Finding(Reason.MISSED_GOAL, message, self._rover.time, self._rover.pose[:2])


class RemoteDriveScenario(Scenario, RoverConfig, DrivingConfig):
    """Reach a goal across rocks. To touch one that is taller than `max_rock` is a failure."""

    goal: Place = Field(description="where to go; no rock is scattered there")
    tolerance: float = number(0.5, 0.05, 10, "how near the goal counts as there, m")
    ghost_soil: Soil | None = Field(None, description="what the ghost believes; else the true soil")
    seconds: float = number(600.0, 0, 7200, "at which the operator gives up, s")
    log_every: float = number(PERIOD, PERIOD, 1e6, "between the log's rows, s")

    @property
    def clearings(self) -> list[tuple[float, float, float]]:
        return [*super().clearings, (self.goal.x, self.goal.y, self.mechanism.reach + 1)]

    def build(self) -> Episode:
        return _RemoteDrive(self)

    def describe(self) -> str:
        return f"{describe_world(self)}, driven through {self.delay:g} s of delay"

    def success(self, result: Result) -> tuple[str, str]:
        return "Reached its goal", f"It touched no hazardous rock. {JUDGED_BY}"

    def command_delay(self) -> float:
        """Return the mean time that a command takes to arrive, s."""
        earth = self.make_sky(self.make_terrain()).earth(0.0) if self.from_earth else None
        return self.mean_delay + (earth.distance / LIGHT_SPEED if earth else 0.0)

    def plots(self, result: Result) -> list["Figure"]:
        log = result.log
        arrivals = log["t"] + self.command_delay()
        x, y = (np.interp(arrivals, log["t"], log[axis], right=np.nan) for axis in "xy")
        track = np.column_stack([log["x"], log["y"]])
        groups = {
            "command": {"vx, m/s": log["vx"], "wz, rad/s": log["wz"]},
            "force on the stick, N": {"ahead": log["fx"], "left": log["fy"]},
            "screen's error, m": {"": np.hypot(log["shown_x"] - x, log["shown_y"] - y)},
            "collisions": {"": log["collisions"]},
        }
        return [
            track_map(self.make_terrain(), {"track": track}, [(self.goal.x, self.goal.y)]),
            curves(log["t"], groups),
        ]
