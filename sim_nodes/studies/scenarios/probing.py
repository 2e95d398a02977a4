"""`kind: probing`: an operator sets a probe on a rock through the rover's arm, across a delay."""

import math
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, ClassVar, Literal, TextIO

import numpy as np
from pydantic import Field

from sim_nodes.core.config import Gravity, number
from sim_nodes.core.jit import Array
from sim_nodes.core.outcome import Finding, Reason
from sim_nodes.haptics.contact.environment import pack_scene
from sim_nodes.haptics.contact.state import TICK
from sim_nodes.haptics.geometry.tool import polyhedra
from sim_nodes.master import ticks
from sim_nodes.master.direct import DirectMaster
from sim_nodes.master.exchange import Setup, Stage
from sim_nodes.master.profile import load_profile
from sim_nodes.master.safety import ACTIVE, WAITING
from sim_nodes.master.simulated import Hand
from sim_nodes.rover import Rover, RoverConfig
from sim_nodes.soil import Soil
from sim_nodes.studies.episode import Episode, TickedEpisode
from sim_nodes.studies.reports.labels import soil_label
from sim_nodes.studies.reports.plots import curves
from sim_nodes.studies.results import Result
from sim_nodes.studies.runner import Scenario
from sim_nodes.teleop.arm.operator import PERIOD, Operator, OperatorView
from sim_nodes.teleop.arm.scheme import ArmScheme
from sim_nodes.teleop.arm.sight import ground_cloud
from sim_nodes.teleop.arm.station import ArmLink, ArmStation, ArmTarget, follow
from sim_nodes.teleop.link import LinkConfig

if TYPE_CHECKING:
    from matplotlib.figure import Figure

COLUMNS = ("t", "cursor_z", "tool_z", "felt_force", "tool_force")
_CAMERA = {"type": "depth_camera", "name": "depth", "position": [0.65, 0.3, 0.4], "noise": 0.001}
_CAMERA |= {"rpy_deg": [0, 45, -25], "size": [160, 120], "fov_deg": 50, "range": [0.1, 2]}
_SPOT = (1.35, 0.0)  # in the map, m
_HOVER = 0.03  # m above the pictured ground, where the trial begins
_REBUILD = 0.2  # s between new models
_ON_IT = 0.003  # m above the rock that count as on it
_DAMAGE = 2.0  # times `force`


class _Probe(TickedEpisode):
    columns = COLUMNS

    def __init__(
        self,
        scenario: "ProbingScenario",
        operator: Callable[[OperatorView], Array | None] | None,
        controller: Callable[[Rover, ArmTarget], None],
        tick_log: TextIO | None,
    ) -> None:
        super().__init__(PERIOD, (scenario.seconds or 20 + 8 * scenario.round_trip) - PERIOD)
        self._scenario = scenario
        self._controller = controller
        self._tick_log = tick_log
        self._rover, self._scheme = scenario.set_up()
        assert self._scheme.station
        self._station = self._scheme.station
        first = self._stage()
        setup = Setup(load_profile("simulated"), None, polyhedra([]), scenario.hand)
        self._desk = DirectMaster(setup, first)
        self._start = start = np.array(first.origin)
        self._operator = operator or Operator(
            start, scenario.force, scenario.round_trip, scenario.seed
        )
        self._ground = self._station.pictured_height(start)
        self._rock = -math.inf  # its height, once it has been touched
        self._too_hard: list[Finding] = []
        self._row: tuple[float, ...] | None = None
        if tick_log:
            print(*ticks.COLUMNS, sep=",", file=tick_log)
        self._satisfied = not self._run_period(0)

    def _stage(self) -> Stage:
        scene = self._station.scene()
        return Stage(pack_scene(scene.scene), scene.origin, scene.scale)

    def _run_period(self, count: int) -> bool:
        scenario, rover, scheme, desk = self._scenario, self._rover, self._scheme, self._desk
        servo = desk.servo
        now = count * PERIOD
        cursor = servo.coupling.position.copy()
        felt = servo.force * scenario.force_scale
        assert scheme.tip is not None
        aim = self._operator(
            OperatorView(now, cursor, felt, scheme.tip, scheme.force, self._ground)
        )
        if aim is None:
            return False
        desk.master.target[:] = (aim - self._start) / scenario.scale
        for tick in range(round(PERIOD / TICK)):
            desk.tick(now + tick * TICK)
            if self._tick_log:
                self._tick_log.write(ticks.tick_row(now + tick * TICK, servo))
        speed = math.hypot(*servo.coupling.hold.velocity)
        if servo.guard.state in (ACTIVE, WAITING):
            scheme.lead(now, now, (servo.coupling.position, servo.turn), speed, servo.force)
        for order in scheme.link.outward.receive(now):
            self._controller(rover, order)
        rover.advance(PERIOD)
        tool = rover.tool
        scheme.report_tool(now, tool.position, tool.turn, tool.force)
        if self._rock == -math.inf and rover.touches_rock:
            self._rock = tool.position[2]
        if (
            rover.totals.peak_tool_force >= (limit := _DAMAGE * scenario.force)
            and not self._too_hard
        ):
            message = f"the probe pressed with over {limit:g} N"
            self._too_hard.append(Finding(Reason.TOO_MUCH_FORCE, message, now, (*tool.position,)))
        scheme.deliver_reports(now)
        if scenario.feedback == "direct":
            direct = scheme.direct_force()
            desk.outside_force[:] = 0.0 if direct is None else direct
        elif (
            scenario.feedback == "virtual"
            and self._station.changed
            and count % round(_REBUILD / PERIOD) == 0
        ):
            servo.set_stage(self._stage())
        self._row = now, cursor[2], tool.position[2], math.hypot(*felt), math.hypot(*tool.force)
        return True

    def step(self) -> bool:
        self._satisfied = self._satisfied or not self._run_period(self.ticks + 1)
        return not self._satisfied

    def row(self) -> tuple[float, ...] | None:
        return self._row

    @property
    def _on_rock(self) -> bool:
        return self._satisfied and bool(self._rover.tool.position[2] < self._rock + _ON_IT)

    def figures(self) -> dict[str, float | None]:
        return {
            "on_rock": int(self._on_rock),
            "seconds": self.time,
            "peak_force": self._rover.totals.peak_tool_force,
            "last_force": math.hypot(*self._rover.tool.force),
            **self._scheme.link.figures(),
        }

    def findings(self, finished: bool) -> Iterator[Finding]:
        yield from self._too_hard
        if finished and not self._on_rock:
            place = tuple(self._rover.tool.position)
            yield Finding(
                Reason.MISSED_GOAL, "the probe did not settle on the rock", self.time, place
            )


class ProbingScenario(Scenario, LinkConfig, ArmLink):
    """The seed draws the rock, the camera's error and the operator. It succeeds if the probe ends
    on the rock, to within 3 mm, and never pressed with twice `force`.
    """

    task: Literal["rock", "buried"] = Field(
        "rock", description="a tilted rock that stands out, or one under 3 to 6 cm of soil"
    )
    camera_error: float = number(
        0.01, 0, 0.03, "by which it pictures the ground too high or low, m"
    )
    force: float = number(30.0, 1, 1e3, "that the operator wants to press with, N")
    soil: Soil = Field(
        default_factory=lambda: Soil.parse("dry_sand"), description="else `dry_sand`"
    )
    gravity: Gravity = 3.71
    hand: Hand = Field(Hand(), description="the operator's")
    seconds: float | None = number(
        None, 1, 3600, "at which the operator gives up, s; else 20 and eight round trips"
    )
    log_every: float = number(PERIOD, PERIOD, 1e6, "between the log's rows, s")

    PASS_FIGURE: ClassVar[str | None] = "success"

    def set_up(self) -> tuple[Rover, ArmScheme]:
        random = np.random.default_rng([self.seed, 3])
        x, y = np.add(_SPOT, random.uniform(-0.08, 0.08, 2)).tolist()
        rock = {"x": x, "y": y, "height": 0.09, "radius": 0.3}
        rock["buried"] = (0.09 + random.uniform(0.03, 0.06)) * (self.task == "buried")
        parts = {"arm": {"tool": "probe"}, "sensors": [_CAMERA | {"seed": self.seed}]}
        world = {"soil": self.soil, "gravity": self.gravity, "rover": parts}
        rover = Rover(RoverConfig.parse(world | {"terrain": {"slope_deg": 0, "rocks": [rock]}}))
        cloud = np.add(ground_cloud(rover), (0, 0, random.choice((-1, 1)) * self.camera_error))
        survey = ArmStation(self, np.array([*_SPOT, 0.0]), 0.0)
        survey.see(cloud)
        rover.reach(np.array([*_SPOT, survey.pictured_height(np.array(_SPOT)) + _HOVER]))
        rover.advance(2.5)
        scheme = ArmScheme(self, self)  # what the operator knows before the trial begins
        tool = rover.tool
        scheme.take_tool(tool.position, tool.turn, tool.force)
        scheme.take_base(rover.pose, 0.0)
        scheme.take_cloud(cloud)
        return rover, scheme

    def build(
        self,
        operator: Callable[[OperatorView], Array | None] | None = None,
        controller: Callable[[Rover, ArmTarget], None] = follow,
        tick_log: TextIO | None = None,
    ) -> Episode:
        """Set up the trial, with any of your own parts.

        Args:
            operator: Each 10 ms, returns the point of the map that the hand aims at, or None to
                end.
            controller: Commands the rover, as each order reaches it.
            tick_log: Gets a CSV row for every tick of the servo.
        """
        return _Probe(self, operator, controller, tick_log)

    def success(self, result: Result) -> tuple[str, str]:
        return "Set on the rock", f"It never pressed with {_DAMAGE * self.force:g} N."

    def describe(self) -> str:
        return (
            f"A probe is set on a {'buried' if self.task == 'buried' else 'tilted'} rock in "
            f"{soil_label(self.soil)}, with {self.force:g} N, through {self.delay:g} s of delay, "
            f"with feedback: {self.feedback}; seed {self.seed}"
        )

    def plots(self, result: Result) -> list["Figure"]:
        log = result.log
        groups = {
            "height, mm": {name: 1e3 * log[f"{name}_z"] for name in ("cursor", "tool")},
            "force at the tool's scale, N": {
                name: log[f"{name}_force"] for name in ("felt", "tool")
            },
        }
        return [curves(log["t"], groups)]
